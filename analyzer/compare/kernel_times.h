// Compares a kernel's time launch for launch, and like shapes with like.
#pragma once

#include <optional>

#include "analyzer/compare/difference.h"
#include "analyzer/match/kernels.h"

namespace fpprobe::analyzer {

inline constexpr NoiseFloor kGpuWorkFloor{.share = 0.03, .per_event_ns = 300, .fixed_ns = 3000};

struct KernelTimes {
  // Over as many launches as both sides made, so that a change in their number is no part of it.
  Difference difference;
  double launches = 0;
  // The part of the floor that comes from jitter and from page faults.
  double unsteady_ns = 0;
  bool rebuilt = false;  // It has other code or another shape.
  Sides<Shape> shapes;   // Those with the largest part in the change.
};

// Absent unless both sides timed launches that can be taken to do the same work. With
// `counts_mean_nothing`, as in a run that was cut short or lasted a fixed time, all do.
std::optional<KernelTimes> CompareKernelTimes(const KernelMatch& match, bool counts_mean_nothing);

}  // namespace fpprobe::analyzer
