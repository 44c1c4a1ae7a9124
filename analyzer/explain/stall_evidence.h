// Sentences on what PC sampling found a kernel's warps waiting for.
#pragma once

#include <string>

#include "analyzer/explain/cause.h"

namespace fpprobe::analyzer {

// The stall that grew most. Empty unless both builds were sampled and one did grow.
std::string StallChange(const KernelChange& change);
// "global or local memory (long_scoreboard)"
std::string DescribeStall(const std::string& reason);

}  // namespace fpprobe::analyzer
