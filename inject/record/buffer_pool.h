// The buffers that CUPTI fills with records. It asks for them in the middle of the host's launches,
// so those that come back are kept for the next time.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace fpprobe::inject {

// Thread-safe, and takes no lock. What it keeps lasts as long as the process.
class BufferPool {
 public:
  static constexpr size_t kBufferBytes = 1 << 20;

  // Null if there is no memory.
  uint8_t* Take() {
    for (std::atomic<uint8_t*>& slot : spare_) {
      if (uint8_t* buffer = slot.exchange(nullptr)) return buffer;
    }
    return static_cast<uint8_t*>(std::malloc(kBufferBytes));
  }

  void GiveBack(uint8_t* buffer) {
    for (std::atomic<uint8_t*>& slot : spare_) {
      if (uint8_t* none = nullptr; slot.compare_exchange_strong(none, buffer)) return;
    }
    std::free(buffer);
  }

 private:
  std::array<std::atomic<uint8_t*>, 16> spare_{};
};

}  // namespace fpprobe::inject
