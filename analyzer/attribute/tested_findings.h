// Where a replay tried a finding's remedy, the model's estimate of its gain has nothing to add.
#pragma once

#include <span>
#include <vector>

#include "analyzer/attribute/explanation.h"
#include "analyzer/compare/kernel_entry.h"

namespace fpprobe::analyzer {

// For an analysis of one side. Keeps the order that CollectFindings gives.
void TestFindings(std::span<const KernelEntry> kernels, std::vector<Finding>& findings);

}  // namespace fpprobe::analyzer
