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
#include <span>
#include <utility>

#include "inject/probe/count_log.h"
#include "inject/probe/loaded_twin.h"
#include "inject/probe/probe_policy.h"
#include "sass/sampling/sample_request.h"

namespace fpprobe::inject {

// Thread-safe.
class SampleLog {
  struct Area;

 public:
  // The part of the log that is one launch's, or one graph node's. It is all zeros at first, and is
  // given back when the last reference goes.
  class Pages;

  struct Place {
    std::shared_ptr<Pages> pages;
    sass::SampledLaunch sample;
  };

  // A launch that has gone to the driver.
  struct Entry {
    Place place;
    std::shared_ptr<const LoadedTwin> twin;
    KernelProbes* probes;
    LaunchBatch launch;
  };

  SampleLog(Services& services, CountLog& log) : services_(services), log_(log) {}

  // Takes a few milliseconds the first time. The context must be current. Throws DriverError.
  void Open(CUcontext context);
  // Whether that has been tried.
  bool IsOpen(CUcontext context);
  // Makes no driver call.
  void ForgetContext(CUcontext context);

  // For the first of `samples` that there is room for now, with its address set. Some room is kept
  // for kernels' first samples, and a little for a census of each.
  std::optional<Place> Reserve(CUcontext context, std::span<const sass::SampledLaunch> samples,
                               bool is_first);
  const char* WhyNoPlace(CUcontext context);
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
