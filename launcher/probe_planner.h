// Picks the launches that get PTX probes, where there are no twins to count.
#pragma once

#include "analyzer/report/result.h"
#include "inject/host/replay_plan.h"

namespace fpprobe::launcher {

// Whether FPPROBE_COUNTER asks for PTX probes in the place of twins.
bool ForcesPtxProbes();

// Adds those of one side's longest kernels that no twin can be made of, or all of them if the
// probes are forced. `result` is of its timed runs.
void PlanProbes(const analyzer::Result& result, size_t side, inject::ReplayPlan& plan);

}  // namespace fpprobe::launcher
