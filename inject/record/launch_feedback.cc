#include "inject/record/launch_feedback.h"

#include <algorithm>
#include <utility>

namespace fpprobe::inject {
namespace {

constexpr uint64_t kTimeBits = UINT32_MAX;

uint64_t KeyOfLaunch(uint32_t function_id, const LaunchShape& shape) {
  return LaunchShape{shape.grid, shape.block, function_id}.Hash();
}

}  // namespace

void LaunchFeedback::NoteKernel(uint32_t function_id, const LaunchShape& shape,
                                uint64_t duration_ns) {
  const uint64_t key = KeyOfLaunch(function_id, shape);
  const uint64_t ns = std::min(duration_ns, kTimeBits);
  const auto store = [&](Times& times, uint64_t time) {
    times[(key >> 32) % times.size()].store((key & ~kTimeBits) | time, std::memory_order_relaxed);
  };
  store(shortest_, std::min(ns, Find(shortest_, key).value_or(ns)));
  store(longest_, std::max(ns, Find(longest_, key).value_or(ns)));
}

std::optional<uint64_t> LaunchFeedback::Find(const Times& times, uint64_t key) {
  const uint64_t entry = times[(key >> 32) % times.size()].load(std::memory_order_relaxed);
  if (entry == 0 || (entry ^ key) > kTimeBits) return std::nullopt;
  return entry & kTimeBits;
}

std::optional<uint64_t> LaunchFeedback::ShortestNs(uint32_t function_id,
                                                   const LaunchShape& shape) const {
  return Find(shortest_, KeyOfLaunch(function_id, shape));
}

std::optional<uint64_t> LaunchFeedback::LongestNs(uint32_t function_id,
                                                  const LaunchShape& shape) const {
  return Find(longest_, KeyOfLaunch(function_id, shape));
}

void LaunchFeedback::NoteTwin(const TwinEnd& end) {
  const std::lock_guard lock(mutex_);
  twin_ends_.push_back(end);
}

std::vector<LaunchFeedback::TwinEnd> LaunchFeedback::TakeTwinEnds() {
  const std::lock_guard lock(mutex_);
  return std::exchange(twin_ends_, {});
}

}  // namespace fpprobe::inject
