// Finds each process's counterpart on the other side, and never guesses between several.
#pragma once

#include <vector>

#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

enum class Kinship : uint8_t {
  kPlain,
  kOtherArguments,  // Among several processes, it is the same program with other arguments.
  kNone,            // All that speaks for it is that the sides hold nothing else.
};

// It points into the lists that were matched.
struct ProcessMatching {
  struct Pair {
    Sides<const Process*> sides;
    Kinship kinship = Kinship::kPlain;
  };
  std::vector<Pair> pairs;
  Sides<std::vector<const Process*>> lone;
};

// `whole_sides` says that the sides hold nothing but these. If each then runs a single program, the
// user has said that those two are to be compared, whatever their names.
ProcessMatching MatchProcesses(const Sides<std::vector<Process>>& processes, bool whole_sides);

}  // namespace fpprobe::analyzer
