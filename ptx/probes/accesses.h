// Measures how the lanes of a warp spread their addresses: sectors, bank conflicts, or distinct
// constants.
#pragma once

#include <optional>

#include "ptx/probes/code.h"

namespace fpprobe::ptx {

// For the top of each function, after FindCounters. Only some thread blocks measure.
std::string ChooseMeasuredBlocks();

// Returns the first of its AccessCounters, if the statement is an access whose address may vary.
std::optional<uint32_t> ProbeAccess(ProbeCode& code, size_t index);

}  // namespace fpprobe::ptx
