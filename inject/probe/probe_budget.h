// The cap on the time that probes may take in auto mode.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace fpprobe::inject {

// Probes may take a share of the run so far, and a fixed allowance so that short runs get some.
// Not thread-safe.
class ProbeBudget {
 public:
  ProbeBudget(double percent, uint64_t start_ns) : percent_(percent), start_ns_(start_ns) {}

  // What a probed launch is expected to add, given the kernel's usual time if that is known.
  static uint64_t CostOfLaunch(std::optional<uint64_t> usual_ns) {
    constexpr uint64_t kSlowdown = 6;
    constexpr uint64_t kFixedCostNs = 50'000;
    constexpr uint64_t kUnknownKernelNs = 200'000;
    return kFixedCostNs + kSlowdown * usual_ns.value_or(kUnknownKernelNs);
  }

  // `probed_ns` is what probed launches are known to have taken, which lags by up to a second.
  bool Allows(uint64_t cost_ns, uint64_t probed_ns, uint64_t now_ns) const {
    constexpr double kAllowanceNs = 500e6;
    const auto elapsed = static_cast<double>(std::max(now_ns, start_ns_) - start_ns_);
    const auto spent = static_cast<double>(host_ns_ + std::max(expected_ns_, probed_ns) + cost_ns);
    return percent_ > 0 && spent <= kAllowanceNs + elapsed * percent_ / 100;
  }

  // Whether there is time for twins that may never be needed.
  bool IsFresh() const { return percent_ >= 100 || host_ns_ < 50'000'000; }

  void SpendOnHost(uint64_t ns) { host_ns_ += ns; }
  void SpendOnGpu(uint64_t expected_ns) { expected_ns_ += expected_ns; }

 private:
  double percent_;
  uint64_t start_ns_;
  uint64_t host_ns_ = 0;
  uint64_t expected_ns_ = 0;
};

}  // namespace fpprobe::inject
