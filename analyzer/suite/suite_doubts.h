// What keeps a suite as a whole from being compared in full, although each of its tests may be.
#pragma once

#include <vector>

#include "analyzer/suite/suite.h"

namespace fpprobe::analyzer {

// Gives a suite that has its tests its exits, its doubts and their warnings.
void WeighSuiteDoubts(const std::vector<Side>& sides, Suite& suite);

}  // namespace fpprobe::analyzer
