// subnormal-slow-path: subnormal operands send division or square root down the slow path.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/evidence.h"
#include "analyzer/explain/slow_paths.h"
#include "analyzer/explain/subnormal_evidence.h"

namespace fpprobe::analyzer {
namespace {

void DescribeSubnormalTrips(const KernelProfile& profile, Account& account) {
  account.title = "subnormals on the slow path";
  account.evidence.push_back(SubnormalSummary(profile));
  account.advice = "keep the operands normal, by scaling them or adding a small floor";
  const bool in_fp32 = std::ranges::any_of(profile.code->math, [](const MathSite& site) {
    return site.subnormal_trips > 0 && site.operation.precision != Precision::kFp64;
  });
  if (!in_fp32) return;
  account.evidence.push_back(FlushWarning(profile));
  account.advice += "; or -ftz=true, though zeros may take the slow path too";
}

std::optional<Claim> ClaimSubnormalSlowPath(const KernelChange& change) {
  std::optional<Claim> claim = ClaimSlowPath(change, SlowOperands::kSubnormal);
  if (!claim) return std::nullopt;
  if (change.fast.profile->code->denormal_mode == DenormalMode::kFlushed &&
      change.slow.profile->code->denormal_mode != DenormalMode::kFlushed) {
    claim->account.evidence.push_back(absl::StrFormat("%s flushes subnormals to zero, %s does not",
                                                      change.fast.side, change.slow.side));
  }
  DescribeSubnormalTrips(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectSubnormalSlowPath(const KernelProfile& profile) {
  std::optional<Observation> seen = ObserveSlowPath(profile, SlowOperands::kSubnormal);
  if (seen) DescribeSubnormalTrips(profile, seen->account);
  return seen;
}

std::optional<std::string> RuleOutSubnormals(const KernelChange& change) {
  const KernelProfile& slow = *change.slow.profile;
  if (!slow.code || !slow.code->values) return std::nullopt;
  if (!slow.code->values->own.AnySubnormal()) {
    return absl::StrFormat("subnormals (none in %s)",
                           ProbedLaunches(slow, slow.run.counts->checked_launches));
  }
  if (slow.code->work()[Purpose::kSlowPath].cycles > 0) return std::nullopt;
  return "subnormals (they occurred and cost nothing)";
}

}  // namespace

extern const Cause kSubnormalSlowPath = {"subnormal-slow-path", ClaimSubnormalSlowPath,
                                         InspectSubnormalSlowPath, RuleOutSubnormals, true};

}  // namespace fpprobe::analyzer
