#include "analyzer/explain/cost_model.h"

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

double BaseCycles(const Workload& work) {
  return work[Purpose::kBase].cycles + work[Purpose::kGlobalAccess].cycles +
         work[Purpose::kSharedAccess].cycles;
}

bool IsFloatingPointCode(const Tallies& tallies) {
  constexpr double kLeastShare = 0.02;
  return tallies.arithmetic > kLeastShare * tallies.other_steps;
}

// Then its amounts are real, however long the loops run.
bool IsOutsideLoops(const Workload& work, const Spending& part) {
  constexpr double kNearlyAll = 0.99;
  return work.basis == Basis::kStatic && !work.absolute &&
         part.straight_cycles > kNearlyAll * part.cycles;
}

double MostAloneNs(const Build& build, const LaunchModel& model, const Spending& part) {
  return IsOutsideLoops(*build.work, part) ? model.RealAloneNs(part.demand)
                                           : model.AloneNs(part.demand);
}

}  // namespace

double ComputationRatio(const KernelChange& change) {
  const Tallies& fast = change.fast.work->tallies;
  const Tallies& slow = change.slow.work->tallies;
  if (IsFloatingPointCode(fast) && slow.arithmetic > 0) {
    return slow.arithmetic / fast.arithmetic;
  }
  const double before = fast.arithmetic + fast.other_steps;
  const double after = slow.arithmetic + slow.other_steps;
  return before > 0 && after > 0 ? after / before : 1;
}

bool ComputesMore(const KernelChange& change) {
  // One call of a math function counts as one operation, but can be most of the work.
  constexpr double kMuchOfTheWork = 0.25;
  double new_math_cycles = 0;
  for (const Purpose purpose :
       {Purpose::kDivision, Purpose::kRoot, Purpose::kSinCos, Purpose::kExponential}) {
    new_math_cycles += Surplus(change, purpose).cycles;
  }
  if (new_math_cycles > kMuchOfTheWork * change.slow.work->total.cycles &&
      std::ranges::count(change.claimants, "precise-math") == 0) {
    return true;
  }
  // In integer code, steps that only compute addresses can't be told from the others.
  return change.fast.work->absolute && change.slow.work->absolute &&
         IsFloatingPointCode(change.slow.work->tallies) && ComputationRatio(change) > kClearGrowth;
}

bool WidensComparisons(const KernelChange& change) {
  // A loop that isn't unrolled also compares more often, but no more often than it branches.
  constexpr double kFarMore = 4;
  const auto rate = [](const Workload& work) {
    return work.tallies.wide_comparisons / (work.tallies.back_edges + work.threads);
  };
  constexpr double kLeastRate = 0.25;
  return rate(*change.slow.work) > std::max(kLeastRate, kFarMore * rate(*change.fast.work));
}

Spending Scaled(Spending spending, double factor) {
  spending.instructions *= factor;
  spending.cycles *= factor;
  spending.straight_cycles *= factor;
  spending.demand = spending.demand.Times(factor);
  for (auto& [line, cycles] : spending.line_cycles) cycles *= factor;
  return spending;
}

LineWeights GrownLines(const Spending& fast, const Spending& slow, double work_ratio) {
  LineWeights before;
  for (const auto& [line, cycles] : fast.line_cycles) before[line.WithoutFolders()] += cycles;
  LineWeights grown = slow.line_cycles;
  for (auto& [line, cycles] : grown) cycles -= before[line.WithoutFolders()] * work_ratio;
  return grown;
}

Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow[purpose].cycles <= 0 || BaseCycles(fast) <= 0) return {};
  double work_ratio = std::min(BaseCycles(slow) / BaseCycles(fast), most_work_ratio);
  // A cause's side effects swell the base, but leave the arithmetic as it is.
  if (IsFloatingPointCode(fast.tallies))
    work_ratio = std::min(work_ratio, ComputationRatio(change));
  if (slow.executed() || IsOutsideLoops(slow, slow[purpose]))
    work_ratio = std::max(work_ratio, 1.0);
  const double expected_cycles = fast[purpose].cycles * work_ratio;
  if (slow[purpose].cycles < kClearGrowth * expected_cycles) return {};
  Spending surplus = Scaled(slow[purpose], 1 - expected_cycles / slow[purpose].cycles);
  surplus.demand = slow[purpose].demand.Plus(fast[purpose].demand, -work_ratio);
  surplus.line_cycles = GrownLines(fast[purpose], slow[purpose], work_ratio);
  return surplus;
}

Spending Unclaimed(const KernelChange& change, double work_ratio) {
  const Spending& fast = change.fast.work->total;
  const Spending& slow = change.slow.work->total;
  return {.cycles = std::max(0.0, slow.cycles - work_ratio * fast.cycles - change.claimed.cycles),
          .demand = slow.demand.Plus(fast.demand, -work_ratio).Plus(change.claimed.demand, -1),
          .line_cycles = GrownLines(fast, slow, work_ratio)};
}

LaunchModel ModelOf(const Build& build) {
  return {*build.work, build.residency, build.profile->run.gpu, build.launch_ns};
}

Build BuildOf(const KernelProfile& profile) {
  const LaunchTimes& times = profile.run.times;
  return {.profile = &profile,
          .launch_ns = times.launches > 0 ? times.total_ns / times.launches : 0,
          .shape = profile.main_shape.value_or(Shape()),
          .residency = profile.residency,
          .work = &profile.code->work()};
}

std::optional<Claim> Price(const KernelChange& change, const Spending& surplus) {
  const Build& slow = change.slow;
  const LaunchModel after = ModelOf(slow);
  const double alone_ns = MostAloneNs(slow, after, surplus);
  if (!(alone_ns > 0)) return std::nullopt;
  const LaunchModel before = ModelOf(change.fast).CachedAsWellAs(after);
  const Demand& fast = change.fast.work->total.demand;
  // Proportions can't be added to another build's, so the surplus gets its share by size.
  const double first_ns = before.absolute() && after.absolute()
                              ? before.Ns(fast.Plus(surplus.demand)) - before.Ns(fast)
                              : slow.launch_ns * surplus.cycles / slow.work->total.cycles;
  return Claim{.account = {.source = HeaviestLines(surplus.line_cycles)},
               .expected_ns = std::min(alone_ns, (first_ns + after.LastNs(surplus.demand)) / 2),
               .at_most_ns = alone_ns * kUsualStretch,
               .spending = surplus,
               .confidence = slow.work->executed() ? Confidence::kHigh : Confidence::kMedium};
}

double ShareOfTime(const KernelProfile& profile, const Spending& spending) {
  const Build build = BuildOf(profile);
  const LaunchModel model = ModelOf(build);
  const double whole_ns = std::max(build.launch_ns, model.Ns(build.work->total.demand));
  if (!(whole_ns > 0)) return 0;
  return std::min(model.LastNs(spending.demand), MostAloneNs(build, model, spending)) / whole_ns;
}

}  // namespace fpprobe::analyzer
