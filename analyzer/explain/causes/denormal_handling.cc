// denormal-handling: code that rescales subnormals runs whether or not any occur.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kScalingPurpose = {Purpose::kSubnormalScaling};

void DescribeScaling(const KernelProfile& profile, Account& account) {
  account.title = "rescaling for subnormals";
  account.evidence.push_back(FlushWarning(profile));
  account.advice = "-ftz=true, which treats FP32 values under 1.2e-38 as zero";
}

std::optional<Claim> ClaimDenormalHandling(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  std::optional<Claim> claim = Price(change, Surplus(change, Purpose::kSubnormalScaling));
  if (!claim) return std::nullopt;
  const auto mode = [](const Build& build) {
    return std::string(NameOf(build.profile->code->denormal_mode));
  };
  claim->account.evidence = {
      InstructionGrowth(change, kScalingPurpose, "to compare and scale"),
      absl::StrFormat("denormal mode: %s; the scaling runs whether or not subnormals occur",
                      change.FromTo(mode))};
  DescribeScaling(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectDenormalHandling(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kScalingPurpose, "compare and scale");
  if (seen) DescribeScaling(profile, seen->account);
  return seen;
}

}  // namespace

extern const Cause kDenormalHandling = {"denormal-handling", ClaimDenormalHandling,
                                        InspectDenormalHandling};

}  // namespace fpprobe::analyzer
