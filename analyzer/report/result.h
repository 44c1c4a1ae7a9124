// All that a report is written from.
#pragma once

#include <vector>

#include "analyzer/gate/gate.h"
#include "analyzer/suite/suite.h"

namespace fpprobe::analyzer {

struct Result {
  Suite suite;
  std::vector<Gate> gates;
  // For a format that shows a timeline: the sides as loaded, with their recordings.
  std::vector<Side> timelines;
  bool verbose = false;           // The text report need not fit a screen.
  bool experiments_only = false;  // Nor tell of anything else.
};

}  // namespace fpprobe::analyzer
