// The way from a's time to b's, cause by cause.
#pragma once

#include <vector>

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

// Of one program, or of all the tests of a suite. The ends are measured, and the steps add up to
// their difference, but for any too small to see. Null if nothing changed.
Json WaterfallView(const std::vector<const Analysis*>& analyses);

}  // namespace fpprobe::analyzer
