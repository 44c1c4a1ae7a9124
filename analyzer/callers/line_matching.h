// Pairs the lines of a function in two builds, between which lines were added and removed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

// An operator that a line calls, or else a kernel that it launches.
using Deed = std::pair<std::string_view, std::optional<size_t>>;
using LineDeeds = std::map<uint32_t, std::set<Deed>>;

// For lines of b, their lines in a. Pairs keep their order, and do as much alike as they can. Where
// each side has one line between two pairs, that line was edited.
std::map<uint32_t, uint32_t> MatchLines(const Sides<LineDeeds>& deeds);

}  // namespace fpprobe::analyzer
