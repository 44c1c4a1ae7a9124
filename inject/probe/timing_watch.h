// Tells when the host may be timing its kernels with events. An autotuner that timed a probed
// launch would pick another winner, and the program would compute something else.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_set>

#include "inject/cuda/call_router.h"

namespace fpprobe::inject {

// A window opens whenever an event that can be timed is recorded, and closes when the host reads
// a time. Thread-safe.
class TimingWatch {
 public:
  explicit TimingWatch(CallRouter& router);

  // Different for every window, and 0 outside them.
  uint64_t Window() const { return window_.load(std::memory_order_relaxed); }

 private:
  void NoteRecord(CUevent event);

  std::atomic<uint64_t> window_ = 0;
  std::mutex mutex_;
  std::unordered_set<CUevent> timed_events_;
  uint64_t records_ = 0;
  bool reads_times_ = false;
};

}  // namespace fpprobe::inject
