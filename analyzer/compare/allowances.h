// Fits the noise floors to how two runs were made: on which machines, with which caches warm, and
// with what hidden behind the GPU's work.
#pragma once

#include <span>

#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

void AllowForOtherGpu(const Sides<Process>& processes, KernelTimes& times);

// `parts` are the comparison's own, and `shared` the times of the kernels that both sides ran.
void AllowForCircumstances(std::span<const KernelTimes> shared, Parts& parts,
                           ProcessComparison& comparison);

}  // namespace fpprobe::analyzer
