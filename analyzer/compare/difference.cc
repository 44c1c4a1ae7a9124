#include "analyzer/compare/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// Some differences between two sessions, such as a GPU's temperature, don't average out.
constexpr double kMostFloorReduction = 3;

// Medians that agree by luck, amid repeats that scatter this widely, don't show that nothing
// changed.
constexpr double kWidestSameFloors = 8;
constexpr size_t kRunsToTrustSpread = 3;

// Likewise, jitter excuses a change of no more than this share. Launches that take turns on a GPU
// with another program can scatter by more than their whole time.
constexpr double kMostExcusedShare = 0.1;

// Two-sided 95% points of Student's t distribution.
double StudentT(size_t degrees_of_freedom) {
  static constexpr std::array kPoints = {12.71, 4.30, 3.18, 2.78, 2.57,
                                         2.45,  2.36, 2.31, 2.26, 2.23};
  if (degrees_of_freedom <= kPoints.size()) return kPoints[degrees_of_freedom - 1];
  // Within 0.02 from there on.
  return 1.96 + 2.6 / static_cast<double>(degrees_of_freedom);
}

double SquaredDeviations(const std::vector<double>& values) {
  const double mean = std::reduce(values.begin(), values.end()) / std::ssize(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum;
}

// The size of the change, less what is stray.
double SteadySizeNs(const Difference& difference) {
  const double delta_ns = difference.delta_ns();
  const double steady_ns = delta_ns - difference.stray_ns;
  return steady_ns * delta_ns <= 0 ? 0 : std::min(std::abs(delta_ns), std::abs(steady_ns));
}

}  // namespace

double FloorReduction(size_t runs) { return std::min(std::sqrt(runs), kMostFloorReduction); }

bool Difference::IsHiddenByJitter() const {
  const double size_ns = SteadySizeNs(*this);
  return size_ns <= floor_ns &&
         size_ns > floor_ns - jitter_ns + kMostExcusedShare * std::ranges::min(ns);
}

Outcome Difference::Judge() const {
  if (IsHiddenByJitter()) return Outcome::kUnsettled;
  const double size_ns = SteadySizeNs(*this);
  if (size_ns <= floor_ns) {
    return runs >= kRunsToTrustSpread && spread_ns > kWidestSameFloors * floor_ns
               ? Outcome::kUnsettled
               : Outcome::kSame;
  }
  return size_ns > spread_ns ? Outcome::kChanged : Outcome::kUnsettled;
}

size_t Difference::RunsNeeded() const {
  if (IsHiddenByJitter()) {
    const double reduction = FloorReduction(runs) * floor_ns / SteadySizeNs(*this);
    return reduction < kMostFloorReduction ? static_cast<size_t>(reduction * reduction) + 1 : 0;
  }
  constexpr size_t kMostRuns = 1000;
  const auto interval = [](size_t n) { return StudentT(2 * n - 2) / std::sqrt(n); };
  const size_t now = std::max<size_t>(runs, 2);
  const double goal_ns =
      std::abs(delta_ns()) > floor_ns ? std::abs(delta_ns()) : kWidestSameFloors * floor_ns;
  size_t needed = now + 1;
  while (needed < kMostRuns && spread_ns * interval(needed) / interval(now) >= goal_ns) {
    ++needed;
  }
  return needed;
}

void Difference::Add(const Difference& other) {
  ns = {ns[0] + other.ns[0], ns[1] + other.ns[1]};
  floor_ns += other.floor_ns;
  jitter_ns += other.jitter_ns;
  spread_ns = std::hypot(spread_ns, other.spread_ns);
  stray_ns += other.stray_ns;
  runs = runs == 0 ? other.runs : std::min(runs, other.runs);
}

void Difference::NarrowTo(const Difference& changed) {
  constexpr double kLeastShareOfWhole = 0.005;
  if (changed.Judge() != Outcome::kChanged ||
      std::abs(delta_ns() - changed.delta_ns()) >= std::abs(changed.delta_ns()) / 2) {
    return;
  }
  const double narrow_ns = std::max(changed.floor_ns, kLeastShareOfWhole * std::ranges::min(ns));
  if (narrow_ns >= floor_ns) return;
  floor_ns = narrow_ns;
  jitter_ns = changed.jitter_ns;
}

Difference Measure(const Sides<std::vector<double>>& runs_ns, const NoiseFloor& floor,
                   double events, double at_stake_ns) {
  const auto& [a, b] = runs_ns;
  Difference difference{.ns = {Median(a).value_or(0), Median(b).value_or(0)},
                        .runs = std::min(a.size(), b.size())};
  difference.floor_ns = (floor.share * std::max(std::ranges::min(difference.ns), at_stake_ns) +
                         floor.per_event_ns * events + floor.fixed_ns) /
                        FloorReduction(difference.runs);
  const size_t freedom = a.size() + b.size() - 2;
  if (freedom > 0) {
    const double variance = (SquaredDeviations(a) + SquaredDeviations(b)) / freedom;
    difference.spread_ns = StudentT(freedom) * std::sqrt(variance / a.size() + variance / b.size());
  }
  return difference;
}

}  // namespace fpprobe::analyzer
