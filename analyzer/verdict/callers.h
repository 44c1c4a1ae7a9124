// Gives an analysis its tree of callers.
#pragma once

#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// Otherwise all of one side's work would seem to have moved, so callers are left out.
bool EverySideHasCallers(const Analysis& analysis);

// Once the kernels' times and the findings are known. The findings get their callers too.
void AddCallers(Analysis& analysis);

}  // namespace fpprobe::analyzer
