// Reads and checks what probes counted in a kernel, and where PC sampling found its warps. Whatever
// adds a packet throws InvalidTrace.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "analyzer/model/run.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

// Both take a packet of ProbeCounts or of SampledCounts.
const ProbeCounts& CountsIn(const Packet& packet);
void AddCounts(const Packet& either, const sass::KernelCode& code, Counts& counts);

// How many instructions the warps issued. AddCounts must have accepted the packet.
double IssuesIn(const ProbeCounts& packet);

// `name_of` resolves an interned name.
void AddSamples(const PcSamples& packet, const sass::KernelCode& code,
                const std::function<std::string(uint32_t)>& name_of, Samples& samples);

}  // namespace fpprobe::analyzer
