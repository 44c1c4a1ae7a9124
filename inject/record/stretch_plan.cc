#include "inject/record/stretch_plan.h"

#include <algorithm>

namespace fpprobe::inject {
namespace {

// A host that waits for room in the queue also launches faster than those launches run, for a time.
constexpr uint64_t kWindowsToBeLaunchBound = 4;

// From 8 to 22, in no pattern that a loop could fall in step with, and alike in every run.
uint32_t UntracedWindowsOf(uint32_t stretch) {
  constexpr uint32_t kGoldenRatio = 0x9e3779b9;
  return 8 + static_cast<uint32_t>(uint64_t{stretch * kGoldenRatio} * 15 >> 32);
}

}  // namespace

bool StretchPlan::TurnWindow(uint64_t now_ns, uint32_t phase) {
  if (turning_.exchange(true, std::memory_order_acquire)) return false;
  const uint64_t elapsed_ns = now_ns - std::min(now_ns, began_ns_.exchange(now_ns));
  const uint64_t launches = launches_.exchange(0);
  const bool is_known = 8 * unknown_launches_.exchange(0) <= launches;
  const bool left_gpu_idle = 4 * gpu_ns_.exchange(0) < 3 * elapsed_ns;
  const bool launch_bound = is_known && left_gpu_idle && elapsed_ns <= kLongestWindowNs;
  launch_bound_windows_ = launch_bound ? launch_bound_windows_ + 1 : 0;
  launches_in_phase_ = phase_.exchange(phase) == phase ? launches_in_phase_ + launches : 0;

  if (launches_in_phase_ < kFirstLaunches || launch_bound_windows_ < kWindowsToBeLaunchBound) {
    untraced_windows_left_ = 0;
  } else if (untraced_windows_left_ == 0) {
    untraced_windows_left_ = UntracedWindowsOf(++stretches_);
  } else {
    --untraced_windows_left_;
  }
  traced_ = untraced_windows_left_ == 0;
  turning_.store(false, std::memory_order_release);
  return true;
}

}  // namespace fpprobe::inject
