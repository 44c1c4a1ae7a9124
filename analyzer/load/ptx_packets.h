// Reads what PTX probes counted. Both functions throw InvalidTrace.
#pragma once

#include "analyzer/model/ptx_run.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

// `run` may have operations from the same kernel in another module. Returns false, and leaves it
// alone, if those are other ones.
bool ReadPtxOperations(const PtxOperations& packet, PtxRun& run);

void AddPtxCounts(const PtxCounts& packet, PtxRun& run);

}  // namespace fpprobe::analyzer
