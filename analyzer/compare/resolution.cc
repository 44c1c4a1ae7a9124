#include "analyzer/compare/resolution.h"

#include <algorithm>
#include <cmath>

namespace fpprobe::analyzer {
namespace {

// A process that is preempted once, or finds one cache cold, loses about this much however short
// it is. Less than that, in its gaps and in what it does once, is beneath notice.
constexpr double kNegligibleInStepsNs = 1e6;
constexpr double kNegligibleInGapsNs = 5e6;
constexpr double kNegligibleOnceNs = 30e6;

bool IsIn(Scope scope, const PartKind& kind, const PartTimes& part) {
  if (!part.judged) return false;
  if (scope == Scope::kGpuWork) return kind.part == Part::kGpuWork;
  return scope == Scope::kWholeRun || part.steady;
}

bool HasSteadyTime(const Parts& parts) {
  return std::ranges::max(ReachOf(parts, Scope::kSteadyParts).ns) > 0;
}

double NegligibleNs(const Parts& parts, Scope scope) {
  if (scope == Scope::kGpuWork) return kGpuWorkAllowance.fixed_ns;
  if (scope == Scope::kSteadyParts) return parts.step ? kNegligibleInStepsNs : kNegligibleInGapsNs;
  return kNegligibleOnceNs;
}

}  // namespace

size_t Reach::RunsNeeded(double limit_ns) const {
  constexpr double kMostRuns = 100;
  // Fewer have no spread to speak of.
  constexpr double kFewestRuns = 3;
  const double size_ns = std::abs(delta_ns);
  // Noise falls with the root of the runs.
  double ratio = size_ns > 0 ? floor_ns / size_ns : HUGE_VAL;
  if (size_ns < limit_ns) {
    ratio = std::min(ratio, std::max(below_ns, above_ns) / (limit_ns - size_ns));
  }
  const auto now = static_cast<double>(runs);
  const double needed = std::max({std::ceil(now * ratio * ratio), now + 1, kFewestRuns});
  return needed <= kMostRuns ? static_cast<size_t>(needed) : 0;
}

Reach ReachOf(const Parts& parts, Scope scope) {
  Reach reach;
  double most_hidden_ns = 0;
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = parts[kind.part];
    if (!IsIn(scope, kind, part)) continue;
    const Difference& time = part.difference;
    reach.ns = {reach.ns[0] + time.ns[0], reach.ns[1] + time.ns[1]};
    reach.runs = time.runs;
    if (std::ranges::max(time.ns) == 0) continue;
    reach.floor_ns = std::hypot(reach.floor_ns, time.noise_ns());
    double hidden_ns = time.uncounted_ns;
    if (part.Changed()) {
      // A gain at the start doesn't make up for what the steps may hide, nor for the end.
      if (!part.set_apart || time.delta_ns() > 0) reach.delta_ns += time.delta_ns();
      reach.above_ns = std::hypot(reach.above_ns, time.uncounted_ns);
    } else {
      const double delta_ns = time.delta_ns() - time.excused_ns;
      reach.delta_ns += delta_ns;
      reach.below_ns = std::hypot(reach.below_ns, std::max(time.noise.margin_ns, time.below_ns));
      reach.above_ns = std::hypot(reach.above_ns, std::max(time.noise.margin_ns, time.above_ns));
      hidden_ns = std::abs(delta_ns) + std::max(time.noise.margin_ns, time.spread_ns());
    }
    if (hidden_ns > most_hidden_ns) {
      most_hidden_ns = hidden_ns;
      reach.noisiest = &kind;
    }
  }
  if (scope == Scope::kWholeRun) reach.ns = parts.wall_ns;
  return reach;
}

bool CouldHide(const Parts& parts, Scope scope, double share, bool losses_only) {
  const Reach reach = ReachOf(parts, scope);
  if (reach.noisiest == nullptr) return false;
  const double limit_ns = share * (losses_only ? reach.ns[0] : std::ranges::min(reach.ns));
  // Steps that changed by more than half the limit are nearer to it than to no change.
  if (!losses_only && scope == Scope::kSteadyParts &&
      std::abs(reach.delta_ns) > std::max(limit_ns / 2, NegligibleNs(parts, scope))) {
    return true;
  }
  const auto exceeds = [&](const Reach& of, Scope its_scope) {
    return of.noisiest != nullptr && (losses_only ? of.LargestLossNs() : of.LargestChangeNs()) >
                                         std::max(limit_ns, NegligibleNs(parts, its_scope));
  };
  return exceeds(reach, scope) || exceeds(ReachOf(parts, Scope::kGpuWork), Scope::kGpuWork);
}

std::optional<double> ResolutionOf(const Parts& parts) {
  const Scope scope = HasSteadyTime(parts) ? Scope::kSteadyParts : Scope::kWholeRun;
  const Reach reach = ReachOf(parts, scope);
  if (reach.ns[0] <= 0 || reach.floor_ns <= 0) return std::nullopt;
  const double floor_share = reach.floor_ns / reach.ns[0];
  const bool changed = std::ranges::any_of(PartKinds(), [&](const PartKind& kind) {
    return IsIn(scope, kind, parts[kind.part]) && parts[kind.part].Changed();
  });
  if (changed) return floor_share;
  // Short of the floor, a slowdown still shows as an inconclusive verdict once it is this large.
  const double unsettling_ns =
      std::max(kLargestUnseenShare * reach.ns[0], NegligibleNs(parts, scope));
  return std::max(reach.LargestLossNs(), std::min(reach.floor_ns, unsettling_ns)) / reach.ns[0];
}

}  // namespace fpprobe::analyzer
