// fp64-promotion: double arithmetic in float code. Intent doesn't show, so advice is conditional.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kPromotionPurpose = {Purpose::kPromotion};

void DescribePromotion(const KernelProfile& profile, Account& account) {
  account.title = "double arithmetic on float data";
  account.evidence.emplace_back("floats are converted to double, and no result is stored as one");
  if (const uint32_t ratio = profile.run.gpu.fp32_to_fp64_ratio; ratio > 0) {
    account.evidence.back() +=
        absl::StrFormat("; this GPU runs FP64 at 1/%d of FP32's rate", ratio);
  }
  account.advice =
      "unless the precision is wanted, write literals with an f (3.14f) and keep variables and "
      "calls in float; fast math doesn't change FP64";
}

std::optional<Claim> ClaimFp64Promotion(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  std::optional<Claim> claim = Price(change, Surplus(change, Purpose::kPromotion));
  if (!claim) return std::nullopt;
  claim->account.evidence = {InstructionGrowth(change, kPromotionPurpose, "FP64 or conversions")};
  DescribePromotion(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectFp64Promotion(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kPromotionPurpose, "are FP64 or conversions");
  if (seen) DescribePromotion(profile, seen->account);
  return seen;
}

std::optional<std::string> RuleOutFp64(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  if (change.slow.profile->code->mix().all[sass::InstructionClass::kFp64] == 0)
    return "FP64 (none)";
  if ((*change.slow.work)[Purpose::kPromotion].cycles == 0) return std::nullopt;
  return Surplus(change, Purpose::kPromotion).cycles > 0 ? "FP64 (too little to matter)"
                                                         : "FP64 (as much in both)";
}

}  // namespace

extern const Cause kFp64Promotion = {"fp64-promotion", ClaimFp64Promotion, InspectFp64Promotion,
                                     RuleOutFp64};

}  // namespace fpprobe::analyzer
