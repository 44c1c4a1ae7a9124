// Gives a probed launch the time that its kernel would have taken.
#pragma once

#include <cstddef>
#include <span>

namespace fpprobe::analyzer {

struct ProbedLaunch {
  size_t timed_before = 0;  // How many timed launches of its shape came before it.
  double twin_ns = 0;
  bool is_sampling_twin = false;
  double least_ns = 0;  // What its instructions take at the GPU's peak rate; 0 if that is unknown.

  double ns = 0;
  // It did other work than its neighbours, so `ns` comes from the twin's time.
  bool unlike_neighbours = false;
  bool is_guess = false;  // No other launch shows how much slower the twin is.
};

// `launches` and `timed_ns` are those of one shape, in order. `typical_ns` stands in for the
// neighbours if there are none.
void EstimateProbed(std::span<ProbedLaunch> launches, std::span<const float> timed_ns,
                    double typical_ns);

}  // namespace fpprobe::analyzer
