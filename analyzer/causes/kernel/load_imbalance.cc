// load-imbalance: a launch lasts until its last warp ends, however long the others have been done.
#include <algorithm>

#include "analyzer/causes/wait_facts.h"

namespace fpprobe::analyzer {
namespace {

using Balance = GpuFill::Balance;

// The part of a launch that it would save if its work were spread as evenly as `better`.
double IdleShare(const Balance& own, const Balance& better) {
  if (!IsBeyondChance(better.evenness - own.evenness, better.error, own.error)) return 0;
  return std::min(1 - own.evenness / better.evenness, (own.tail - better.tail) / (1 - better.tail));
}

// The slow build's imbalance, of blocks or else of warps.
Observation ObserveImbalance(const Builds& builds, const Tuning& tuning) {
  const Balance unfair = {.evenness = 1 - tuning.most_unfairness, .tail = tuning.most_unfairness};
  const GpuFill& own = *builds.slow.profile->fill;
  const GpuFill better = (builds.fast != nullptr ? builds.fast->profile->fill : std::nullopt)
                             .value_or(GpuFill{.warps = unfair, .blocks = unfair});
  const auto share = [&](Balance GpuFill::*of) { return IdleShare(own.*of, better.*of); };
  Balance GpuFill::*const uneven =
      tuning.ClearlyMore(share(&GpuFill::blocks), share(&GpuFill::warps)) ? &GpuFill::blocks
                                                                          : &GpuFill::warps;
  const auto fact = [&](Metric metric, auto figure) {
    const auto measure = [&](const Build& build) {
      const std::optional<GpuFill>& fill = build.profile->fill;
      return fill ? std::optional(figure(*fill)) : std::nullopt;
    };
    return builds.Of(metric, measure, Grounds::kTimed);
  };
  return {{Symptom::kImbalance,
           {fact(Metric::kAchievedOccupancy,
                 [](const GpuFill& fill) { return fill.achieved_occupancy; }),
            fact(Metric::kTail, [&](const GpuFill& fill) { return (fill.*uneven).tail; })},
           {Remedy::kBalanceWork},
           HeaviestLines(builds.slow.work->total.line_cycles)},
          share(uneven)};
}

std::optional<Claim> ClaimLoadImbalance(const KernelChange& change) {
  const Tuning& tuning = change.tuning;
  const Build& slow = change.slow;
  if (!slow.profile->fill || slow.shape != slow.profile->main_shape) return std::nullopt;
  const Observation seen = ObserveImbalance(Both(change), tuning);
  const double ns = change.slow_ns * seen.share;
  if (!ExceedsShareOfLoss(change, ns, tuning.minor_share)) return std::nullopt;
  // Any edit moves the tail of evenly divided work a little.
  if (!change.SameCode() && !tuning.ClearlyMore(1, 1 - seen.share)) return std::nullopt;
  Claim claim{.diagnosis = seen.diagnosis};
  // A kernel that has more to compute meets more of the scheduler's unfairness. And an untimed one
  // may have had the same tail, in which something else has changed.
  if (!change.fast.profile->fill || tuning.ClearlyMore(InFastUnits(change, slow.work->total.cycles),
                                                       change.fast.work->total.cycles)) {
    claim.reach_ns = ns;
    return claim;
  }
  claim.price_ns = ns;
  claim.modelled = claim.timed = true;
  claim.confidence = Confidence::kHigh;
  return claim;
}

std::optional<Observation> InspectLoadImbalance(const Build& build, const Tuning& tuning) {
  const std::optional<GpuFill>& fill = build.profile->fill;
  if (!fill || fill->launch_ns < worth::kKernelNs) return std::nullopt;
  const Observation seen = ObserveImbalance({build}, tuning);
  return seen.share >= worth::kShare ? std::optional(seen) : std::nullopt;
}

}  // namespace

const Detector kLoadImbalanceDetector = {
    .claim = ClaimLoadImbalance, .inspect = InspectLoadImbalance, .inspect_needs_counts = true};

}  // namespace fpprobe::analyzer
