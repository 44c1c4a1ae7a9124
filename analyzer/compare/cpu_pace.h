// Works out how much of a change in the host's time is the CPU's doing. Code that computes slows
// down with the CPU, and code that sleeps or waits doesn't. Which of the two a program is shows in
// how its steps follow the CPU's pace within each run.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "analyzer/model/loop.h"

namespace fpprobe::analyzer {

class PaceModel {
 public:
  // Every stretch must have its pace. `host_ns` is the host's work in a step.
  PaceModel(std::span<const Loop* const> loops, double host_ns);

  // The loop as it would have gone at the average clock, with a core to itself.
  Loop Even(const Loop& loop) const;
  // How far off the difference between two such loops may be, in a step: one standard error.
  double ErrorNs(const Loop& a, const Loop& b) const;
  // How much of the pace the slopes must bridge: the gap between the clocks, and the worse
  // crowding.
  double Unevenness(const Loop& a, const Loop& b) const;

 private:
  using Vector = std::array<double, 2>;

  // The stretches in which no other thread had the core. None, if they are too few to go by.
  std::vector<bool> QuietStretches(const Loop& loop) const;
  // How far it is from the pace of Even, as far as the slopes must bridge that.
  Vector DistanceOf(const Loop& loop) const;

  double host_ns_;
  CpuPace even_;
  Vector slopes_ = {};  // For the clock and for crowding, as shares of `host_ns_`.
  std::array<Vector, 2> covariance_ = {};
};

}  // namespace fpprobe::analyzer
