// ptxas unrolls a loop further only if it ends on a counter of its own. NVVM mostly gives it one
// unless an index is needed for an assert or an address.
#pragma once

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Where a loop only steps pointers, and ends when a constant plus its index is 0, counts that sum
// directly.
void GiveLoopsCounters(Function& function);

}  // namespace fpprobe::ptx
