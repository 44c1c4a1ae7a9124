// Reads what `perf stat` printed: plain, -x or -j, with any locale's separators.
#pragma once

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// A run for each printout in the text, and none if it has no line of one. Other lines, such as the
// program's own output, are passed over. An error names the line that can't be read.
absl::StatusOr<std::vector<Run>> ReadPerfStat(std::string_view text);

}  // namespace fpprobe::analyzer
