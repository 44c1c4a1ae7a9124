// Measures each part of a pair of processes, with its noise.
#pragma once

#include <optional>

#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

// The comparison needs its kernels and their times. `work_scale` is for GPU work, and the
// comparison's own scale for the rest of the loop.
Parts MeasureParts(const ProcessComparison& comparison, const std::optional<Step>& step,
                   const Sides<double>& work_scale);

}  // namespace fpprobe::analyzer
