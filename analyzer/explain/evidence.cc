#include "analyzer/explain/evidence.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

Spending SumOf(const Workload& work, std::span<const Purpose> purposes) {
  Spending sum;
  for (const Purpose purpose : purposes) sum.Add(work[purpose]);
  return sum;
}

const char* BasisOf(const Workload& work) {
  return work.executed ? "executed per thread" : "in the code";
}

std::string AmountOf(const Workload& work, const Spending& spending) {
  if (!work.executed) return FormatCount(spending.in_code);
  return work.threads > 0 ? FormatCount(spending.instructions / work.threads) : "?";
}

std::string CheckedLaunches(const KernelProfile& profile) {
  return ProbedLaunches(profile, profile.run.counts->checked_launches);
}

std::string Onset(const ValueProfile& values) {
  if (!values.first_launch) return "";
  if (!values.last_clean_launch) {
    return absl::StrFormat(" They were there by launch %d, the first probed.",
                           *values.first_launch);
  }
  if (*values.last_clean_launch + 1 == *values.first_launch) {
    return absl::StrFormat(" They began in launch %d.", *values.first_launch);
  }
  return absl::StrFormat(" They began after launch %d and by launch %d.", *values.last_clean_launch,
                         *values.first_launch);
}

}  // namespace

std::string ProbedLaunches(const KernelProfile& profile, double launches) {
  if (launches >= profile.run.times.launches) {
    return absl::StrCat("the ", FormatCountOf(launches, "launch", "launches"), " probed");
  }
  return absl::StrFormat("the %s of %s launches probed", FormatCount(launches),
                         FormatCount(profile.run.times.launches));
}

std::string RegisterChange(const KernelChange& change) {
  return change.FromTo([](const Build& build) {
    const std::optional<uint32_t> registers = build.profile->kernel().registers;
    return registers ? FormatCount(*registers) : "?";
  });
}

std::string InstructionGrowth(const KernelChange& change) {
  const auto total = [](const Build& build) { return AmountOf(*build.work, build.work->total); };
  return absl::StrFormat("%s: %s instructions", BasisOf(*change.slow.work), change.FromTo(total));
}

std::string InstructionGrowth(const KernelChange& change, std::span<const Purpose> purposes,
                              const char* what) {
  const auto part = [&](const Build& build) {
    return AmountOf(*build.work, SumOf(*build.work, purposes));
  };
  return absl::StrFormat("%s, %s of them %s", InstructionGrowth(change), change.FromTo(part), what);
}

std::optional<Observation> Observe(const KernelProfile& profile, std::span<const Purpose> purposes,
                                   const char* what, double least_share) {
  if (!profile.code) return std::nullopt;
  const Workload& work = profile.code->work();
  const Spending spending = SumOf(work, purposes);
  const double share = ShareOfTime(profile, spending);
  if (share <= least_share) return std::nullopt;
  return Observation{
      {.evidence = {absl::StrFormat("%s: %s of %s instructions %s", BasisOf(work),
                                    AmountOf(work, spending), AmountOf(work, work.total), what)},
       .source = HeaviestLines(spending.line_cycles)},
      share};
}

std::string ListMath(const CodeProfile& code, bool (*wanted)(const MathSite&)) {
  constexpr size_t kMostLines = 3;
  std::map<MathOperation, std::vector<std::string>> lines;
  for (const MathSite& site : code.math) {
    if (!wanted(site)) continue;
    std::vector<std::string>& places = lines[site.operation];
    if (!site.line.known() || places.size() > kMostLines) continue;
    places.push_back(places.size() < kMostLines ? FormatLine(site.line) : "…");
  }
  std::vector<std::string> items;
  for (const auto& [operation, places] : lines) {
    items.push_back(absl::StrCat(NameOf(operation.precision), " ", std::string(operation.name)));
    if (!places.empty()) absl::StrAppend(&items.back(), " (", absl::StrJoin(places, ", "), ")");
  }
  return absl::StrJoin(items, ", ");
}

std::string SubnormalSummary(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) {
    return "Whether subnormals occur is unknown: no launch had its values checked.";
  }
  const ValueProfile& values = *profile.code->values;
  if (!values.own.AnySubnormal()) return "No subnormals in " + CheckedLaunches(profile) + ".";
  double slow_trips = 0;
  double subnormal_trips = 0;
  for (const MathSite& site : profile.code->math) {
    slow_trips += site.slow_trips;
    subnormal_trips += site.subnormal_trips;
  }
  // A division whose result is subnormal takes the slow path too, and no operand shows it.
  const char* cost = subnormal_trips > 0 ? "occurred and took slow paths"
                     : slow_trips > 0    ? "occurred, but none went into a slow path"
                                         : "occurred and cost nothing";
  return absl::StrFormat("Subnormals %s: %s inputs (%s flushed) and %s results a launch in %s.%s",
                         cost, FormatCount(values.own.inputs),
                         FormatCount(values.own.flushed_inputs), FormatCount(values.own.results),
                         CheckedLaunches(profile), Onset(values));
}

std::string FlushWarning(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) {
    return "No values were checked, so what -ftz or fast math would flush is unknown.";
  }
  const double flushable = profile.code->values->flushable;
  if (flushable == 0) {
    return absl::StrFormat("-ftz or fast math would flush nothing in %s.",
                           CheckedLaunches(profile));
  }
  return absl::StrFormat(
      "-ftz or fast math would change results: it would flush %s subnormal inputs and "
      "results a launch in %s.",
      FormatCount(flushable), CheckedLaunches(profile));
}

}  // namespace fpprobe::analyzer
