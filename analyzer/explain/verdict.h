// Says whether b differs from a, by how much, and why.
#pragma once

#include "analyzer/explain/analysis.h"

namespace fpprobe::analyzer {

// Needs the parts and the kernels. Fills in all from `verdict` to `ruled_out`.
void ReachVerdict(Analysis& analysis);

}  // namespace fpprobe::analyzer
