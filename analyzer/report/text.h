// The report for a terminal: the answer on the first line, then the reasons, then the detail.
#pragma once

#include <string>

#include "analyzer/report/terminal.h"

namespace fpprobe::analyzer {

struct Analysis;
struct Result;
class Page;

// Of one program, or one test.
void WriteAnalysis(const Analysis& analysis, Page& page);

// Of that or of a suite.
std::string ResultAsText(const Result& result, const Terminal& terminal);

}  // namespace fpprobe::analyzer
