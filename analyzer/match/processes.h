// Groups a side's runs into processes, and finds each process's counterpart on the other side.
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

// Its label or else its command, and its rank.
std::string ProcessName(const Run& run);

std::vector<Process> GroupRuns(const Side& side, std::vector<std::string>& warnings);

// Processes without a counterpart are left out, with a warning.
std::vector<Sides<Process>> MatchProcesses(const Sides<std::vector<Process>>& processes,
                                           std::vector<std::string>& warnings);

}  // namespace fpprobe::analyzer
