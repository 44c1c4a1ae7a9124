// Measures how fast the CPU runs the threads that launch. Its clock, and whether another thread
// shares its core, differ between two runs, and would otherwise pass for a change in host code.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "inject/cuda/call_router.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Thread-safe.
class PaceLog {
 public:
  explicit PaceLog(TraceWriter& writer);

  void Watch(CallRouter& router);
  // Hands the samples so far to the writer.
  void Flush();

 private:
  struct Sample {
    uint64_t time_ns, chain_ns, wide_ns;
  };

  void SampleIfDue(uint64_t now_ns);

  TraceWriter& writer_;
  std::atomic<uint64_t> due_ns_ = 0;
  std::mutex mutex_;
  uint64_t samples_ = 0;
  std::vector<Sample> batch_;
};

}  // namespace fpprobe::inject
