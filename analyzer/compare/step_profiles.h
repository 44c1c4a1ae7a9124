// Sets runs against each other step by step, so that what a program does differently in its early
// and its late steps cancels out, and only noise is left.
#pragma once

#include <vector>

#include "analyzer/match/processes.h"
#include "analyzer/model/loop.h"

namespace fpprobe::analyzer {

struct StepProfiles {
  // For each run, the figure in a typical step.
  Sides<std::vector<double>> typical;
  // Half the width of the 95% interval for the typical difference between two runs' steps.
  double scatter = 0;
};

using Loops = Sides<std::vector<Loop>>;

// Of each timed run, which must have one.
Loops LoopsOf(const Sides<Process>& processes);

// The results are for all of a run's steps.
StepProfiles ProfileSteps(const Loops& loops, double Stretch::*figure);

}  // namespace fpprobe::analyzer
