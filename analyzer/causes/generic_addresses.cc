#include "analyzer/causes/generic_addresses.h"

namespace fpprobe::analyzer {
namespace {

// Their banks are unknown. Contiguous lanes have no conflict, and others at most one for a sector.
Accesses AsShared(Accesses accesses) {
  if (accesses.Waste() > 1) accesses.least_transactions = accesses.requests;
  return accesses;
}

// Those that `other` has too are taken to go the same way, and stay out. `unit` makes its counts
// comparable.
Workload Placed(Workload work, const Workload& other, double unit, bool in_shared) {
  for (const auto& [kind, accesses] : work.unplaced) {
    const double share = 1 - unit * other.UnplacedThreads(kind) / accesses.threads;
    if (!(share > 0)) continue;
    const AccessKind shared_kind =
        kind == AccessKind::kGlobalAtomic ? AccessKind::kSharedAtomic : AccessKind::kShared;
    work.accesses[static_cast<size_t>(in_shared ? shared_kind : kind)].Add(
        in_shared ? AsShared(accesses) : accesses, share);
  }
  return work;
}

}  // namespace

std::optional<Claim> ClaimInEitherMemory(ClaimFunction claim, const KernelChange& change) {
  std::optional<Claim> made = claim(change);
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (!made || change.SameCode() || (fast.unplaced.empty() && slow.unplaced.empty())) return made;
  const double slow_unit = InFastUnits(change, 1);
  for (const bool in_shared : {false, true}) {
    const Workload placed_fast = Placed(fast, slow, slow_unit, in_shared);
    const Workload placed_slow = Placed(slow, fast, 1 / slow_unit, in_shared);
    KernelChange placed = change;
    placed.fast.work = &placed_fast;
    placed.slow.work = &placed_slow;
    const std::optional<Claim> again = claim(placed);
    if (!again || again->diagnosis.symptom != made->diagnosis.symptom) return std::nullopt;
  }
  return made;
}

}  // namespace fpprobe::analyzer
