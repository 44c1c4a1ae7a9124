// Explains the change in one job, part by part.
#pragma once

#include <span>

#include "analyzer/attribute/explanation.h"
#include "analyzer/attribute/job_callers.h"
#include "analyzer/compare/kernel_entry.h"
#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

// The process that stands for a job, and what is needed to explain it.
struct JobCase {
  const Job& job;
  const ProcessComparison& comparison;
  std::span<const size_t> entries;  // Its kernels, as indices into the next.
  std::span<const KernelEntry> kernels;
  const Rules& rules;
  SiteResolver& sites;
  JobCallers& callers;
};

// Adds to `result` for each part that changed and that counts in `whole`, the sum of all jobs.
void ExplainJob(const JobCase& job, const Parts& whole, Explanation& result);

}  // namespace fpprobe::analyzer
