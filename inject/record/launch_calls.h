// Times the program's calls that launch kernels. The recorder has callbacks around them in any
// case, and CUPTI's own records of them would add a tenth to the cheapest launch.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "inject/cuda/call_router.h"

namespace fpprobe::inject {

// What stands in the trace for a launch that has no record.
struct UntracedLaunch {
  uint32_t config_id;  // 0 for a launch that was traced.
  uint32_t stream;
};

// A queue that any thread adds to without a lock, and that one thread at a time drains.
class LaunchCalls {
 public:
  struct Call {
    uint64_t start_ns;
    uint64_t end_ns;
    CUpti_CallbackId id;
    uint32_t thread;
    uint32_t correlation;
    UntracedLaunch untraced;
  };

  // The first goes before all other handlers of launches and the second after them, so that a
  // call's time is what the program sees.
  static void WatchEntries(CallRouter& router);
  void WatchExits(CallRouter& router);

  // Of the call that this thread is in.
  static uint64_t StartNs();
  static void MarkUntraced(const UntracedLaunch& launch);
  // For such a call, and for those that other threads may end before it.
  bool HasRoom() const { return Backlog(added_.load(std::memory_order_relaxed)) < kSlots * 7 / 8; }

  // Hands over the calls that have ended. Returns how many have found the queue full.
  uint64_t Drain(const std::function<void(const Call&)>& take);

 private:
  // More than most programs can launch between two flushes.
  static constexpr int64_t kSlots = 1 << 17;

  struct Slot {
    std::atomic<int64_t> stamp;  // One more than the number of the call that it holds.
    Call call;
  };

  int64_t Backlog(int64_t added) const { return added - drained_.load(std::memory_order_acquire); }
  void Add(const Call& call);

  std::vector<Slot> slots_ = std::vector<Slot>(kSlots);
  std::atomic<int64_t> added_ = 0;
  std::atomic<int64_t> drained_ = 0;
  std::atomic<uint64_t> lost_ = 0;
};

}  // namespace fpprobe::inject
