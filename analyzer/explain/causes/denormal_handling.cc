// denormal-handling: code that rescales subnormals runs whether or not any occur.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/subnormal_evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kScalingPurpose = {Purpose::kSubnormalScaling};

void DescribeScaling(const KernelProfile& profile, Account& account) {
  account.title = "rescaling for subnormals";
  account.evidence.push_back(FlushWarning(profile));
  account.advice = "-ftz=true, which treats FP32 values under 1.2e-38 as zero";
}

std::string ModeChange(const KernelChange& change) {
  const auto mode = [](const Build& build) {
    return std::string(NameOf(build.profile->code->denormal_mode));
  };
  return absl::StrFormat("denormal mode: %s; this code runs whether or not subnormals occur",
                         change.FromTo(mode));
}

// The one case in which -ftz is the slower mode.
std::optional<Claim> ClaimConversionFlushes(const KernelChange& change) {
  constexpr std::array kFlushPurpose = {Purpose::kConversionFlush};
  if (change.fast.profile->code->denormal_mode == DenormalMode::kFlushed) return std::nullopt;
  std::optional<Claim> claim = Price(change, Surplus(change, Purpose::kConversionFlush));
  if (!claim) return std::nullopt;
  claim->account.title = "flushing around float-double conversions";
  claim->account.evidence = {InstructionGrowth(change, kFlushPurpose, "to flush"),
                             ModeChange(change)};
  claim->account.advice = "convert less often, or build this file with -ftz=false";
  return claim;
}

std::optional<Claim> ClaimDenormalHandling(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  // In one mode on both sides, more scaling only means more special functions.
  const DenormalMode mode = change.slow.profile->code->denormal_mode;
  if (mode == DenormalMode::kPreserved && change.fast.profile->code->denormal_mode == mode) {
    return std::nullopt;
  }
  std::optional<Claim> claim = Price(change, Surplus(change, Purpose::kSubnormalScaling));
  if (!claim) return ClaimConversionFlushes(change);
  claim->account.evidence = {InstructionGrowth(change, kScalingPurpose, "to compare and scale"),
                             ModeChange(change)};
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
