// Does in FP32 what a literal without its `f` pulled into FP64.
#pragma once

#include "ptx/rewrite/pass.h"

namespace fpprobe::ptx {

// FP64 instructions that hand each other values form a web. One is narrowed as a whole, if all its
// inputs are floats, integers or literals, and all its results become floats, integers or
// predicates.
extern const Pass kNarrowingPass;

}  // namespace fpprobe::ptx
