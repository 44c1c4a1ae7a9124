// Groups a side's runs into processes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/load/side.h"

namespace fpprobe::analyzer {

// One value for side a and one for side b.
template <typename T>
using Sides = std::array<T, 2>;
inline constexpr Sides<const char*> kSideNames = {"a", "b"};

// The runs of one command. They point into a Side.
struct Process {
  std::string name;
  std::vector<const Run*> timed;    // Repeats.
  std::vector<const Run*> counted;  // From count mode.
  const Run* cold = nullptr;        // A first run that was set apart from the repeats.
  std::string job;                  // What its ranks have in common. Empty if it is no rank.

  const Run& first() const { return timed.empty() ? *counted.front() : *timed.front(); }
};

// Its label or else its short command, and its rank.
std::string ProcessName(const Run& run);
// " (rank 3)", or nothing.
std::string RankSuffix(const Run& run);

// These two are for matching, and not to be shown.
std::string CommandFrom(const Run& run, size_t first_word);
std::string WholeTestName(const Run& run);

std::vector<Process> GroupRuns(const Side& side, std::vector<std::string>& warnings);

}  // namespace fpprobe::analyzer
