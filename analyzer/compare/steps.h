// Decides whether two processes repeat the same step, and which of their launches are set-up.
#pragma once

#include <optional>

#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

// The launches that a side made outside its loop and the other didn't make at all, such as an
// autotuner's. What both did there is work like any other. Every timed run must have a loop.
Sides<LaunchTimes> SetUpLaunches(const KernelMatch& match);

// The match without them.
KernelMatch LessSetUp(KernelMatch match, const Sides<LaunchTimes>& set_up);

// Absent unless most of each side's work is in a loop, and the loops' steps can be taken for one.
// The comparison needs its kernels, and both processes a timed run. With one side, that is both.
std::optional<Step> FindSharedStep(const ProcessComparison& comparison, size_t sides,
                                   bool fixed_time);

}  // namespace fpprobe::analyzer
