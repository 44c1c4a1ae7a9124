// ptxas unrolls a loop further only if it ends on a counter of its own. NVVM gives it one unless
// the index has other uses, as in an assert.
#pragma once

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Where a loop ends when a constant plus its index is 0, counts that sum directly.
void GiveLoopsCounters(Function& function);

}  // namespace fpprobe::ptx
