// Numbers the origins of launches, and keeps what the policy needs to know of each.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace fpprobe::inject {

inline constexpr int kOriginBits = 23;

// Thread-safe. It takes no lock and never grows: when it is crowded it forgets an origin, which
// gets a new id if it comes again.
class OriginTable {
 public:
  struct Origin {
    uint32_t id() const { return entry.load(std::memory_order_relaxed) & kIdMask; }

    std::atomic<uint64_t> entry;  // The high bits of the key, above the id.
    std::atomic<uint32_t> launches;
    std::atomic<uint32_t> next_sample;  // In launches. 0 until it has had one.
  };

  // `key` must be well mixed. Null once the ids are used up.
  Origin* Find(uint64_t key) {
    constexpr uint64_t kProbes = 8;
    Origin* free = &slots_[key % kSlots];
    for (uint64_t probe = 0; probe < kProbes; ++probe) {
      Origin& slot = slots_[(key + probe) % kSlots];
      const uint64_t entry = slot.entry.load(std::memory_order_relaxed);
      if (entry != 0 && (entry ^ key) <= kIdMask) return &slot;
      if (slot.launches < free->launches) free = &slot;
    }
    if (last_id_ >= kIdMask) return nullptr;
    free->launches = 0;
    free->next_sample = 0;
    free->entry = (key & ~kIdMask) | (++last_id_ & kIdMask);
    return free;
  }

 private:
  static constexpr uint64_t kIdMask = (1 << kOriginBits) - 1;
  static constexpr size_t kSlots = 1 << 14;

  std::vector<Origin> slots_ = std::vector<Origin>(kSlots);
  std::atomic<uint32_t> last_id_ = 0;
};

}  // namespace fpprobe::inject
