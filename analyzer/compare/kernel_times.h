// Compares a kernel's time launch for launch, and like shapes with like.
#pragma once

#include <optional>

#include "analyzer/compare/parts.h"
#include "analyzer/match/kernels.h"

namespace fpprobe::analyzer {

// What makes launches noisier than the GPU itself is.
struct Unsteadiness {
  double sampling_ns = 0;  // Three standard errors of the estimates for untraced launches.
  double jitter_ns = 0;    // Three standard errors of the total, from launch-to-launch changes.
  double faults_ns = 0;    // The host serves page faults, so their time is as unsteady as its own.
  double guess_ns = 0;     // How far off the times may be that were guessed from twins.
  double turn_ns = 0;      // How much of one long launch may be another process's turn on the GPU.
  double unseen_ns = 0;    // A change that the twins show, and the launches beside them don't.

  void Add(const Unsteadiness& other);
  Noise AsNoise() const;
};

struct KernelTimes {
  // Over as many launches as both sides made, so that a change in their number is no part of it.
  Difference difference;
  double launches = 0;
  Unsteadiness unsteadiness;
  bool rebuilt = false;  // It has other code or another shape.
  Sides<Shape> shapes;   // Those with the largest part in the change.
};

// Many short launches where the other side has a few long ones.
bool IsSameWorkInPieces(const LaunchTimes& a, const LaunchTimes& b);

// Absent unless both sides timed launches that can be taken to do the same work. With
// `counts_mean_nothing`, as in a run that was cut short or lasted a fixed time, all do.
std::optional<KernelTimes> CompareKernelTimes(const KernelMatch& match, bool counts_mean_nothing);

}  // namespace fpprobe::analyzer
