// Follows values through registers, branches, calls and memory, to see whether they decide where
// a kernel stores and whether it ends.
#pragma once

#include <functional>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// False only if no result of an instruction for which `is_source` holds can reach an address, or
// decide whether a global store, a barrier, a trap or another turn of a loop happens.
bool MaySteer(const Module& module, const std::function<bool(const Statement&)>& is_source);

}  // namespace fpprobe::ptx
