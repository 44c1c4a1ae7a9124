#include "analyzer/causes/wait_facts.h"

#include <algorithm>
#include <utility>

namespace fpprobe::analyzer {

Grounds TimedGrounds(const KernelChange& change) {
  const auto is_sampled = [](const Build& build) {
    const WarpTime* time = build.profile->warp_time();
    return time != nullptr && time->source == WarpTime::Source::kPcSamples;
  };
  return Both(change).Any(is_sampled) ? Grounds::kSampled : Grounds::kTimed;
}

Fact WaitFact(const KernelChange& change, Wait wait) {
  return Both(change).Of(
      Metric::kWaitTime,
      [&](const Build& build) {
        return WaitNs(change, build, {&wait, 1});
      },
      TimedGrounds(change), NameOf(wait));
}

Fact PerWarpFact(const KernelChange& change, Metric metric, double WaitPoints::*count,
                 std::string subject) {
  // Samples have no unit, and the code's own guess is better than none.
  const bool is_sampled = change.slow.work->basis == Basis::kSampled;
  const auto per_warp = [&](const Build& build) {
    const Workload& work = is_sampled ? build.profile->code->estimated_work : *build.work;
    return work.waits.*count * kWarpLanes * LaneFill(build.shape) / std::max(1.0, work.threads);
  };
  return Both(change).Of(metric, per_warp,
                         change.slow.work->executed() ? Grounds::kExecuted : Grounds::kStatic,
                         std::move(subject));
}

double AddedCount(const KernelChange& change, double fast_count, double slow_count) {
  double ratio = KnownUnit(change).value_or(ComputationRatio(change));
  if (ComputesMore(change) || !change.slow.work->absolute) {
    ratio = std::max(ratio, ComputationRatio(change));
  }
  return change.tuning.MuchMore(slow_count, ratio * fast_count) ? slow_count - ratio * fast_count
                                                                : 0;
}

std::optional<Claim> ClaimWaits(const KernelChange& change, Diagnosis diagnosis, Waits waits,
                                double added_waits) {
  Claim claim{.diagnosis = std::move(diagnosis)};
  LineWeights lines = SlowerLines(change, waits);
  const std::optional<double> slow_ns = WaitNs(change, change.slow, waits);
  if (const std::optional<double> added_ns = AddedNs(change, waits)) {
    if (*added_ns <= 0) return std::nullopt;
    claim.price_ns = *added_ns;
    claim.modelled = claim.timed = true;
    claim.confidence = Confidence::kHigh;
  } else {
    claim.reach_ns = std::min(ReachNs(change, waits, added_waits),
                              slow_ns ? change.tuning.model_error * *slow_ns : HUGE_VAL);
    for (const Wait wait : waits) {
      lines.merge(GrownLines(change, change.fast.work->waits.lines.Of(wait),
                             change.slow.work->waits.lines.Of(wait)));
    }
  }
  for (const Wait wait : waits) {
    if (HeaviestLines(lines).empty()) lines = change.slow.work->waits.lines.Of(wait);
  }
  claim.diagnosis.source = HeaviestLines(lines);

  for (const Wait wait : waits) {
    const auto waited_ns = [&](const Build& build) {
      return WaitNs(change, build, {&wait, 1}).value_or(0);
    };
    if (slow_ns && std::max(waited_ns(change.fast), waited_ns(change.slow)) >
                       change.tuning.least_share * change.slow_ns) {
      claim.diagnosis.facts.push_back(WaitFact(change, wait));
    }
  }
  return claim;
}

}  // namespace fpprobe::analyzer
