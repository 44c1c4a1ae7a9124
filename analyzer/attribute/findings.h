// What each side shows by itself, whatever it costs.
#pragma once

#include <span>
#include <vector>

#include "analyzer/attribute/explanation.h"
#include "analyzer/compare/kernel_entry.h"
#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

// Such a finding is not looked for where the gaps may hold unreported work.
bool RestsOnIdleTime(CauseId id);

// As against time. It matters however little time its kernel takes.
bool IsAboutResults(const Finding& finding);

// Those about results come first, and then the weightiest. `sides` is 1 for a report on one side.
std::vector<Finding> CollectFindings(std::span<const ProcessComparison> processes,
                                     std::span<const Job> jobs,
                                     std::span<const KernelEntry> kernels, size_t sides,
                                     const Rules& rules, SiteResolver& sites);

}  // namespace fpprobe::analyzer
