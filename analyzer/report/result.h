// All that a report is written from.
#pragma once

#include <vector>

#include "analyzer/gate/gate.h"
#include "analyzer/suite/suite.h"

namespace fpprobe::analyzer {

struct Result {
  Suite suite;
  std::vector<Gate> gates;
  // For a format that shows a timeline: each side's processes, with their recordings.
  Sides<std::vector<Run>> timelines;
};

}  // namespace fpprobe::analyzer
