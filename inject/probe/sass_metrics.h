// CUPTI's SASS metrics: while they are on in a context, CUPTI patches each kernel at its first
// launch there to count its instructions. Patching waits for all the context's work.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "inject/cuda/cupti_api.h"

namespace fpprobe::inject {

enum SassMetric : uint8_t { kWarpsIssued, kThreadsIssued, kThreadsGuardedIn, kSassMetricCount };
using InstructionMetrics = std::array<uint64_t, kSassMetricCount>;
// By the checksum of the cubin and the function's name, then by address in the function.
using MetricsByFunction =
    std::map<std::pair<uint32_t, std::string>, std::map<uint32_t, InstructionMetrics>>;

// Not thread-safe. Its functions throw std::runtime_error.
class SassMetrics {
 public:
  explicit SassMetrics(const CuptiApi& cupti) : cupti_(cupti) {}

  // Once the first context exists, and before any thread can use it.
  void Start();

  void TurnOn(CUcontext context, CUdevice device);
  // The counts since the last call.
  MetricsByFunction Fetch(CUcontext context, CUdevice device) const;
  // Drops what has not been fetched.
  void TurnOff(CUcontext context) const;

 private:
  std::vector<uint64_t> Configure(CUdevice device) const;

  const CuptiApi& cupti_;
  std::map<CUdevice, std::vector<uint64_t>> metric_ids_;  // In the order of SassMetric.
};

}  // namespace fpprobe::inject
