// Sums up a kernel's launches, and gives the probed ones the time that they would have taken.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/load/recording.h"

namespace fpprobe::analyzer {

// Absent if there are no values.
std::optional<double> Median(std::vector<double> values);

// Fills in `kernel.run.times` and `kernel.run.shapes`, and replaces each probed launch's duration
// with its estimate. Unless `timed`, launches are only counted.
void TimeLaunches(RecordedKernel& kernel, bool timed);

}  // namespace fpprobe::analyzer
