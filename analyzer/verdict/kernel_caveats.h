// What is missing or doubtful in the evidence on each kernel, and how to get more.
#pragma once

#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// Appends to the warnings and the hints. Needs the causes and the findings.
void AddKernelCaveats(Analysis& analysis);

}  // namespace fpprobe::analyzer
