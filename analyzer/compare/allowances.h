// Fits the noise floors to how two runs were made: on which machines, with which caches warm, and
// with what hidden behind the GPU's work.
#pragma once

#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

void AllowForOtherGpu(const Sides<Process>& processes, KernelTimes& times);

// `parts` are the comparison's own.
void AllowForCircumstances(Parts& parts, ProcessComparison& comparison);

}  // namespace fpprobe::analyzer
