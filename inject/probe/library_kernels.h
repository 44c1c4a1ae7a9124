// Matrix products, scans and reductions often poll memory, but only for their own blocks: their
// libraries order work by streams, and give a caller no way to make a kernel wait for another.
#pragma once

#include "inject/code/kernel_directory.h"

namespace fpprobe::inject {

// Whether the kernel that this thread is launching may wait for another kernel or for the host. Not
// so if it is cuBLAS's, cuDNN's, CUB's or the like.
bool MayWaitForOthers(const Kernel& kernel);

}  // namespace fpprobe::inject
