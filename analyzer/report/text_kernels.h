// The part of the text report that describes kernels.
#pragma once

#include "analyzer/report/caller_digest.h"
#include "analyzer/report/detail.h"
#include "analyzer/report/kernel_digest.h"

namespace fpprobe::analyzer {

// A table of the longest, and then what the first few of them execute.
void WriteKernels(const Analysis& analysis, const KernelTotals& totals, const CallerTotals& callers,
                  const Detail& detail, Page& page);

}  // namespace fpprobe::analyzer
