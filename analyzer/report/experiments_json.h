// The lists of the JSON report that say what replays measured.
#pragma once

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

Json ExperimentsJson(const Analysis& analysis);
// Null unless the kernel's side has a replay run.
Json ReplaysJson(const KernelProfile& profile);
// Null if no replay bears on the cause.
Json CauseTestJson(const Attribution& cause);

}  // namespace fpprobe::analyzer
