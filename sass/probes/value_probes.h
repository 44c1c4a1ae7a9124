// The probes that look at floating-point values.
//
// Each value is classified once, with no branch, into a few bits of one register. When that is
// full the warp tests it, and only if some bit is set leaves the main line. There each lane takes
// one event, such as "this FFMA had a subnormal input", finds in a table which bits make it up, and
// counts it for the whole warp. So a warp full of subnormals makes one atomic instruction for all.
#pragma once

#include "sass/probes/probe_pass.h"

namespace fpprobe::sass {

extern const ProbePass kValuePass;

}  // namespace fpprobe::sass
