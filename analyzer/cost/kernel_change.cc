#include "analyzer/cost/kernel_change.h"

#include <algorithm>

namespace fpprobe::analyzer {
namespace {

double BaseCycles(const Workload& work) {
  return work[Purpose::kBase].cycles + work[Purpose::kGlobalAccess].cycles +
         work[Purpose::kSharedAccess].cycles;
}

bool IsFloatingPointCode(const Tallies& tallies, const Tuning& tuning) {
  return tallies.arithmetic > tuning.slight_share * tallies.other_steps;
}

}  // namespace

Build BuildOf(const KernelProfile& profile) {
  return {&profile, profile.main_shape.value_or(Shape()), profile.residency,
          profile.code ? &profile.code->work() : nullptr};
}

bool IsBeyondChance(double growth, double fast_error, double slow_error) {
  constexpr double kStandardErrors = 2.5;
  return growth > kStandardErrors * std::hypot(fast_error, slow_error);
}

double ComputationRatio(const KernelChange& change) {
  const Tallies& fast = change.fast.work->tallies;
  const Tallies& slow = change.slow.work->tallies;
  if (fast.MatrixOperations() > 0 && slow.MatrixOperations() > 0) {
    return (slow.MatrixOperations() + slow.arithmetic) /
           (fast.MatrixOperations() + fast.arithmetic);
  }
  if (IsFloatingPointCode(fast, change.tuning) && slow.arithmetic > 0) {
    return slow.arithmetic / fast.arithmetic;
  }
  const double before = fast.arithmetic + fast.other_steps;
  const double after = slow.arithmetic + slow.other_steps;
  return before > 0 && after > 0 ? after / before : 1;
}

bool ComputesMore(const KernelChange& change) {
  const Tuning& tuning = change.tuning;
  if (!change.fast.work->absolute || !change.slow.work->absolute) return false;
  // In integer code, steps that only compute addresses can't be told from the others, and narrower
  // words need more steps.
  const double narrowing =
      std::max(1.0, change.fast.work->GlobalAccesses().Width() /
                        std::max(1.0, change.slow.work->GlobalAccesses().Width()));
  const Tallies& slow = change.slow.work->tallies;
  return IsFloatingPointCode(slow, tuning) || slow.MatrixOperations() > 0
             ? tuning.ClearlyMore(ComputationRatio(change), 1)
             : tuning.FarMore(ComputationRatio(change), tuning.far_more * narrowing);
}

bool WidensComparisons(const KernelChange& change) {
  // A loop that isn't unrolled also compares more often, but no more often than it branches.
  const auto rate = [](const Workload& work) {
    return work.tallies.wide_comparisons / (work.tallies.back_edges + work.threads);
  };
  const double slow = rate(*change.slow.work);
  return slow > change.tuning.minor_share && change.tuning.FarMore(slow, rate(*change.fast.work));
}

std::optional<double> KnownUnit(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow.basis == Basis::kSampled) {
    const std::optional<double> before = change.fast.profile->run.samples->launches;
    const std::optional<double> after = change.slow.profile->run.samples->launches;
    return before && after ? std::optional(*after / *before) : std::nullopt;
  }
  // More threads may each go round an unknown loop fewer times.
  if (fast.absolute == slow.absolute && (slow.absolute || fast.threads == slow.threads)) return 1;
  return std::nullopt;
}

double InFastUnits(const KernelChange& change, double slow_count) {
  return slow_count / KnownUnit(change).value_or(ComputationRatio(change));
}

LineWeights GrownLines(const KernelChange& change, const LineWeights& fast, const LineWeights& slow,
                       double work_ratio) {
  LineWeights before;
  for (const auto& [line, cycles] : fast) before[line.WithoutFolders()] += cycles;
  LineWeights grown = slow;
  for (auto& [line, cycles] : grown) {
    const auto former = change.former_lines.find(line.WithoutFolders());
    if (former != change.former_lines.end()) cycles -= before[former->second] * work_ratio;
  }
  return grown;
}

Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow[purpose].cycles <= 0 || BaseCycles(fast) <= 0) return {};
  double work_ratio = std::min(BaseCycles(slow) / BaseCycles(fast), most_work_ratio);
  // A cause's side effects swell the base, but leave the arithmetic as it is.
  if (IsFloatingPointCode(fast.tallies, change.tuning)) {
    work_ratio = std::min(work_ratio, ComputationRatio(change));
  }
  if (slow.IsAmount(slow[purpose])) work_ratio = std::max(work_ratio, 1.0);
  const double expected_cycles = fast[purpose].cycles * work_ratio;
  if (!change.tuning.ClearlyMore(slow[purpose].cycles, expected_cycles) ||
      !IsBeyondChance(slow[purpose].cycles - expected_cycles,
                      fast[purpose].cycles_error * work_ratio, slow[purpose].cycles_error)) {
    return {};
  }
  Spending surplus = slow[purpose].Times(1 - expected_cycles / slow[purpose].cycles);
  surplus.in_code -= fast[purpose].in_code;
  surplus.demand = slow[purpose].demand.Plus(fast[purpose].demand, -work_ratio);
  surplus.line_cycles =
      GrownLines(change, fast[purpose].line_cycles, slow[purpose].line_cycles, work_ratio);
  return surplus;
}

}  // namespace fpprobe::analyzer
