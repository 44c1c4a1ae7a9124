// Counts the operands for which ptxas's code for an IEEE division, reciprocal or root leaves its
// fast path.
#pragma once

#include <optional>

#include "ptx/probes/code.h"

namespace fpprobe::ptx {

// Returns the first of its LaneCounters, if the statement is such an operation.
std::optional<uint32_t> ProbeSlowOperands(ProbeCode& code, size_t index);

}  // namespace fpprobe::ptx
