// Splits a change in GPU work into the kernels that both sides ran, the launches that only one
// made, transfers within the GPU and lost overlap, and has each settled.
#pragma once

#include "analyzer/attribute/job.h"
#include "analyzer/attribute/losses.h"

namespace fpprobe::analyzer {

// `part` is GPU work or set-up work.
void ExplainGpuWork(const JobCase& job, Part part, LossSettler& settler, Explanation& result);

}  // namespace fpprobe::analyzer
