// The host's memory into which sampling twins write. The GPU stores to it directly, so nothing is
// queued behind a launch, and it can be read with no driver call, even after the context has died.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "inject/probe/count_log.h"
#include "inject/probe/loaded_twin.h"
#include "inject/probe/probe_policy.h"
#include "sass/sampling/sample_request.h"

namespace fpprobe::inject {

inline constexpr const char* kLogFull = "there was no room for its samples until others were read";

// Thread-safe.
class SampleLog {
  struct Area;

 public:
  // The part of the log that is one launch's, or one graph node's. It is all zeros at first, and is
  // given back when the last reference goes.
  class Pages;

  // A launch that has gone to the driver.
  struct Entry {
    std::shared_ptr<Pages> pages;
    std::shared_ptr<const LoadedTwin> twin;
    KernelProbes* probes;
    sass::SampledLaunch sample;
    LaunchBatch launch;
  };

  SampleLog(Services& services, CountLog& log) : services_(services), log_(log) {}

  // Takes a few milliseconds the first time. The context must be current. Throws DriverError.
  void Open(CUcontext context);
  // Whether that has been tried.
  bool IsOpen(CUcontext context);
  // Makes no driver call.
  void ForgetContext(CUcontext context);

  // Null if there is no room now. A quarter is kept for kernels' first samples. Sets `sample`'s address.
  std::shared_ptr<Pages> Reserve(CUcontext context, const sass::SampleMap& map,
                                 sass::SampledLaunch& sample, bool is_first);
  // Before the launch call, since CUPTI may report the twin's end before that returns.
  void Expect(uint32_t correlation, Entry entry);
  // The launch call failed.
  void Cancel(uint32_t correlation);

  // Writes the estimates of the launches that CUPTI has reported as ended.
  void Harvest();
  size_t UnreadLaunches();

 private:
  void Read(const Entry& entry, uint64_t duration_ns);

  Services& services_;
  CountLog& log_;
  std::mutex mutex_;
  std::map<CUcontext, std::shared_ptr<Area>> areas_;
  std::map<std::pair<uint32_t, uint32_t>, Entry> entries_;  // By correlation and function.
};

}  // namespace fpprobe::inject
