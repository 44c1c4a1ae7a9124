#include "inject/record/launch_kinds.h"

#include <algorithm>

#include "inject/host/process.h"

namespace fpprobe::inject {

bool LaunchKind::NextNeedsTracing(uint32_t phase) {
  if (phase_.load(std::memory_order_relaxed) != phase) {
    launches_ = 0;
    phase_ = phase;
  }
  if (launches_.load(std::memory_order_relaxed) >= kFirstLaunches) return !is_quick_;
  ++launches_;
  return true;
}

void LaunchKind::Learn(uint32_t config_id, const Execution& execution) {
  constexpr uint64_t kRecentRecords = 16;
  constexpr uint64_t kFewestRecords = 4;
  // The first finds the caches cold.
  if (!execution.Timed() || records_++ == 0) return;
  const uint64_t ns = execution.DurationNs();
  const uint64_t weight = std::min(records_ - 1, kRecentRecords);
  recent_ns_ = (recent_ns_ * (weight - 1) + ns) / weight;
  total_ns_ += ns;
  slow_ns_ += ns >= kSlowNs ? ns : 0;
  config_id_ = config_id;
  stream_ = execution.stream;
  // A sample would miss slow launches that come now and then, but one may be an accident.
  is_quick_ = records_ > kFewestRecords && recent_ns_ < kSlowNs && 10 * slow_ns_ <= total_ns_;
}

uint64_t LaunchKinds::Key::Hash() const {
  constexpr uint64_t kOdd = 1'000'003;
  const uint64_t handles =
      reinterpret_cast<uintptr_t>(kernel) * kOdd + reinterpret_cast<uintptr_t>(stream) + thread;
  return (handles * kOdd + shape.Blocks()) * kOdd + shape.dynamic_shared_bytes;
}

uint32_t LaunchKinds::NumberOf(const LaunchCall& call, const Kernel& kernel) {
  const Key key = {&kernel, call.shape, call.stream,
                   call.stream == CU_STREAM_PER_THREAD ? ThisThread() : 0, call.cooperative};
  if (const std::atomic<uint32_t>* known = numbers_.Find(key)) return *known;
  if (count_ >= kMostKinds) return 0;
  const uint32_t number = ++count_;
  if (number > kMostKinds) return 0;
  uint32_t rival = 0;
  return numbers_[key].compare_exchange_strong(rival, number) ? number : rival;
}

}  // namespace fpprobe::inject
