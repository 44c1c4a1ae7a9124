// The packets that describe the process and its machine.
#pragma once

#include <cstdint>

#include "inject/cuda/driver_api.h"
#include "inject/host/process.h"
#include "inject/host/settings.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// A version of 0 is unknown.
struct Attachment {
  uint64_t time_ns = 0;
  uint32_t driver_version = 0;
  uint32_t cupti_version = 0;
};

void WriteHeader(TraceWriter& writer, const Settings& settings, const ProcessInfo& process,
                 const Attachment& attachment);
void WriteDevice(TraceWriter& writer, const DriverApi& driver, CUdevice device);
void WriteHostCounters(TraceWriter& writer);
void WriteLibraries(TraceWriter& writer);

}  // namespace fpprobe::inject
