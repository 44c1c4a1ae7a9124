// The edits that trade FP32 accuracy for speed by changing an instruction's modifiers.
#pragma once

#include "ptx/rewrite/pass.h"

namespace fpprobe::ptx {

// -prec-div=false, or __fdividef on a line.
extern const Pass kDivisionPass;
// -prec-sqrt=false, or sqrt.approx.f32 on a line.
extern const Pass kRootPass;
// -ftz=true.
extern const Pass kFlushPass;

// Makes 1/sqrt(x) one instruction where both are approximate, as the two flags together do.
void FuseReciprocalRoots(Function& function);

}  // namespace fpprobe::ptx
