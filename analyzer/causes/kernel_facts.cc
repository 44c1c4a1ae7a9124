#include "analyzer/causes/kernel_facts.h"

#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "sass/isa/hardware.h"

namespace fpprobe::analyzer {
namespace {

Spending SumOf(const Workload& work, Purposes purposes) {
  Spending sum;
  for (const Purpose purpose : purposes) sum.Add(work[purpose]);
  return sum;
}

// Guessed trip counts may give a part of the slow build more of a resource, for each issue, than
// probes counted in all of it.
Spending WithinCounts(const Build& slow, const Spending& part) {
  const std::optional<Workload>& counted = slow.profile->code->executed_work;
  if (slow.work->absolute || !counted) return part;
  const Demand most = counted->total.demand.Times(slow.work->total.demand[Resource::kIssue] /
                                                  counted->total.demand[Resource::kIssue]);
  double factor = 1;
  for (size_t unit = 0; unit < kUnitCount; ++unit) {
    if (part.demand.amounts[unit] > 0) {
      factor = std::min(factor, most.amounts[unit] / part.demand.amounts[unit]);
    }
  }
  return part.Times(factor);
}

}  // namespace

std::vector<Fact> InstructionFacts(const Builds& builds, Purposes purposes) {
  Basis basis = builds.slow.work->basis;
  const auto is_partial = [](const Build& build) { return !build.profile->run.samples->launches; };
  if (basis == Basis::kSampled && builds.Any(is_partial)) basis = Basis::kStatic;
  const auto amount = [&](const Build& build, const Spending& part) -> std::optional<double> {
    if (basis == Basis::kStatic) return part.in_code;
    if (basis == Basis::kSampled) {
      return part.demand[Resource::kIssue] / *build.profile->run.samples->launches;
    }
    return build.work->threads > 0 ? std::optional(part.instructions / build.work->threads)
                                   : std::nullopt;
  };
  constexpr std::array kTotals = {Metric::kInstructionsInCode, Metric::kSampledIssues,
                                  Metric::kInstructions};
  std::vector<Fact> facts = {builds.Of(
      kTotals[static_cast<size_t>(basis)],
      [&](const Build& build) { return amount(build, build.work->total); }, GroundsOf(basis))};
  if (purposes.empty()) return facts;
  facts.push_back(builds.Of(
      Metric::kOwnInstructions,
      [&](const Build& build) { return amount(build, SumOf(*build.work, purposes)); },
      GroundsOf(basis)));
  return facts;
}

Fact RegistersFact(const Builds& builds) {
  return builds.Of(Metric::kRegisters,
                   [](const Build& build) { return build.profile->kernel().registers; });
}

Fact OccupancyFact(const Builds& builds) {
  return builds.Of(Metric::kOccupancy, [](const Build& build) {
    return build.residency ? std::optional(build.residency->occupancy.fraction) : std::nullopt;
  });
}

Fact DenormalModeFact(const Builds& builds) {
  return builds.Of(Metric::kDenormalMode, [](const Build& build) {
    return std::string(NameOf(build.profile->code->denormal_mode));
  });
}

Fact FlushableFact(const Build& build) {
  const std::optional<ValueProfile>& values = build.profile->code->values;
  return SlowFact(Metric::kFlushable, values ? std::optional(values->flushable) : std::nullopt,
                  Grounds::kExecuted);
}

void AddMathFacts(const Builds& builds, bool (*wanted)(const MathSite&), std::vector<Fact>& facts) {
  std::set<MathOperation> operations;
  for (const Build* build : {&builds.slow, builds.fast}) {
    if (build == nullptr) continue;
    for (const MathSite& site : build->profile->code->math) {
      if (wanted(site)) operations.insert(site.operation);
    }
  }
  for (const MathOperation& operation : operations) {
    const auto copies = [&](const Build& build) {
      int sum = 0;
      for (const MathSite& site : build.profile->code->math) {
        sum += site.operation == operation ? site.copies : 0;
      }
      return sum;
    };
    facts.push_back(
        builds.Of(Metric::kMathOperations, copies, Grounds::kStatic,
                  absl::StrCat(NameOf(operation.precision), " ", std::string(operation.name))));
  }
}

void AddIfSeveralShapes(const Builds& builds, std::vector<Fact>& facts) {
  const auto shapes = [](const Build& build) { return build.profile->run.shapes.size(); };
  if (builds.Any([&](const Build& build) { return shapes(build) > 1; })) {
    facts.push_back(builds.Of(Metric::kLaunchShapes, shapes));
  }
}

void AddIfSameCode(const KernelChange& change, std::vector<Fact>& facts) {
  if (change.SameCode() && !change.OnlyBlocksDiffer()) {
    facts.push_back({Metric::kIdenticalCode, {true, true}});
  }
}

std::optional<std::string> RegisterCap(const KernelProfile& profile) {
  static const RE2 kCap("-maxrregcount[ =]([0-9]+)");
  const Kernel& kernel = profile.kernel();
  if (std::string most; RE2::PartialMatch(kernel.compiler_options, kCap, &most)) {
    return "-maxrregcount=" + most;
  }
  if (kernel.registers == sass::kMostRegisters) return absl::StrCat(sass::kMostRegisters);
  if (kernel.max_threads_per_block) return "__launch_bounds__";
  return std::nullopt;
}

std::optional<Claim> ClaimSurplus(const KernelChange& change, const Spending& added,
                                  Purposes purposes) {
  const Spending surplus = WithinCounts(change.slow, added);
  if (surplus.cycles <= 0 && surplus.demand[Resource::kRoundTrips] <= 0) return std::nullopt;
  Claim claim{.diagnosis = {.source = HeaviestLines(surplus.line_cycles)},
              .confidence = change.slow.work->executed() ? Confidence::kHigh : Confidence::kMedium,
              .price_ns = PriceNs(change, surplus),
              .modelled = true,
              .spending = surplus};
  // Where trip counts are guessed, the loop that really runs may be any.
  if (change.slow.work->basis == Basis::kStatic && !change.slow.work->IsAmount(surplus)) {
    claim.guess_ns = change.fast_ns * surplus.in_code / change.fast.work->total.in_code;
  }
  if (!purposes.empty()) claim.diagnosis.facts = InstructionFacts(Both(change), purposes);
  return claim;
}

std::optional<Observation> Observe(const Build& build, Purposes purposes, double least_share) {
  const Workload& work = *build.work;
  Spending spending = SumOf(work, purposes);
  if (spending.cycles <= 0) return std::nullopt;
  // An approximation still needs the special function unit, though not for a division's range
  // check.
  for (const Purpose purpose : purposes) {
    if (purpose > Purpose::kExponential) continue;
    spending.demand[Resource::kSpecial] -=
        work[purpose].demand[Resource::kSpecial] / (purpose == Purpose::kDivision ? 2 : 1);
  }
  const double share = ShareOfTime(*build.profile, spending);
  if (share < least_share) return std::nullopt;
  return Observation{
      {.facts = InstructionFacts({build}, purposes), .source = HeaviestLines(spending.line_cycles)},
      share};
}

}  // namespace fpprobe::analyzer
