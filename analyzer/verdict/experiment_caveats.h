// Why a kernel's replays are missing, or say less than they seem to.
#pragma once

#include <string>
#include <vector>

#include "analyzer/profile/experiments.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// Clauses that complete "not replayed: ". There are none if it has a replayed launch.
std::vector<std::string> WhyNotReplayed(const KernelRun& run);

// "the experiment 'fast root' failed, not the program: ..."
std::string FailureOf(const Experiment& experiment);

// That the control's time is not the kernel's, or the replays' not the recorded one.
std::vector<std::string> DoubtsAboutTimes(const KernelExperiments& experiments,
                                          const KernelRun& run);

// For a comparison, which has no table of experiments to hold them.
void AddExperimentCaveats(Analysis& analysis);

}  // namespace fpprobe::analyzer
