// When `fpprobe compare` has run often enough. Each look at the times is one more chance for noise
// to pass for an answer, so it looks seldom, and the analyzer is told how often.
#pragma once

#include <vector>

#include "analyzer/report/result.h"

namespace fpprobe::launcher {

// After how many runs a side to look: 3, 5, 7, 10, 14 and so on, and at the most that are allowed.
std::vector<int> LooksUpTo(int most_runs);

// Whether more runs would change no verdict and no gate.
bool IsSettled(const analyzer::Result& result);

}  // namespace fpprobe::launcher
