// The packets that tell what PTX probes counted.
#pragma once

#include <cstdint>
#include <span>

#include "inject/cuda/launch_call.h"
#include "inject/trace/message.h"
#include "ptx/probes.h"

namespace fpprobe::inject {

Message<field::PtxOperations> EncodePtxOperations(uint32_t function_id, const ptx::ProbeMap& map);

Message<field::PtxCounts> EncodePtxCounts(uint32_t function_id, uint64_t launch_number,
                                          const LaunchShape& shape, const ptx::ProbeMap& map,
                                          std::span<const uint64_t> counters);

}  // namespace fpprobe::inject
