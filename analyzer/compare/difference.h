// Judges a change in time against its noise.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

// How far two runs of one build may differ. It stands in for the spread that one run can't show,
// and so shrinks as repeats are added.
struct NoiseFloor {
  double share = 0;  // Of the shorter time.
  double per_event_ns = 0;
  double fixed_ns = 0;
};

enum class Outcome : uint8_t {
  kSame,       // Within the floor.
  kUnsettled,  // The repeats or the launches scatter too widely to tell.
  kChanged,
};

struct Difference {
  Sides<double> ns = {};  // Medians of the repeats.
  double floor_ns = 0;
  double jitter_ns = 0;  // The part of the floor that comes from launch-to-launch changes.
  double spread_ns = 0;  // Half the width of a 95% interval; 0 without repeats.
  // The part of the change that is not to be held against a side, such as one outlying launch.
  double stray_ns = 0;
  size_t runs = 0;  // On the side with fewer.

  double delta_ns() const { return ns[1] - ns[0]; }
  double noise_ns() const { return floor_ns > spread_ns ? floor_ns : spread_ns; }
  Outcome Judge() const;
  // A large change that is within the floor only because the launches scatter widely.
  bool IsHiddenByJitter() const;
  // How many runs a side would settle a change of this size, or 0 if no number would.
  size_t RunsNeeded() const;
  void Add(const Difference& other);
  // Where `changed`, a part of this whole, accounts for its change, the floors of the other parts
  // must not hide it.
  void NarrowTo(const Difference& changed);
};

// By how many times this many runs a side lower a floor.
double FloorReduction(size_t runs);

// Each side needs at least one run. The floor's share is of `at_stake_ns`, if that is more than the
// shorter time.
Difference Measure(const Sides<std::vector<double>>& runs_ns, const NoiseFloor& floor,
                   double events, double at_stake_ns = 0);

}  // namespace fpprobe::analyzer
