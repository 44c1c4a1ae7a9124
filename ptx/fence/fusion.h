// ptxas fuses a product with a sum only within a block, and a fence ends a block at each store.
#pragma once

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Makes an fma of each sum that ptxas would have fused across a global store, so that the fenced
// kernel rounds as the plain one does.
void FuseAcrossStores(Function& function);

// The same for all sums, and removes the products that are then unused. A probe that read one would
// keep ptxas from fusing it.
void FuseAsPtxasWould(Function& function);

}  // namespace fpprobe::ptx
