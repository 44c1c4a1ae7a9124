// Matrix products, scans and reductions often poll memory, but only for their own blocks: their
// libraries order work by streams, and give a caller no way to make a kernel wait for another.
#pragma once

#include <string_view>

namespace fpprobe::inject {

// Whether the kernel that this thread is launching is cuBLAS's, cuDNN's, CUB's or the like.
bool IsLibraryLaunch(std::string_view mangled_name);

}  // namespace fpprobe::inject
