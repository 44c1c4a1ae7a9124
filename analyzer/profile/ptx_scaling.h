// Estimates how often each instruction of the machine code ran, from the counts of the PTX
// operations that it came from. ptxas unrolls, hoists and predicates, so no count is exact.
#pragma once

#include <vector>

#include "analyzer/profile/ptx_links.h"

namespace fpprobe::analyzer {

// Summed over the probed launches, with access patterns and without values.
std::vector<InstructionCounts> ScaleByPtx(const PtxLinks& links);

}  // namespace fpprobe::analyzer
