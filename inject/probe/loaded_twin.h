// A twin on the GPU.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "inject/probe/count_log.h"
#include "inject/probe/idle_watch.h"
#include "inject/record/services.h"
#include "sass/probes/twin.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::inject {

inline constexpr const char* kAttributesRefused = "its twin can't be given its attributes";

// On each SM. 0 too if the driver won't say.
uint32_t ResidentBlocks(const DriverApi& driver, CUfunction function, const LaunchShape& shape);

struct LoadedTwin {
  // Rewrites the kernel of that name and loads the result into the current context, which must
  // be idle. It is an exact twin in count mode, and else a sampling one. Throws sass::Refusal.
  static std::shared_ptr<LoadedTwin> Load(Services& services,
                                          const std::shared_ptr<const Module>& module,
                                          CUmodule original, const std::string& kernel,
                                          uint32_t most_registers);

  // Gives the twin the attributes that `original` has now. Returns why it may not take the
  // launch, or nothing if it may.
  std::string Prepare(const DriverApi& driver, CUfunction original, const LaunchShape& shape) const;
  // Queues the copies of __constant__ data that must come before a launch. Throws DriverError.
  void CopyConstants(Services& services, CUstream stream, uint32_t correlation) const;

  uint32_t function_id = 0;
  sass::Twin code;  // Less its cubin. A sampling twin has only its copies of constants there.
  std::optional<sass::SampleMap> samples;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr counters = 0;
  CUdeviceptr constants = 0;
  uint32_t most_threads = 0;     // In a block.
  uint32_t multiprocessors = 0;  // Of its GPU.

  // The counters only ever rise, so launches are told apart by reading them in between.
  std::vector<uint64_t> totals_written;
  LaunchBatch unread;  // Launched since the last reading was queued.
  int readings_queued = 0;
  int being_launched = 0;
  std::optional<StreamKey> last_stream;
  // It may have run on two streams at once, so that only a reading when all is idle is whole.
  bool overlapped = false;
};

}  // namespace fpprobe::inject
