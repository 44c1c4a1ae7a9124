// The callers in the JSON report. Each list is empty if a side has none.
#pragma once

#include <span>

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

// Of a cause or a finding.
Json CallersJson(std::span<const Caller> callers);
Json KernelCallersJson(const Analysis& analysis, const KernelEntry& kernel);
// The rows of the table by caller.
Json CallerRowsJson(const Analysis& analysis);

}  // namespace fpprobe::analyzer
