// Counts subnormal, flushed and new non-finite values. A few instructions in line tell whether a
// warp has any unusual value, and only then does a helper find out what happened.
#pragma once

#include "ptx/probes/code.h"
#include "ptx/probes/float_work.h"
#include "ptx/probes/keepers.h"

namespace fpprobe::ptx {

// Returns the first of the statement's ValueCounters.
uint32_t ProbeValues(ProbeCode& code, size_t index, const FloatWork& work, const Keepers& keepers);

}  // namespace fpprobe::ptx
