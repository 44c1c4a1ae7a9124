// Which launches of one kernel are probed in auto mode. It goes by launch number, so that two
// builds of a program probe the same launches.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {

// The first launch of each shape is the program's own, so that there is a clean time for it. The
// second is due. So are launches 8, 32, 128 and so on, since values may decay late in a
// run. A launch that is due and isn't probed passes its turn to the next.
//
// Takes no lock. Threads that race may shift a probe by a launch, and nothing worse.
class Schedule {
 public:
  // An autotuner times a few launches, and a benchmark of the whole program times many.
  static constexpr uint64_t kLaunchesSparedInWindow = 8;

  struct Turn {
    uint64_t number = 0;  // From 1.
    bool due = false;
    bool host_is_timing = false;
    size_t shape_slot = 0;
  };

  // `timing_window` is TimingWatch::Window().
  Turn Next(const LaunchShape& shape, uint64_t timing_window);
  void MarkProbed(const Turn& turn);

  // Whether a delay now would be in a time that the host takes of this kernel's next launches.
  bool IsSpared(uint64_t timing_window) const;
  uint64_t probes() const { return probes_; }

 private:
  static constexpr size_t kShapes = 32;

  std::atomic<uint64_t> launches_ = 0;
  std::atomic<uint64_t> next_due_ = 2;
  std::atomic<uint64_t> probes_ = 0;
  std::atomic<uint64_t> window_ = 0;
  std::atomic<uint64_t> launches_before_window_ = 0;
  std::array<std::atomic<uint64_t>, kShapes> shape_hashes_{};
  std::atomic<uint64_t> probed_shapes_ = 0;  // A bit for each slot.
};

}  // namespace fpprobe::inject
