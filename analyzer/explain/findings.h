// Asks every cause what it sees in each side, whatever it costs.
#pragma once

#include "analyzer/explain/analysis.h"

namespace fpprobe::analyzer {

void CollectFindings(Analysis& analysis);

}  // namespace fpprobe::analyzer
