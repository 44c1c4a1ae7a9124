// fma-contraction: a fused multiply-add became a multiplication and an addition.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kUnfusedPurpose = {Purpose::kUnfusedMultiply};

void DescribeUnfused(const KernelProfile& profile, Account& account) {
  account.title = "multiplications and additions not fused";
  if (profile.IsBuiltWithoutFma()) account.evidence.emplace_back("ptxas ran with -fmad false");
  account.advice = absl::StrFormat(
      "%s, or call fmaf; a fused operation rounds once, so the last bits of results change",
      profile.IsBuiltWithoutFma() ? "remove -fmad=false"
                                  : "drop -fmad=false, __fmul_rn and __fadd_rn");
}

std::optional<Claim> ClaimFmaContraction(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Spending surplus = Surplus(change, Purpose::kUnfusedMultiply);
  const bool by_flag =
      change.slow.profile->IsBuiltWithoutFma() && !change.fast.profile->IsBuiltWithoutFma();
  // Any kernel has a few products that can't be fused, and an edit may add one.
  if (!by_flag && surplus.cycles < (*change.slow.work)[Purpose::kUnfusedMultiply].cycles / 2) {
    return std::nullopt;
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;
  if (!by_flag) claim->side_effect_under = 0.25;
  claim->confidence = by_flag ? Confidence::kHigh : Confidence::kMedium;
  claim->account.evidence = {InstructionGrowth(change, kUnfusedPurpose, "products then added")};
  DescribeUnfused(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectFmaContraction(const KernelProfile& profile) {
  if (!profile.IsBuiltWithoutFma()) return std::nullopt;
  std::optional<Observation> seen = Observe(profile, kUnfusedPurpose, "are products then added");
  if (seen) DescribeUnfused(profile, seen->account);
  return seen;
}

}  // namespace

extern const Cause kFmaContraction = {"fma-contraction", ClaimFmaContraction,
                                      InspectFmaContraction};

}  // namespace fpprobe::analyzer
