// Times the program's calls that launch kernels. The recorder has callbacks around them in any
// case, and CUPTI's own records of them would add a tenth to the cheapest launch.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include "inject/cuda/call_router.h"
#include "inject/host/zeroed_array.h"

namespace fpprobe::inject {

// Whether the function, of the driver or the runtime, launches one kernel.
bool IsKernelLaunch(std::string_view function);

// A ring that any thread adds to without a lock, and that one thread at a time drains.
class LaunchCalls {
 public:
  // The first goes before all other handlers of launches and the second after them, so that a
  // call's time is what the program sees.
  void WatchEntries(CallRouter& router);
  void WatchExits(CallRouter& router);

  // Hands over the calls that have ended, as CUPTI would. Returns how many were overwritten first.
  uint64_t Drain(const std::function<void(const CUpti_ActivityAPI&)>& take);

 private:
  // More than a program can launch between two flushes.
  static constexpr uint64_t kSlots = 1 << 17;

  struct Slot {
    // One more than the number of the call that it holds, and 0 while that is being written.
    std::atomic<uint64_t> stamp;
    std::atomic<uint64_t> start_ns;
    std::atomic<uint64_t> end_ns;
    std::atomic<uint32_t> id;
    std::atomic<uint32_t> thread;
    std::atomic<uint32_t> correlation;
  };

  ZeroedArray<Slot> slots_{kSlots};
  std::atomic<uint64_t> added_ = 0;
  uint64_t drained_ = 0;
};

}  // namespace fpprobe::inject
