// A report can be narrowed to one test or NVTX range, which then needs measurements of its own. So
// each test, and each new name of a range, begins a phase that is traced as a new program would be.
#pragma once

#include <atomic>
#include <cstdint>

namespace fpprobe::inject {

// Thread-safe.
class Phase {
 public:
  static void Begin() { ++Counter(); }
  static uint32_t Number() { return Counter().load(std::memory_order_relaxed); }

 private:
  static std::atomic<uint32_t>& Counter() {
    static constinit std::atomic<uint32_t> counter = 0;
    return counter;
  }
};

}  // namespace fpprobe::inject
