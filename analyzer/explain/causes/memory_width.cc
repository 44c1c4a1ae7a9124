// memory-width: the same data takes more requests, because they are narrower or are repeated.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kClearlyMoreRequests = 1.3;
constexpr const char* kWidenAdvice =
    "move 16 bytes at a time, as float4 or a struct with alignas(16), from pointers that are "
    "aligned so";

// How one kind of memory's requests changed, for the same computation.
struct RequestChange {
  double narrowing = 1;
  double repetition = 1;

  bool Narrowed() const { return narrowing > kClearlyMoreRequests; }
  bool Repeated() const { return repetition > kClearlyMoreRequests; }
  // The part of the slow build's requests that the fast one does without.
  double NeedlessShare() const {
    return 1 - 1 / ((Narrowed() ? narrowing : 1) * (Repeated() ? repetition : 1));
  }
};

RequestChange CompareRequests(const KernelChange& change, const Accesses& fast,
                              const Accesses& slow) {
  if (fast.bytes <= 0 || slow.bytes <= 0) return {};
  double work_ratio = ComputationRatio(change);
  if (change.slow.work->executed()) work_ratio = std::max(1.0, work_ratio);
  return {fast.Width() / slow.Width(), slow.bytes / fast.bytes / work_ratio};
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
  const double kept = waits_per_load(*change.fast.work) / waits_per_load(*change.slow.work);
  if (!(kept * kClearlyMoreRequests < 1)) return {};
  const Spending& accesses = (*change.slow.work)[Purpose::kGlobalAccess];
  Spending waits{.line_cycles = accesses.line_cycles};
  waits.demand[Resource::kRoundTrips] = accesses.demand[Resource::kRoundTrips] * (1 - kept);
  return waits;
}

Spending NeedlessRequests(const Workload& work, Purpose purpose, const RequestChange& requests) {
  Spending needless = Scaled(work[purpose], requests.NeedlessShare());
  // Narrow requests fetch the same sectors as wide ones.
  needless.demand[Resource::kSectors] =
      requests.Repeated() ? work[purpose].demand[Resource::kSectors] * (1 - 1 / requests.repetition)
                          : 0;
  return needless;
}

void DescribeRequests(const KernelChange& change, bool shared, const RequestChange& requests,
                      Account& account) {
  const char* space = shared ? "shared" : "global";
  const auto accesses = [&](const Build& build) {
    return shared ? (*build.work)[AccessKind::kShared] : build.work->GlobalAccesses();
  };
  if (requests.Narrowed()) {
    account.evidence.push_back(absl::StrFormat(
        "bytes a thread in each %s access: %s", space, change.FromTo([&](const Build& build) {
          return absl::StrFormat("%.1f", accesses(build).Width());
        })));
  }
  if (requests.Repeated()) {
    account.evidence.push_back(absl::StrFormat(
        "%s accesses %.1f times the bytes of %s memory for the same computation (%s)",
        change.slow.side, requests.repetition, space, NameOf(change.slow.work->basis)));
  }
}

std::optional<Claim> ClaimMemoryWidth(const KernelChange& change) {
  if (change.slow.work == nullptr || change.SameCode()) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const RequestChange global =
      CompareRequests(change, fast.GlobalAccesses(), slow.GlobalAccesses());
  const RequestChange shared =
      CompareRequests(change, fast[AccessKind::kShared], slow[AccessKind::kShared]);
  const bool may_alias = ReadOnlyShare(fast) > ReadOnlyShare(slow) + 0.25;
  Spending surplus = NeedlessRequests(slow, Purpose::kGlobalAccess, global);
  if (may_alias && surplus.cycles == 0) surplus = LostOverlap(change);
  surplus.Add(NeedlessRequests(slow, Purpose::kSharedAccess, shared));
  // With guessed trip counts, accesses outside the main loop weigh differently in each build.
  constexpr double kLeastRepeatedShare = 0.05;
  if (!may_alias && !global.Narrowed() &&
      surplus.cycles < kLeastRepeatedShare * slow.total.cycles) {
    return std::nullopt;
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;

  claim->effect_of = {"function-calls", "device-asserts", "atomics"};
  if (slow.GlobalAccesses().PerRequest() >
          kClearlyMoreRequests * fast.GlobalAccesses().PerRequest() &&
      !may_alias) {
    claim->effect_of.emplace_back("memory-pattern");
  }
  // Data that the fast build reads from a tile in shared memory now comes from global memory.
  const bool lost_tiles =
      global.Repeated() && slow[AccessKind::kShared].bytes * 2 <
                               fast[AccessKind::kShared].bytes * ComputationRatio(change);
  if (!may_alias && !global.Narrowed() && !lost_tiles) {
    claim->side_effect_under = 0.1;
    // An unrolled loop merges neighbouring shared accesses, and keeps values between iterations.
    claim->effect_of.insert(claim->effect_of.end(), {"loop-unrolling", "local-memory"});
    // Padding that removes conflicts may also misalign rows, and the other way round.
    if (!global.Repeated()) claim->effect_of.emplace_back("bank-conflicts");
    claim->confidence = Confidence::kMedium;
  }
  Account& account = claim->account;
  DescribeRequests(change, false, global, account);
  DescribeRequests(change, true, shared, account);
  if (lost_tiles)
    account.evidence.push_back(
        absl::StrFormat("%s reuses data from shared memory", change.fast.side));
  if (may_alias) {
    account.evidence.push_back(
        "loads that the compiler knows to be read-only: " +
        change.FromTo([](const Build& build) { return FormatShare(ReadOnlyShare(*build.work)); }));
  }
  const bool narrowed =
      !may_alias && (global.Narrowed() || (shared.Narrowed() && !global.Repeated()));
  account.title = narrowed    ? "narrower loads and stores"
                  : may_alias ? "loads repeated or held back, as pointers may alias"
                              : "repeated loads or stores";
  account.advice = narrowed
                       ? kWidenAdvice
                       : "mark pointers const and __restrict__ if they never overlap, and keep "
                         "reused values in local variables or shared memory";
  account.advice += "; results don't change";
  return claim;
}

std::optional<Observation> InspectMemoryWidth(const KernelProfile& profile) {
  constexpr double kNarrowBytes = 2;
  constexpr double kWidestBytes = 16;
  constexpr double kLeastShare = 0.1;
  constexpr std::array kAccessPurpose = {Purpose::kGlobalAccess};
  if (!profile.code) return std::nullopt;
  const Accesses accesses = profile.code->work().GlobalAccesses();
  // Scattered accesses can't be merged, but a thread's accesses to neighbouring words can.
  const bool in_pieces = accesses.Certain() && accesses.Waste() > kClearlyMoreRequests &&
                         accesses.Width() <= sizeof(double);
  if ((accesses.Width() > kNarrowBytes && !in_pieces) || accesses.LastingWaste() > kClearGrowth)
    return std::nullopt;
  std::optional<Observation> seen = Observe(profile, kAccessPurpose, "are global loads and stores");
  Spending requests = profile.code->work()[Purpose::kGlobalAccess];
  requests.Add(profile.code->work()[Purpose::kScatter]);
  requests = Scaled(requests, 1 - accesses.Width() / kWidestBytes);
  requests.demand[Resource::kSectors] = 0;
  const double share = ShareOfTime(profile, requests);
  if (!seen || share < kLeastShare) return std::nullopt;
  seen->share = share;
  seen->account.title = "narrow loads and stores";
  seen->account.evidence.push_back(
      absl::StrFormat("each moves %.1f bytes a thread", accesses.Width()));
  seen->account.advice = kWidenAdvice;
  return seen;
}

}  // namespace

extern const Cause kMemoryWidth = {"memory-width", ClaimMemoryWidth, InspectMemoryWidth};

}  // namespace fpprobe::analyzer
