// The experiments on one build, for a terminal.
#pragma once

#include "analyzer/report/detail.h"
#include "analyzer/report/experiment_digest.h"

namespace fpprobe::analyzer {

void WriteExperiments(const ExperimentDigest& digest, const Detail& detail, Page& page);

// A report of nothing else. The writer refers to the analysis.
ReportWriter ExperimentsWriter(const Analysis& analysis);

}  // namespace fpprobe::analyzer
