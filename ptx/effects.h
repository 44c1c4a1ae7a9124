// What a kernel may do beside computing, as far as that decides whether and how it can be replayed.
#pragma once

#include <optional>
#include <string>

#include "ptx/kernel.h"

namespace fpprobe::ptx {

// A clause that completes "not replayed: ", such as "it calls printf", if the kernel has an effect
// that a fence can't see or that restoring memory can't undo.
std::optional<std::string> WhyIrreversible(const Kernel& kernel);

// Whether two runs from one state may store to different addresses, because the kernel uses the
// results of atomics, volatile loads, clocks or the like.
bool StoresMayVary(const Kernel& kernel);

// False only if no floating-point result can reach an address, or decide whether a store, a trap
// or another turn of a loop happens. Then an edit of its arithmetic stores to the same places, and
// ends.
bool ValuesMaySteer(const Kernel& kernel);

}  // namespace fpprobe::ptx
