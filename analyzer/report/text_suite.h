// A suite for a terminal: which tests changed, and why.
#pragma once

#include "analyzer/report/page.h"
#include "analyzer/suite/suite.h"

namespace fpprobe::analyzer {

void WriteSuite(const Suite& suite, Page& page);

}  // namespace fpprobe::analyzer
