// Finds the lines and the module that launched some work, or that added to it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "analyzer/callers/caller.h"
#include "analyzer/callers/caller_tree.h"
#include "analyzer/callers/path_finder.h"
#include "analyzer/compare/kernel_entry.h"

namespace fpprobe::analyzer {

// Appends a cell for each site of the kernel on each side, and one for the launches of no site.
// Their times add up to `ns`.
void AddCellsOf(const KernelEntry& kernel, size_t index, const Sides<double>& ns, PathFinder& paths,
                std::vector<CallerCell>& cells);

enum class Weight : uint8_t {
  kTime,
  kLaunchCalls,  // Launches outside graphs.
};

// Some cells of a tree, in which `side` is to be blamed for what it has more than the other.
struct Suspects {
  const CallerTree& tree;
  std::span<const size_t> cells;
  size_t side = 0;
  Weight weight = Weight::kTime;

  // Below 0 for a cell of the other side.
  double GrowthIn(const CallerCell& cell) const;
  double Growth() const;
};

// Up to three lines that added most, largest first, and then the module and the user's line. If
// most of the work's callers are unknown there are none, unless the rest grew too, all in one line.
std::vector<Caller> Blame(const Suspects& suspects);

// The innermost of the user's own functions, short of a model's, that holds nearly all of the work,
// and its line that leads to most of it. For a change to the whole step, in which no one line is at
// fault.
std::vector<Caller> BlameUsersFunction(const Suspects& suspects);

struct OperatorTime {
  std::string_view operation;
  Sides<double> ns = {};
};

// Those that grew, most first.
std::vector<OperatorTime> GrownOperators(const Suspects& suspects);

}  // namespace fpprobe::analyzer
