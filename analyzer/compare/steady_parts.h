// Judges the gaps and the copies of a loop by the noise that its own steps show.
#pragma once

#include <vector>

#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

// `runs_ns` has the part's time in each timed run, scaled as the comparison is. The sides must
// share `step`, to which these add what they find of the machine's speed.
Difference MeasureSteadyIdle(const ProcessComparison& comparison,
                             const Sides<std::vector<double>>& runs_ns, Step& step);
Difference MeasureSteadyCopies(const ProcessComparison& comparison,
                               const Sides<std::vector<double>>& runs_ns, Step& step);

// The host's own work in the loop. When it runs slower, what the GPU used to hide comes into view.
double HostWorkNs(const ScaledRun& scaled);

}  // namespace fpprobe::analyzer
