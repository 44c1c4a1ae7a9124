// Picks the launches whose replays stand for a run, from the run's own trace.
#pragma once

#include <vector>

#include "analyzer/model/replay.h"
#include "inject/host/replay_plan.h"
#include "launcher/run/trace_folder.h"

namespace fpprobe::launcher {

struct WantedKernel {
  const analyzer::KernelRun* run = nullptr;
  analyzer::KernelEdits edits;  // That must be among those tried.
};

// `traces` are those of one timed run. A kernel that only graphs launch is left out.
inject::ReplayPlan PlanReplays(const std::vector<WantedKernel>& kernels, const Paths& traces,
                               bool by_line);

}  // namespace fpprobe::launcher
