// An activity record has little more than the correlation id of the call that made it. So a
// callback leaves here what only it can know.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace fpprobe::inject {

// A number for each recent call. Thread-safe, and takes no lock.
class CorrelationRing {
 public:
  void Note(uint32_t correlation, uint32_t value) {
    SlotOf(correlation).store(Pack(correlation, value), std::memory_order_relaxed);
    // A framework makes some ten calls for each launch, so the next one noted has a cold slot.
    constexpr uint32_t kSlotsAhead = 24;
    __builtin_prefetch(&SlotOf(correlation + kSlotsAhead), /*rw=*/1);
  }

  std::optional<uint32_t> Find(uint32_t correlation) {
    const uint64_t noted = SlotOf(correlation).load(std::memory_order_relaxed);
    if (noted >> 32 != correlation || correlation == 0) return std::nullopt;
    return static_cast<uint32_t>(noted);
  }

  // Whether a later call has taken its place.
  bool IsForgotten(uint32_t correlation) {
    return SlotOf(correlation).load(std::memory_order_relaxed) >> 32 > correlation;
  }

  // False unless the value was `from`.
  bool Replace(uint32_t correlation, uint32_t from, uint32_t to) {
    uint64_t noted = Pack(correlation, from);
    return SlotOf(correlation).compare_exchange_strong(noted, Pack(correlation, to));
  }

 private:
  // More than the API calls that a program can make between two flushes.
  static constexpr size_t kSlots = 1 << 19;

  static uint64_t Pack(uint32_t correlation, uint32_t value) {
    return uint64_t{correlation} << 32 | value;
  }
  std::atomic<uint64_t>& SlotOf(uint32_t correlation) { return slots_[correlation % kSlots]; }

  // Cleared at once, so that no call meets a page fault here.
  std::vector<std::atomic<uint64_t>> slots_ = std::vector<std::atomic<uint64_t>>(kSlots);
};

}  // namespace fpprobe::inject
