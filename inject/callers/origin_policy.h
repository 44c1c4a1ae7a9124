// Decides at which launches to read the stack. That takes from 10 µs in C++ to ten times as much
// under PyTorch, and the program may be timing itself. It calls nothing and reads no clock.
//
// A kernel's first launch loads its code, which takes far longer. No timing of any use can begin
// before the program next waits for the GPU or records a timing event, so until then new origins
// are sampled at once. All other samples are spread thinly, and kept out of short timed stretches.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace fpprobe::inject {

struct OriginFacts {
  uint64_t now_ns = 0;
  uint32_t launches = 0;     // Of the origin, with this one.
  uint32_t next_sample = 0;  // From NextSampleAfter, or 0 if it has had none.
  uint32_t in_a_row = 0;     // The thread's launches since it waited or recorded an event.
  // It may seem so at every launch of a kernel that the recorder can't look up.
  bool loads_kernel = false;
  bool builds_graph = false;
};

// Thread-safe. Threads that race may each take the same turn.
class OriginPolicy {
 public:
  bool IsDue(const OriginFacts& launch) {
    const bool is_new = launch.next_sample == 0;
    if (is_new && launch.loads_kernel) {
      credit_ns_ = std::min(credit_ns_ + kCreditPerKernelNs, kMostCreditNs);
      return true;
    }
    if (is_new && (launch.builds_graph || credit_ns_ > 0)) return true;
    if (launch.launches < std::max(launch.next_sample, 2U)) return false;
    if (launch.in_a_row < kLongRow && launch.launches < kManyLaunches) return false;
    const uint64_t new_gap = launch.launches < kManyLaunches ? kNewGap : kLateGap;
    return launch.now_ns >= last_end_ns_ + last_cost_ns_ * (is_new ? new_gap : kRepeatGap);
  }

  void NoteSample(uint64_t start_ns, uint64_t end_ns) {
    const uint64_t cost_ns = std::min(end_ns - std::min(start_ns, end_ns), kColdSampleNs);
    credit_ns_ = std::max<int64_t>(credit_ns_ - static_cast<int64_t>(cost_ns), 0);
    last_cost_ns_ = cost_ns;
    last_end_ns_ = end_ns;
  }

  // The program waited for the GPU, or recorded an event.
  void NoteTimingMark() {
    if (credit_ns_.load(std::memory_order_relaxed) != 0) credit_ns_ = 0;
  }

  // Two to three times as many, so that sites which take turns are all met.
  static uint32_t NextSampleAfter(uint32_t launches, uint64_t noise) {
    return std::min<uint64_t>(uint64_t{launches} * 2 + 1 + noise % (launches + 1ULL), UINT32_MAX);
  }

 private:
  static constexpr int64_t kCreditPerKernelNs = 4'000'000;
  static constexpr int64_t kMostCreditNs = 20'000'000;
  // Behind so many launches the GPU has work, or else the stretch is long.
  static constexpr uint32_t kLongRow = 6;
  // One slow launch among so many moves neither their least time nor their median.
  static constexpr uint32_t kManyLaunches = 32;
  // In lengths of a sample. They take 1.5% of the time in a short run, 0.5% in a longer one until
  // every origin has had one, and then 0.25%.
  static constexpr uint64_t kNewGap = 64;
  static constexpr uint64_t kLateGap = 200;
  static constexpr uint64_t kRepeatGap = 400;
  // A longer one waited for the unwinder's tables to be read from disk.
  static constexpr uint64_t kColdSampleNs = 250'000;

  std::atomic<int64_t> credit_ns_ = 0;
  std::atomic<uint64_t> last_end_ns_ = 0;
  std::atomic<uint64_t> last_cost_ns_ = 0;
};

}  // namespace fpprobe::inject
