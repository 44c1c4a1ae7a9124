// Carries what PTX probes counted over to the machine code, so that it is read as a twin's counts.
#pragma once

#include "analyzer/model/ptx_run.h"

namespace fpprobe::analyzer {

struct Program;

// `exact` may be null. If not, it has CUPTI's counts, and gets only the values.
Counts CountsFromPtx(const Program& program, const PtxRun& run, const Counts* exact);

}  // namespace fpprobe::analyzer
