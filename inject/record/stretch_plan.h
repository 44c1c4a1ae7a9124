// Decides which stretches of a program's launches are traced. It calls nothing and reads no clock.
//
// Launches are judged in windows. The program is launch-bound in a window if they came so fast that
// tracing them costs a few percent, and left the GPU idle for much of the time, so that the cost
// shows. While that lasts, about one window in 16 is traced.
#pragma once

#include <atomic>
#include <cstdint>

namespace fpprobe::inject {

// Thread-safe, and takes no lock.
class StretchPlan {
 public:
  // Of each phase. They are always traced.
  static constexpr uint64_t kFirstLaunches = 10'000;
  static constexpr uint64_t kWindowLaunches = 512;
  // A window that takes longer ends there, and is not launch-bound.
  static constexpr uint64_t kLongestWindowNs = kWindowLaunches * 50'000;

  // Whether the launch lies in a traced stretch. `gpu_ns` is what such launches have been taking,
  // or 0 if that is unknown.
  bool Next(uint64_t now_ns, uint64_t gpu_ns, uint32_t phase) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    if (phase != phase_.load(kRelaxed) || launches_.load(kRelaxed) >= kWindowLaunches ||
        now_ns > began_ns_.load(kRelaxed) + kLongestWindowNs) [[unlikely]] {
      if (!TurnWindow(now_ns, phase)) return true;
    }
    launches_.fetch_add(1, kRelaxed);
    (gpu_ns != 0 ? gpu_ns_ : unknown_launches_).fetch_add(gpu_ns != 0 ? gpu_ns : 1, kRelaxed);
    return traced_.load(kRelaxed);
  }

 private:
  // False if another thread is at it.
  bool TurnWindow(uint64_t now_ns, uint32_t phase);

  std::atomic<uint32_t> phase_ = 0;
  std::atomic<bool> traced_ = true;
  std::atomic<uint64_t> began_ns_ = 0;
  std::atomic<uint64_t> launches_ = 0;
  std::atomic<uint64_t> unknown_launches_ = 0;
  std::atomic<uint64_t> gpu_ns_ = 0;

  std::atomic<bool> turning_ = false;  // Guards the rest.
  uint64_t launches_in_phase_ = 0;
  uint64_t launch_bound_windows_ = 0;  // In a row.
  uint32_t untraced_windows_left_ = 0;
  uint32_t stretches_ = 0;
};

}  // namespace fpprobe::inject
