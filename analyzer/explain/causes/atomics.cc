// atomics: a compare-and-swap loop in place of a native atomic, more atomics, or more of them on
// one address. Those on one address are done one after another, for the whole GPU.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"
#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kAtomicsPurpose = {Purpose::kAtomics};
constexpr double kClearlyMoreAtomics = 1.5;
constexpr const char* kNativeAdvice =
    "use a native atomic: atomicAdd on global memory, or an integer one on shared memory "
    "(atomicMax on a float's bits orders values that aren't negative)";
constexpr const char* kCombineAdvice =
    "combine within the warp or block first (shuffles, or a copy in shared memory) and issue one "
    "atomic for each; a float sum then rounds in another order";

Accesses AllAtomics(const Workload& work) {
  Accesses all = work[AccessKind::kGlobalAtomic];
  all.Add(work[AccessKind::kSharedAtomic]);
  return all;
}

double SwapShare(const Workload& work) {
  const Accesses all = AllAtomics(work);
  return all.threads > 0 ? all.swap_threads / all.threads : 0;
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

// What the atomics would take if all had one address: for shared ones, one in each block.
double SerialNs(const Build& build) {
  const uint32_t clock_khz = build.profile->run.gpu.sm_clock_khz;
  if (!build.work->absolute || clock_khz == 0) return build.launch_ns;
  const double cycles = (*build.work)[AccessKind::kGlobalAtomic].threads * kContendedAtomicCycles +
                        (*build.work)[AccessKind::kSharedAtomic].threads /
                            (build.residency ? build.residency->busy_sms : 1);
  return cycles / (clock_khz / 1e6);
}

struct AtomicsChange {
  bool swaps = false;
  std::optional<AccessKind> multiplied;
  std::optional<AccessKind> crowded;
};

AtomicsChange CompareAtomics(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  AtomicsChange found{.swaps = SwapShare(slow) > SwapShare(fast) + 0.25};
  const double work_ratio =
      slow.executed() ? std::max(1.0, ComputationRatio(change)) : ComputationRatio(change);
  for (const AccessKind kind : {AccessKind::kSharedAtomic, AccessKind::kGlobalAtomic}) {
    if (slow[kind].threads > kClearlyMoreAtomics * work_ratio * fast[kind].threads) {
      found.multiplied = kind;
    }
    if (fast[kind].requests > 0 && fast[kind].Measured() == slow[kind].Measured() &&
        Crowding(slow, kind) > kClearlyMoreAtomics * Crowding(fast, kind)) {
      found.crowded = kind;
    }
  }
  return found;
}

void DescribeAtomics(const KernelChange& change, const AtomicsChange& found, Account& account) {
  account.title = found.swaps ? "a compare-and-swap loop in place of a native atomic"
                  : found.multiplied && !change.SameCode() ? "more atomics"
                                                           : "more contention between atomics";
  account.advice = found.swaps ? kNativeAdvice : kCombineAdvice;
  if (found.swaps || SwapShare(*change.slow.work) > 0) {
    account.evidence.push_back(
        PerThreadChange(change, "compare-and-swap attempts",
                        [](const Workload& work) { return AllAtomics(work).swap_threads; }));
  }
  if (found.multiplied == AccessKind::kGlobalAtomic) {
    account.evidence.push_back(PerThreadChange(change, "global atomics", [](const Workload& work) {
      return work[AccessKind::kGlobalAtomic].threads;
    }));
  } else if (found.multiplied) {
    account.evidence.push_back(PerThreadChange(change, "shared atomics", [](const Workload& work) {
      return work[AccessKind::kSharedAtomic].threads;
    }));
  }
  if (!found.crowded) return;
  account.evidence.push_back(absl::StrFormat(
      "lanes of a warp that meet in one %s (%s): %s",
      found.crowded == AccessKind::kSharedAtomic ? "bank" : "sector",
      (*change.slow.work)[*found.crowded].Measured() ? "measured" : "estimated from the code",
      change.FromTo(
          [&](const Build& build) { return FormatCount(Crowding(*build.work, *found.crowded)); })));
}

// The same code executed the same, mostly atomics, and now takes about as long as they would one
// after another. Probes don't see whether warps share addresses, nor lanes in shared memory.
std::optional<Claim> GuessContention(const KernelChange& change) {
  const Workload& slow = *change.slow.work;
  const double serial_ns = SerialNs(change.slow);
  if (!change.SameCode() || !slow.executed() || serial_ns * kUsualStretch < change.slow.launch_ns ||
      AllAtomics(slow).requests < slow.GlobalAccesses().requests / 2 ||
      slow.total.instructions > kClearGrowth * change.fast.work->total.instructions) {
    return std::nullopt;
  }
  return Claim{
      .account =
          {.title = "more contention between atomics",
           .evidence = {"the code and its executed counts are the same; how many atomics share an "
                        "address is not measured",
                        absl::StrFormat(
                            "a launch takes %s, and its atomics would take about %s on one address",
                            FormatTime(change.slow.launch_ns), FormatTime(serial_ns))},
           .source = HeaviestLines(slow[Purpose::kAtomics].line_cycles),
           .advice = kCombineAdvice},
      .kind = Claim::Kind::kElastic,
      .at_most_ns = change.slow.launch_ns,
      .confidence = Confidence::kLow};
}

std::optional<Claim> ClaimAtomics(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Workload& slow = *change.slow.work;
  const AtomicsChange found = CompareAtomics(change);
  if (!found.swaps && !found.multiplied && !found.crowded) return GuessContention(change);
  const Spending surplus = Surplus(change, Purpose::kAtomics);
  std::optional<Claim> claim =
      Price(change, surplus.cycles > 0 ? surplus : slow[Purpose::kAtomics]);
  if (!claim) return std::nullopt;
  // Whether different warps meet at an address isn't measured, so the time is only bounded.
  const double serial_ns = SerialNs(change.slow);
  claim->at_most_ns = std::max(claim->at_most_ns, kUsualStretch * serial_ns);
  // Without counts, nothing tells how often a swap is tried again.
  if (found.swaps && !slow.executed()) claim->at_most_ns = change.slow.launch_ns;
  if (found.swaps || found.crowded || CollidesInGlobalMemory(slow) ||
      AllAtomics(slow).requests > kClearlyMoreAtomics * AllAtomics(*change.fast.work).requests) {
    claim->kind = Claim::Kind::kElastic;
    claim->expected_ns = std::max(claim->expected_ns, std::min(serial_ns, change.slow.launch_ns));
  }
  DescribeAtomics(change, found, claim->account);
  return claim;
}

std::optional<Observation> InspectAtomics(const KernelProfile& profile) {
  if (!profile.code) return std::nullopt;
  const Build build = BuildOf(profile);
  const bool swaps = SwapShare(*build.work) > 0;
  const bool collides = CollidesInGlobalMemory(*build.work);
  if (!swaps && !collides) return std::nullopt;
  std::optional<Observation> seen = Observe(profile, kAtomicsPurpose, "are for atomics");
  if (!seen) return std::nullopt;
  seen->account.title = swaps ? "compare-and-swap loops" : "a warp's atomics on one address";
  seen->account.advice = swaps ? kNativeAdvice : kCombineAdvice;
  if (collides && build.work->absolute && build.launch_ns > 0) {
    // Without its atomics the kernel would still have the rest to do.
    const LaunchModel model = ModelOf(build);
    const double rest_ns =
        model.Ns(build.work->total.demand.Plus((*build.work)[Purpose::kAtomics].demand, -1));
    seen->share = std::max(seen->share,
                           std::min(SerialNs(build), build.launch_ns - rest_ns) / build.launch_ns);
  }
  return seen;
}

}  // namespace

extern const Cause kAtomics = {"atomics", ClaimAtomics, InspectAtomics};

}  // namespace fpprobe::analyzer
