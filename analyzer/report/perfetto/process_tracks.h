// One process's events, as tracks of a timeline.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analyzer/model/run.h"
#include "analyzer/report/perfetto/trace_events.h"

namespace fpprobe::analyzer {

// By mangled name.
using ShortKernelNames = std::map<std::string, std::string>;

// A perf stat printout says how long its process ran, and not when.
Interval LifetimeOf(const Run& run);

// Adds `shift_ns` to every time. Kernels that a filter left out, and events outside the lifetime
// of `run`, which an NVTX range may have narrowed, are not drawn.
void WriteProcessTracks(const Run& run, int64_t shift_ns, const ShortKernelNames& names,
                        TraceEventWriter& writer);

}  // namespace fpprobe::analyzer
