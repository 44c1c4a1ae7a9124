#include "analyzer/compare/kernel_times.h"

#include <algorithm>
#include <cmath>

namespace fpprobe::analyzer {
namespace {

constexpr double kJitterSigmas = 3;

// Launches of one side that are set against launches of the other.
struct LaunchGroup {
  LaunchTimes times;
  Shape shape;  // The one that took longest.
  double shape_ns = -1;

  void Add(const Shape& more_shape, const LaunchTimes& more) {
    times.Add(more);
    if (more.total_ns <= shape_ns) return;
    shape = more_shape;
    shape_ns = more.total_ns;
  }
};

// Launches that differ in both number and shape divide the work up differently.
bool IsCutDifferently(const Sides<LaunchGroup>& group) {
  constexpr double kAboutAsMany = 1.1;
  const auto [fewer, more] = std::minmax(group[0].times.launches, group[1].times.launches);
  return more > kAboutAsMany * fewer;
}

// So do many short launches where the other side has a few long ones.
bool IsSameWorkInPieces(const Sides<const KernelRun*>& runs) {
  constexpr double kClearly = 1.5;
  const size_t many = runs[1]->times.launches > runs[0]->times.launches ? 1 : 0;
  const LaunchTimes& pieces = runs[many]->times;
  const LaunchTimes& whole = runs[1 - many]->times;
  return pieces.launches >= kClearly * whole.launches &&
         whole.total_ns / whole.launches > kClearly * pieces.total_ns / pieces.launches;
}

// A group for each shape that both sides used, and a last one for all other shapes.
std::vector<Sides<LaunchGroup>> GroupByShape(const Sides<const KernelRun*>& runs,
                                             bool counts_mean_nothing) {
  std::map<Shape, Sides<LaunchGroup>> shared;
  Sides<LaunchGroup> others;
  for (size_t side = 0; side < runs.size(); ++side) {
    for (const auto& [shape, times] : runs[side]->shapes) {
      (runs[1 - side]->shapes.contains(shape) ? shared[shape] : others)[side].Add(shape, times);
    }
  }
  std::vector<Sides<LaunchGroup>> groups;
  if (counts_mean_nothing || !IsCutDifferently(others)) groups.push_back(others);
  for (const auto& [shape, group] : shared) groups.push_back(group);
  std::erase_if(groups, [](const Sides<LaunchGroup>& group) {
    return group[0].times.launches == 0 || group[1].times.launches == 0;
  });
  return groups;
}

// A long launch that the other side has too is the program's doing, not an accident.
double StrayNs(double a_outlier_ns, double b_outlier_ns) {
  constexpr double kAlike = 0.2;
  const auto [low, high] = std::minmax(a_outlier_ns, b_outlier_ns);
  return low < kAlike * high ? b_outlier_ns - a_outlier_ns : 0;
}

}  // namespace

std::optional<KernelTimes> CompareKernelTimes(const KernelMatch& match, bool counts_mean_nothing) {
  const auto& [a, b] = match.sides;
  if (!a || !b || a->launch_ns.empty() || b->launch_ns.empty()) return std::nullopt;
  if (!counts_mean_nothing && IsSameWorkInPieces({&a->run, &b->run})) return std::nullopt;
  KernelTimes result;
  Sides<double> total_ns = {};
  double stray_ns = 0;
  double jitter_ns = 0;
  double largest_ns = -1;
  for (const auto& [in_a, in_b] : GroupByShape({&a->run, &b->run}, counts_mean_nothing)) {
    const double launches = std::min(in_a.times.launches, in_b.times.launches);
    const Sides<double> share = {launches / in_a.times.launches, launches / in_b.times.launches};
    const Sides<double> ns = {in_a.times.total_ns * share[0], in_b.times.total_ns * share[1]};
    total_ns = {total_ns[0] + ns[0], total_ns[1] + ns[1]};
    result.launches += launches;
    stray_ns += StrayNs(in_a.times.outlier_ns * share[0], in_b.times.outlier_ns * share[1]);
    jitter_ns = std::hypot(jitter_ns, kJitterSigmas * std::hypot(in_a.times.jitter_ns * share[0],
                                                                 in_b.times.jitter_ns * share[1]));
    if (std::abs(ns[1] - ns[0]) > largest_ns) {
      largest_ns = std::abs(ns[1] - ns[0]);
      result.shapes = {in_a.shape, in_b.shape};
    }
  }
  if (total_ns[0] <= 0 || total_ns[1] <= 0) return std::nullopt;

  Sides<std::vector<double>> runs_ns;
  for (size_t side = 0; side < runs_ns.size(); ++side) {
    const LaunchTimes& typical = match.sides[side]->run.times;
    for (const double launch_ns : match.sides[side]->launch_ns) {
      runs_ns[side].push_back(total_ns[side] * (launch_ns / (typical.total_ns / typical.launches)));
    }
  }
  result.difference = Measure(runs_ns, kGpuWorkFloor, result.launches);
  result.difference.jitter_ns = jitter_ns / FloorReduction(result.difference.runs);
  // The host serves page faults, so their time is as unsteady as its own.
  constexpr double kFaultVariation = 0.5;
  result.unsteady_ns = result.difference.jitter_ns +
                       kFaultVariation * std::min(a->run.migrating_ns, b->run.migrating_ns);
  result.difference.floor_ns += result.unsteady_ns;
  // A first launch that faults its pages in is no accident.
  const double migrating_ns = b->run.migrating_ns - a->run.migrating_ns;
  if (stray_ns != 0 && migrating_ns / stray_ns < 0.5) result.difference.stray_ns = stray_ns;
  result.rebuilt =
      a->run.kernel->code_hash != b->run.kernel->code_hash || result.shapes[0] != result.shapes[1];
  return result;
}

}  // namespace fpprobe::analyzer
