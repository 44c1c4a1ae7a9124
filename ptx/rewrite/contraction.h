// Fuses products with sums. NVVM fuses some, and ptxas those that it leaves unrounded. Which
// product is fused decides the result's bits, so NVVM's choices are made here.
#pragma once

#include "ptx/rewrite/pass.h"

namespace fpprobe::ptx {

// -fmad=true, for a kernel that was built without it.
extern const Pass kContractionPass;

// Makes an fma of each of `sums` that is unrounded and that NVVM would have fused.
void FuseAsNvvmDoes(Function& function, const std::vector<size_t>& sums);

}  // namespace fpprobe::ptx
