// What the prober learns from the records that CUPTI has delivered so far. They lag by up to a
// second.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {

// Thread-safe.
class LaunchFeedback {
 public:
  struct TwinEnd {
    uint32_t correlation;
    uint32_t function_id;
    uint64_t duration_ns;  // 0 if it failed, or hadn't ended at exit.
  };

  void NoteKernel(uint32_t function_id, const LaunchShape& shape, uint64_t duration_ns);
  void NoteTwin(const TwinEnd& end);

  // Of the kernel's own launches with that grid and block. They take no lock.
  std::optional<uint64_t> ShortestNs(uint32_t function_id, const LaunchShape& shape) const;
  std::optional<uint64_t> LongestNs(uint32_t function_id, const LaunchShape& shape) const;
  // The sampling twins that have ended since the last call.
  std::vector<TwinEnd> TakeTwinEnds();

 private:
  // Each holds half of its key's hash above the time. A key pushes out another in its place.
  using Times = std::array<std::atomic<uint64_t>, 4096>;

  static std::optional<uint64_t> Find(const Times& times, uint64_t key);

  Times shortest_{};
  Times longest_{};
  std::mutex mutex_;
  std::vector<TwinEnd> twin_ends_;
};

}  // namespace fpprobe::inject
