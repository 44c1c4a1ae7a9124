// The way from a's time to b's, cause by cause.
#pragma once

#include <vector>

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

// Of one program, or of all the tests of a suite. The steps add up to the difference between the
// ends, which are measured. Null if nothing changed.
Json WaterfallView(const std::vector<const Analysis*>& analyses);

}  // namespace fpprobe::analyzer
