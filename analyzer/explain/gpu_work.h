// Splits a change in GPU work into the kernels that both sides ran, the launches that only one
// made, transfers within the GPU and lost overlap, and explains each.
#pragma once

#include <span>

#include "analyzer/explain/analysis.h"
#include "analyzer/explain/losses.h"

namespace fpprobe::analyzer {

// `entries` are the indices of the comparison's kernels in `kernels`. `part` is GPU work or set-up
// work.
PartExplanation ExplainGpuWork(const ProcessComparison& comparison, Part part,
                               std::span<const size_t> entries,
                               std::span<const KernelEntry> kernels, SiteResolver& sites);

}  // namespace fpprobe::analyzer
