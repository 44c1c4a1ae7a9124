// divergence: lanes of a warp take different paths, so each instruction serves fewer threads.
#include <algorithm>

#include "analyzer/causes/kernel_facts.h"

namespace fpprobe::analyzer {
namespace {

// Lanes that the block has no threads for are the launch shape's doing.
double Convergence(const Build& build) {
  return std::min(1.0, build.work->LaneUse() / LaneFill(build.shape));
}

Diagnosis DiagnoseDivergence(const Builds& builds) {
  return {Symptom::kDivergence,
          {WorkFact(builds, Metric::kActiveLanes,
                    [](const Workload& work) { return work.LaneUse() * kWarpLanes; })},
          {Remedy::kSortWork},
          HeaviestLines(builds.slow.work->line_idle_cycles)};
}

// Idle lanes cost issues and waits, but move no data.
Spending IdleSpending(const Workload& work, double cycles) {
  Spending idle = work.total.Times(cycles / work.total.cycles);
  idle.demand[Resource::kSectors] = 0;
  return idle;
}

std::optional<Claim> ClaimDivergence(const KernelChange& change) {
  const Workload& slow = *change.slow.work;
  const double loss = 1 - Convergence(change.slow) / Convergence(change.fast);
  // The code shows only branches on a thread's index, and how often each side runs is a guess.
  if (!(loss >= (slow.executed() ? change.tuning.least_lane_loss : change.tuning.minor_share)) ||
      !IsBeyondChance(loss, change.fast.work->lane_use_error, slow.lane_use_error)) {
    return std::nullopt;
  }
  double cycles = slow.regular_cycles * loss;
  // Lanes may be idle only because their threads have less to do.
  if (slow.executed()) {
    cycles = std::min(cycles, slow.regular_cycles - change.fast.work->regular_cycles);
  }
  std::optional<Claim> claim =
      cycles > 0 ? ClaimSurplus(change, IdleSpending(slow, cycles)) : std::nullopt;
  if (claim) claim->diagnosis = DiagnoseDivergence(Both(change));
  return claim;
}

std::optional<Observation> InspectDivergence(const Build& build, const Tuning&) {
  const Workload& work = *build.work;
  const double waste = 1 - Convergence(build);
  if (!work.executed() || !build.profile->main_shape || waste < worth::kIdleLanes ||
      !IsBeyondChance(waste, 0, work.lane_use_error)) {
    return std::nullopt;
  }
  return Observation{DiagnoseDivergence({build}),
                     ShareOfTime(*build.profile, IdleSpending(work, waste * work.regular_cycles))};
}

}  // namespace

const Detector kDivergenceDetector = {
    .claim = ClaimDivergence, .inspect = InspectDivergence, .inspect_needs_counts = true};

}  // namespace fpprobe::analyzer
