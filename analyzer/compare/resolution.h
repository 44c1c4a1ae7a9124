// Says how large a slowdown the noise of a comparison could be hiding.
#pragma once

#include <cstddef>
#include <optional>

#include "analyzer/compare/parts.h"

namespace fpprobe::analyzer {

// Two sides are the same only if a change of this much is ruled out.
inline constexpr double kLargestUnseenShare = 0.1;

// Each is held to a limit of its own, so that a long start-up can't dilute the steps.
enum class Scope : uint8_t {
  kGpuWork,
  kSteadyParts,
  kWholeRun,
};

// What the parts in a scope add up to.
struct Reach {
  Sides<double> ns = {};  // What a change in it is a share of.
  double delta_ns = 0;
  double floor_ns = 0;
  // By how much less and more the true change may be. A part that changed is taken as measured.
  double below_ns = 0;
  double above_ns = 0;
  size_t runs = 0;
  // The part that could hide most. Null if none could hide anything.
  const PartKind* noisiest = nullptr;

  double LargestLossNs() const { return delta_ns + above_ns; }
  double LargestChangeNs() const { return std::max(LargestLossNs(), below_ns - delta_ns); }
  // How many runs a side would show its change or bring it under the limit; 0 if too many.
  size_t RunsNeeded(double limit_ns) const;
};

Reach ReachOf(const Parts& parts, Scope scope);

// Whether the noise in a scope could hide a change of `share`, or with `losses_only` a slowdown.
// Gaps and start-up times that are too short to matter can't.
bool CouldHide(const Parts& parts, Scope scope, double share, bool losses_only);

// The smallest slowdown of the steady parts, as a share of a's, that would not have passed for
// none.
std::optional<double> ResolutionOf(const Parts& parts);

}  // namespace fpprobe::analyzer
