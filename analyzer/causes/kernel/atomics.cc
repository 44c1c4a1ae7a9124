// atomics: a compare-and-swap loop in place of a native atomic, more atomics, or more of them on
// one address. Those on one address are done one after another, for the whole GPU.
#include <algorithm>
#include <array>

#include "analyzer/causes/generic_addresses.h"
#include "analyzer/causes/kernel_facts.h"
#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kAtomicsPurpose = {Purpose::kAtomics};

Accesses AllAtomics(const Workload& work) {
  Accesses all = work[AccessKind::kGlobalAtomic];
  all.Add(work[AccessKind::kSharedAtomic]);
  return all;
}

double GenericAtomics(const Workload& work) {
  return work.UnplacedThreads(AccessKind::kGlobalAtomic);
}

double SwapShare(const Accesses& atomics) {
  return atomics.threads > 0 ? atomics.swap_threads / atomics.threads : 0;
}

double SwapShare(const Workload& work) { return SwapShare(AllAtomics(work)); }

// Floats are added in shared memory by a loop of swaps, which must not hide a new one elsewhere.
bool HasNewGlobalSwaps(const KernelChange& change) {
  const auto share = [](const Build& build) {
    return SwapShare((*build.work)[AccessKind::kGlobalAtomic]);
  };
  return share(change.slow) > share(change.fast) + change.tuning.minor_share;
}

// A swap fails only if another thread has written its address, or if its first value was a guess.
bool KeepsRetrying(const Workload& work, const Tuning& tuning) {
  double retries = 0;
  for (const auto& [line, swaps] : work.retried_swaps) retries += swaps;
  const double tries = work[AccessKind::kGlobalAtomic].swap_threads;
  return work.executed() && tuning.FarMore(tries, tries - retries);
}

// How many of a warp's lanes meet in a sector of global memory, or in a bank of shared memory.
double Crowding(const Workload& work, AccessKind kind) {
  const Accesses& atomics = work[kind];
  if (atomics.transactions <= 0) return 0;
  return kind == AccessKind::kSharedAtomic ? atomics.Waste()
                                           : atomics.threads / atomics.transactions;
}

// More lanes than a sector has words must share an address.
bool CollidesInGlobalMemory(const Workload& work) {
  return Crowding(work, AccessKind::kGlobalAtomic) * work[AccessKind::kGlobalAtomic].Width() >
         kSectorBytes;
}

// What the atomics would take if all warps had the same addresses: for shared ones, all in a block.
std::optional<double> SerialNs(const Build& build) {
  const uint32_t clock_khz = build.profile->run.gpu.sm_clock_khz;
  if (clock_khz == 0) return std::nullopt;
  // Lanes that are known to have addresses of their own don't wait for each other.
  const Accesses& global = (*build.work)[AccessKind::kGlobalAtomic];
  const bool apart =
      (global.Measured() || global.Certain()) && !CollidesInGlobalMemory(*build.work);
  const double in_turn = apart ? global.requests : global.threads;
  const double cycles =
      in_turn * kContendedAtomicCycles + (*build.work)[AccessKind::kSharedAtomic].threads /
                                             (build.residency ? build.residency->busy_sms : 1);
  return cycles / (clock_khz / 1e6);
}

std::optional<Claim> ClaimAtomics(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const Tuning& tuning = change.tuning;
  const bool swaps =
      HasNewGlobalSwaps(change) || SwapShare(slow) > SwapShare(fast) + tuning.minor_share;
  const double work_ratio = std::max(slow.executed() ? 1.0 : 0.0, ComputationRatio(change));
  std::vector<Fact> facts;
  if (SwapShare(slow) > 0) {
    facts.push_back(RateFact(Both(change), Metric::kSwapAttempts,
                             [](const Workload& work) { return AllAtomics(work).swap_threads; }));
  }
  bool multiplied = false;
  bool crowded = false;
  for (const AccessKind kind : {AccessKind::kGlobalAtomic, AccessKind::kSharedAtomic}) {
    const bool shared = kind == AccessKind::kSharedAtomic;
    if (tuning.MuchMore(slow[kind].threads, work_ratio * fast[kind].threads)) {
      multiplied = true;
      facts.push_back(RateFact(Both(change),
                               shared ? Metric::kSharedAtomics : Metric::kGlobalAtomics,
                               [&](const Workload& work) { return work[kind].threads; }));
      if (GenericAtomics(fast) > 0) facts.back().values[0] = Value();
      if (GenericAtomics(slow) > 0) facts.back().values[1] = Value();
    }
    if (fast[kind].requests > 0 && fast[kind].Measured() == slow[kind].Measured() &&
        tuning.MuchMore(Crowding(slow, kind), Crowding(fast, kind))) {
      crowded = true;
      facts.push_back(WorkFact(Both(change),
                               shared ? Metric::kLanesPerBank : Metric::kLanesPerSector,
                               [&](const Workload& work) { return Crowding(work, kind); }));
      if (!slow[kind].Measured()) facts.back().grounds = Grounds::kStatic;
    }
  }
  if (multiplied && GenericAtomics(fast) + GenericAtomics(slow) > 0) {
    facts.push_back(RateFact(Both(change), Metric::kGenericAtomics, GenericAtomics));
  }
  const bool changed = swaps || multiplied || crowded;
  const bool mostly_atomics = AllAtomics(slow).requests > slow.GlobalAccesses().requests / 2;
  if (!changed && !(change.SameCode() && slow.executed() && mostly_atomics)) return std::nullopt;

  // Without counts a retry loop swells the other code as well, and leaves no surplus.
  const Spending surplus = swaps ? slow[Purpose::kAtomics] : Surplus(change, Purpose::kAtomics);
  Claim claim =
      ClaimSurplus(change, changed ? surplus : Spending())
          .value_or(Claim{.confidence = changed ? Confidence::kHigh : Confidence::kMedium});
  if (!slow.executed()) claim.confidence = Confidence::kMedium;
  // Probes see lanes meet. That different warps do shows only in retries.
  const bool retries = changed && KeepsRetrying(slow, tuning);
  const double serial_ns = SerialNs(change.slow).value_or(0);
  if (crowded || retries || (changed && CollidesInGlobalMemory(slow))) {
    claim.bound_ns = tuning.model_error * serial_ns;
  } else if (!swaps || !slow.executed()) {  // Counts show a swap's retries.
    claim.guess_ns = serial_ns;
  }
  if (!changed) {
    AddIfSameCode(change, facts);
    facts.push_back(SlowFact(Metric::kSerialTime, serial_ns, Grounds::kModelled));
  }
  claim.diagnosis = {
      swaps                              ? Symptom::kSwapLoop
      : multiplied && !change.SameCode() ? Symptom::kMoreAtomics
                                         : Symptom::kContention,
      std::move(facts),
      {swaps ? Remedy::kNativeAtomics : Remedy::kCombineAtomics},
      HeaviestLines(retries ? slow.retried_swaps : slow[Purpose::kAtomics].line_cycles)};
  return claim;
}

std::optional<Observation> InspectAtomics(const Build& build, const Tuning&) {
  const Workload& work = *build.work;
  const bool swaps = SwapShare(work) > 0;
  const bool collides = CollidesInGlobalMemory(work);
  std::optional<Observation> seen =
      swaps || collides ? Observe(build, kAtomicsPurpose) : std::nullopt;
  if (!seen) return std::nullopt;
  seen->diagnosis.symptom = swaps ? Symptom::kSwapLoop : Symptom::kContention;
  seen->diagnosis.remedies = {swaps ? Remedy::kNativeAtomics : Remedy::kCombineAtomics};
  if (const double ns = build.profile->run.times.MeanNs(); collides && work.absolute && ns > 0) {
    // Without its atomics the kernel would still have the rest to do.
    const double rest_ns =
        ModelOf(*build.profile).Ns(work.total.demand.Plus(work[Purpose::kAtomics].demand, -1));
    seen->share = std::max(seen->share, std::min(SerialNs(build).value_or(0), ns - rest_ns) / ns);
  }
  return seen;
}

}  // namespace

const Detector kAtomicsDetector = {InEitherMemory<ClaimAtomics>, InspectAtomics};

}  // namespace fpprobe::analyzer
