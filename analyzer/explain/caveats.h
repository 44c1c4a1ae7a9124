// What the reader must know to trust a report, and how to get better evidence.
#pragma once

#include "analyzer/explain/analysis.h"

namespace fpprobe::analyzer {

// Warns of variables that affect speed and are set differently.
void WarnOfEnvironment(const Sides<Process>& pair, std::vector<std::string>& warnings);

// Needs all else in the analysis.
void AddCaveats(Analysis& analysis);

}  // namespace fpprobe::analyzer
