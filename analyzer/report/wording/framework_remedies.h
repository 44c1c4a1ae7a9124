// The words for a remedy whose user writes Python, and so has no use for nvcc's flags or CUDA's
// API.
#pragma once

#include "analyzer/callers/call_path.h"
#include "analyzer/causes/terms.h"

namespace fpprobe::analyzer {

// Null where the remedy's usual words hold.
const char* AdviceIn(Framework framework, Remedy remedy);

}  // namespace fpprobe::analyzer
