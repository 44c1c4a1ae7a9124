// memory-width: the same data takes more requests, because they are narrower or are repeated.
#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/causes/data_reuse.h"
#include "analyzer/causes/generic_addresses.h"
#include "analyzer/causes/kernel_facts.h"
#include "analyzer/cost/wait_change.h"
#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

// How one kind of memory's requests changed, for the same computation. Each factor is 1 unless it
// is clearly more.
struct RequestChange {
  double narrowing = 1;
  double repetition = 1;

  bool Grew() const { return narrowing > 1 || repetition > 1; }
};

RequestChange CompareRequests(const KernelChange& change, const char* space,
                              Accesses (*accesses)(const Workload&), std::vector<Fact>& facts) {
  const Accesses fast = accesses(*change.fast.work);
  const Accesses slow = accesses(*change.slow.work);
  RequestChange requests;
  if (fast.bytes <= 0 || slow.bytes <= 0) return requests;
  if (change.tuning.MuchMore(fast.Width(), slow.Width())) {
    requests.narrowing = fast.Width() / slow.Width();
    facts.push_back(WorkFact(
        Both(change), Metric::kAccessWidth,
        [&](const Workload& work) { return accesses(work).Width(); }, space));
  }
  const double work_ratio =
      std::max(change.slow.work->executed() ? 1.0 : 0.0, ComputationRatio(change));
  // What the fast build moves by bulk copies or through textures is traffic of unknown size.
  const bool moves_unsized = change.tuning.ClearlyMore(change.fast.work->tallies.unsized_accesses,
                                                       change.slow.work->tallies.unsized_accesses);
  if (!moves_unsized && change.tuning.MuchMore(slow.bytes, fast.bytes * work_ratio)) {
    requests.repetition = slow.bytes / fast.bytes / work_ratio;
    facts.push_back({Metric::kBytesAccessed,
                     {fast.bytes * work_ratio, slow.bytes},
                     GroundsOf(change.slow.work->basis),
                     space});
  }
  return requests;
}

RequestChange CompareGlobalRequests(const KernelChange& change, std::vector<Fact>& facts) {
  const RequestChange of_all = CompareRequests(
      change, "global", [](const Workload& work) { return work.GlobalAccesses(); }, facts);
  if (of_all.Grew()) return of_all;
  // Stores that stayed the same may hide a rise in loads.
  const auto loads = [](const Workload& work) { return work[AccessKind::kGlobalLoad]; };
  const RequestChange of_loads = CompareRequests(change, "global loads", loads, facts);
  if (!of_loads.Grew()) return {};
  const Workload& slow = *change.slow.work;
  const double share = loads(slow).requests / std::max(slow.GlobalAccesses().requests, 1e-9);
  return {1 / (1 - share + share / of_loads.narrowing),
          1 / (1 - share + share / of_loads.repetition)};
}

// Those that the fast build does without.
Spending NeedlessRequests(const Spending& all, const RequestChange& requests) {
  Spending needless = all.Times(1 - 1 / (requests.narrowing * requests.repetition));
  // Narrow requests fetch the same sectors as wide ones.
  needless.demand[Resource::kSectors] =
      all.demand[Resource::kSectors] * (1 - 1 / requests.repetition);
  return needless;
}

double ReadOnlyShare(const Workload& work) {
  const Accesses& loads = work[AccessKind::kGlobalLoad];
  return loads.requests > 0 ? loads.read_only_requests / loads.requests : 0;
}

// A load that may alias a store must wait for it, so fewer loads are in flight together.
Spending LostOverlap(const KernelChange& change) {
  const auto waits_per_load = [](const Workload& work) {
    return work[Purpose::kGlobalAccess].demand[Resource::kRoundTrips] /
           work[AccessKind::kGlobalLoad].requests;
  };
  const double fast = waits_per_load(*change.fast.work);
  const double slow = waits_per_load(*change.slow.work);
  if (!change.tuning.MuchMore(slow, fast)) return {};
  const Spending& accesses = (*change.slow.work)[Purpose::kGlobalAccess];
  Spending waits{.line_cycles = accesses.line_cycles};
  waits.demand[Resource::kRoundTrips] = accesses.demand[Resource::kRoundTrips] * (1 - fast / slow);
  return waits;
}

std::optional<Claim> ClaimMemoryWidth(const KernelChange& change) {
  if (change.SameCode()) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  std::vector<Fact> facts;
  const RequestChange global = CompareGlobalRequests(change, facts);
  const RequestChange shared = CompareRequests(
      change, "shared", [](const Workload& work) { return work[AccessKind::kShared]; }, facts);
  const bool may_alias = ReadOnlyShare(fast) > ReadOnlyShare(slow) + change.tuning.minor_share;
  Spending surplus = NeedlessRequests(slow[Purpose::kGlobalAccess], global);
  if (may_alias && surplus.cycles == 0) surplus = LostOverlap(change);
  surplus.Add(NeedlessRequests(slow[Purpose::kSharedAccess], shared));
  std::optional<Claim> claim = ClaimSurplus(change, surplus);
  if (!claim) return std::nullopt;
  // What was loaded a moment ago is likely to be in L1. That it comes from as far as the fast
  // build's data is a guess.
  if (global.repetition > global.narrowing) {
    // Clocks show whether it does.
    claim->bound_ns = change.tuning.model_error * AddedNs(change, kLoadWaits).value_or(0);
    surplus = claim->spending;
    Demand& cached = surplus.demand;
    cached[Resource::kLatency] += kL1Latency * std::exchange(cached[Resource::kRoundTrips], 0);
    cached[Resource::kSectors] = 0;
    claim->guess_ns = std::exchange(claim->price_ns, PriceNs(change, surplus));
  }

  Diagnosis& diagnosis = claim->diagnosis;
  diagnosis.facts = std::move(facts);
  // The fast build reads from a tile, in shared memory or in registers.
  const bool lost_tiles =
      global.repetition > change.tuning.far_more || shared.repetition > change.tuning.far_more ||
      (global.repetition > 1 &&
       (fast.tallies.matrix_instructions > 0 ||
        change.tuning.MuchMore(fast[AccessKind::kShared].bytes, slow[AccessKind::kShared].bytes)));
  if (lost_tiles && !(may_alias && fast[AccessKind::kShared].bytes == 0)) {
    diagnosis.symptom = Symptom::kLostReuse;
    diagnosis.remedies = {Remedy::kLargerTiles};
  } else if (may_alias) {
    diagnosis.symptom = Symptom::kAliasing;
    diagnosis.remedies = {Remedy::kRestrictPointers, Remedy::kKeepValues};
    diagnosis.facts.push_back(WorkFact(Both(change), Metric::kReadOnlyLoads, ReadOnlyShare));
  } else if (global.narrowing > 1 || (shared.narrowing > 1 && global.repetition == 1)) {
    diagnosis.symptom = Symptom::kNarrowAccesses;
    diagnosis.remedies = {Remedy::kWidenAccesses};
    if (global.narrowing == 1) claim->confidence = Confidence::kMedium;
  } else {
    diagnosis.symptom = Symptom::kRepeatedAccesses;
    diagnosis.remedies = {Remedy::kKeepValues};
    claim->confidence = Confidence::kMedium;
  }
  // With other loops of unknown length, how often it loads for the same computation is a guess.
  const auto [fewer, more] =
      std::minmax({fast.tallies.back_edges / fast.threads, slow.tallies.back_edges / slow.threads});
  if (slow.basis == Basis::kStatic && !slow.absolute && change.tuning.MuchMore(more, fewer) &&
      (diagnosis.symptom == Symptom::kLostReuse ||
       diagnosis.symptom == Symptom::kRepeatedAccesses)) {
    claim->confidence = Confidence::kLow;
  }
  return claim;
}

std::optional<Observation> InspectWidth(const Build& build, const Tuning& tuning) {
  constexpr double kWidestBytes = 16;
  constexpr std::array kAccessPurpose = {Purpose::kGlobalAccess};
  const Accesses accesses = build.work->GlobalAccesses();
  // Scattered accesses can't be merged, but a thread's accesses to neighbouring words can.
  const bool in_pieces =
      accesses.Certain() && tuning.MuchMore(accesses.Waste(), 1) && accesses.Width() < kWidestBytes;
  if ((accesses.Width() > worth::kNarrowBytes && !in_pieces) ||
      tuning.ClearlyMore(accesses.LastingWaste(), 1)) {
    return std::nullopt;
  }
  std::optional<Observation> seen = Observe(build, kAccessPurpose);
  if (!seen) return std::nullopt;
  Spending requests = (*build.work)[Purpose::kGlobalAccess];
  requests.Add((*build.work)[Purpose::kScatter]);
  seen->share =
      ShareOfTime(*build.profile, NeedlessRequests(requests, {kWidestBytes / accesses.Width()}));
  if (seen->share < worth::kShare / 2) return std::nullopt;
  seen->diagnosis.symptom = Symptom::kNarrowAccesses;
  seen->diagnosis.remedies = {Remedy::kWidenAccesses};
  seen->diagnosis.facts.push_back(
      SlowFact(Metric::kAccessWidth, accesses.Width(), GroundsOf(build.work->basis), "global"));
  return seen;
}

std::optional<Observation> InspectMemoryWidth(const Build& build, const Tuning& tuning) {
  std::optional<Observation> seen = InspectWidth(build, tuning);
  return seen ? seen : InspectReuse(build, tuning);
}

}  // namespace

const Detector kMemoryWidthDetector = {InEitherMemory<ClaimMemoryWidth>, InspectMemoryWidth};

}  // namespace fpprobe::analyzer
