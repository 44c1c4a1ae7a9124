// A replay run has no times of its own, so what it measured joins the kernels of the other runs.
#pragma once

#include "analyzer/load/side.h"

namespace fpprobe::analyzer {

// Leaves the side no replay runs, unless it has nothing else.
void JoinReplayRuns(Side& side);

}  // namespace fpprobe::analyzer
