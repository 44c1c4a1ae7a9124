// cache-misses: the same requests take longer, as they are served from further away.
#include <algorithm>
#include <array>

#include "analyzer/causes/wait_facts.h"
#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

// For how many cycles a warp waits for a batch of loads.
double WaitCycles(const Build& build) {
  const WarpTime& time = *build.profile->warp_time();
  const double share = time.shares.Of(Wait::kMemory) + time.shares.Of(Wait::kCopy);
  return share * time.cycles_per_issue * build.work->total.demand[Resource::kIssue] /
         build.work->waits.load_waits;
}

// By what factor it asks more of memory, in requests or in sectors.
double RequestGrowth(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  return InFastUnits(change, std::max(slow.waits.loads / fast.waits.loads,
                                      slow.total.demand[Resource::kSectors] /
                                          fast.total.demand[Resource::kSectors]));
}

// Whether as many warps wait as often for their loads, with as much to do meanwhile.
bool WaitsAlike(const KernelChange& change) {
  const WaitPoints& fast = change.fast.work->waits;
  const WaitPoints& slow = change.slow.work->waits;
  const Tuning& tuning = change.tuning;
  if (fast.load_waits == 0 || slow.load_waits == 0 || !change.fast.residency ||
      !change.slow.residency) {
    return false;
  }
  const auto [fewer, more] = std::minmax({fast.load_waits, InFastUnits(change, slow.load_waits)});
  return !HasFewerWarps(change) && !tuning.MuchMore(more, fewer) &&
         !tuning.MuchMore(fast.MeanCover(), slow.MeanCover() + kL1Latency) &&
         !tuning.MuchMore(fast.groups_left, InFastUnits(change, slow.groups_left));
}

// What the driver sets aside on an SM is at least what its blocks need.
double SharedBytesPerSm(const Build& build) {
  const double most = build.profile->run.gpu.limits.shared_bytes;
  return std::max(1.0 * build.shape.shared_bytes * build.residency->occupancy.blocks,
                  most * build.shape.carveout_percent.value_or(0) / 100);
}

Diagnosis DiagnoseMisses(const KernelChange& change) {
  const Builds builds = Both(change);
  const double most = change.slow.profile->run.gpu.limits.shared_bytes;
  const auto uncached = [](const Workload& work) {
    return work.waits.uncached_loads / work.waits.loads;
  };
  if (uncached(*change.slow.work) > uncached(*change.fast.work) + change.tuning.minor_share) {
    return {Symptom::kCacheBypassed,
            {WorkFact(builds, Metric::kUncachedLoads, uncached)},
            {Remedy::kRestoreCaching}};
  }
  if (SharedBytesPerSm(change.slow) >
      SharedBytesPerSm(change.fast) + change.tuning.minor_share * most) {
    return {Symptom::kSmallerL1,
            {builds.Of(Metric::kSharedBytesPerSm, SharedBytesPerSm)},
            {Remedy::kRestoreL1}};
  }
  Diagnosis diagnosis{.symptom = Symptom::kFartherData, .remedies = {Remedy::kImproveLocality}};
  if (change.fast.shape.grid != change.slow.shape.grid) {
    diagnosis.facts = {
        builds.Of(Metric::kGrid, [](const Build& build) { return build.shape.grid; })};
    AddIfSeveralShapes(builds, diagnosis.facts);
  }
  return diagnosis;
}

std::optional<Claim> ClaimCacheMisses(const KernelChange& change) {
  constexpr std::array kQueues = {Wait::kRunning, Wait::kMemory, Wait::kCopy, Wait::kBarrier};
  const Tuning& tuning = change.tuning;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  // Atomics that meet hold up the loads behind them.
  if (!WaitsAlike(change) ||
      slow[AccessKind::kGlobalAtomic].requests > tuning.least_share * slow.waits.loads) {
    return std::nullopt;
  }
  Diagnosis diagnosis = DiagnoseMisses(change);
  const bool has_reason = diagnosis.symptom != Symptom::kFartherData;
  const bool asks_more = !AsksNoMoreOfMemory(change);
  if (!asks_more) {
    diagnosis.facts.push_back({Metric::kSameRequests, {true, true}, GroundsOf(slow.basis)});
  }
  const std::optional<double> added_ns = AddedNs(change, kLoadWaits);
  if (!added_ns) {
    if (!has_reason || asks_more) return std::nullopt;
    return ClaimWaits(change, diagnosis, kLoadWaits, slow.waits.loads);
  }
  // A few more requests can't account for waits that are several times as long.
  const double growth = WaitCycles(change.slow) / WaitCycles(change.fast);
  const bool is_clear =
      asks_more ? tuning.FarMore(growth, 1) && !tuning.MuchMore(RequestGrowth(change), 1)
                : tuning.ClearlyMore(growth, 1);
  if (!is_clear && (asks_more || growth < 1 + tuning.least_share)) return std::nullopt;
  // A slight rise counts only if it is all that happened.
  const double least_of_loss = is_clear ? tuning.minor_share : 1 - tuning.minor_share;
  if (!ExceedsShareOfLoss(change, added_ns, least_of_loss)) return std::nullopt;
  diagnosis.facts.push_back(Both(change).Of(
      Metric::kLoadLatency,
      [](const Build& build) { return WaitCycles(build) + build.work->waits.MeanCover(); },
      TimedGrounds(change)));
  std::optional<Claim> claim = ClaimWaits(change, diagnosis, kLoadWaits, 0);
  if (!claim) return std::nullopt;
  // Loads that find the queue full wait to be issued, which clocks can't tell from running.
  if (!tuning.ClearlyMore(InFastUnits(change, slow.total.cycles), fast.total.cycles)) {
    claim->bound_ns = *AddedNs(change, kQueues);
  }
  // More sectors would look the same, and so would another program's turns on the GPU.
  const Accesses accesses = slow.GlobalAccesses();
  if (!has_reason && !accesses.Measured()) {
    claim->confidence = accesses.gathers > 0 ? Confidence::kLow : Confidence::kMedium;
  } else if (asks_more ||
             (!has_reason && change.SameCode() && change.fast.shape == change.slow.shape)) {
    claim->confidence = Confidence::kMedium;
  }
  if (!is_clear) claim->confidence = Confidence::kLow;
  return claim;
}

}  // namespace

const Detector kCacheMissesDetector = {ClaimCacheMisses};

}  // namespace fpprobe::analyzer
