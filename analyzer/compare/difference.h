// Judges a change in time against its noise, and says how large a change the noise could hide.
#pragma once

#include <algorithm>
#include <vector>

#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

// How far two runs of one build differ.
struct Noise {
  double floor_ns = 0;   // Hardly ever by more. A change must exceed it.
  double margin_ns = 0;  // Seldom by more. A change may be this much larger than it seems.

  // For noise that is roughly normal, with the floor at 3.5 standard deviations.
  static Noise UpTo(double floor_ns);
  void Add(const Noise& other);
};

struct Difference {
  Sides<double> ns = {};  // Medians of the repeats.
  Noise noise;
  // How far the change's 95% interval reaches below it and above it. Both are 0 without repeats.
  double below_ns = 0;
  double above_ns = 0;
  // The part of the change that is known to be no doing of the program's.
  double excused_ns = 0;
  // The part that came in bursts, as chance brings them too. It neither shows a change nor lets one
  // be ruled out.
  double bursts_ns = 0;
  // Where the change rests on counts, how much slower than that the times allow b to be.
  double uncounted_ns = 0;
  // What was taken out of the change, so that `ns` is for equal speeds of the CPU and the bus.
  double machine_ns = 0;
  size_t runs = 0;  // On the side with fewer.

  double delta_ns() const { return ns[1] - ns[0]; }
  double spread_ns() const { return (below_ns + above_ns) / 2; }
  // What a change in this direction must exceed.
  double noise_ns() const { return std::max(noise.floor_ns, delta_ns() > 0 ? below_ns : above_ns); }
  bool Changed() const;
  void Add(const Difference& other);
  // Where `changed`, a part of this whole, accounts for its change, the floors of the other parts
  // must not hide it.
  void NarrowTo(const Difference& changed);
};

// 0 for a side without runs.
Sides<double> Medians(const Sides<std::vector<double>>& runs);

// Each side needs at least one run. `single` is the noise with one run a side. Repeats lower it,
// and their own spread gradually takes its place.
Difference Measure(const Sides<std::vector<double>>& runs_ns, const Noise& single);

}  // namespace fpprobe::analyzer
