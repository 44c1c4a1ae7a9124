// What undoing a cause in replays says of its cost.
#pragma once

#include "analyzer/profile/experiments.h"

namespace fpprobe::analyzer {

struct CauseTest {
  Experiment experiment;  // In the slow build.
  // They differ where the edit undid only a part of the cause, or it isn't known how much of the
  // gain the fast build would have too.
  double least_ns = 0;
  double most_ns = 0;
  double noise_ns = 0;
};

}  // namespace fpprobe::analyzer
