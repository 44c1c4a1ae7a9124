#include "analyzer/compare/difference.h"

#include <cmath>
#include <numbers>

#include "analyzer/compare/rank_intervals.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kFloorSigmas = 3.5;
constexpr double kMarginSigmas = 1.5;
// What is expected of the noise weighs as much as this many repeats do.
constexpr double kExpectationWeight = 2;
// Some differences between two sessions, such as a GPU's temperature, don't average out.
constexpr double kMostReduction = 6;

// The standard deviation of one run, from the distances between the runs of each side.
double RunDeviationNs(const Sides<std::vector<double>>& runs_ns) {
  constexpr size_t kMostRunsApart = 16;
  std::vector<double> distances;
  for (const std::vector<double>& runs : runs_ns) {
    for (size_t i = 0; i < runs.size(); ++i) {
      for (size_t j = i + 1; j < std::min(runs.size(), i + kMostRunsApart); ++j) {
        distances.push_back(std::abs(runs[i] - runs[j]));
      }
    }
  }
  return Median(distances).value_or(0) / kMedianDistanceSigmas;
}

}  // namespace

Noise Noise::UpTo(double floor_ns) { return {floor_ns, floor_ns * kMarginSigmas / kFloorSigmas}; }

void Noise::Add(const Noise& other) {
  floor_ns += other.floor_ns;
  margin_ns += other.margin_ns;
}

bool Difference::Changed() const {
  const double sure_ns = delta_ns() - excused_ns - bursts_ns;
  return sure_ns * delta_ns() > 0 && std::min(std::abs(delta_ns()), std::abs(sure_ns)) > noise_ns();
}

void Difference::Add(const Difference& other) {
  ns = {ns[0] + other.ns[0], ns[1] + other.ns[1]};
  noise.Add(other.noise);
  below_ns = std::hypot(below_ns, other.below_ns);
  above_ns = std::hypot(above_ns, other.above_ns);
  excused_ns += other.excused_ns;
  bursts_ns += other.bursts_ns;
  uncounted_ns += other.uncounted_ns;
  machine_ns += other.machine_ns;
  runs = runs == 0 ? other.runs : std::min(runs, other.runs);
}

void Difference::NarrowTo(const Difference& changed) {
  constexpr double kLeastShareOfWhole = 0.005;
  if (!changed.Changed() ||
      std::abs(delta_ns() - changed.delta_ns()) >= std::abs(changed.delta_ns()) / 2) {
    return;
  }
  noise.floor_ns = std::min(
      noise.floor_ns, std::max(changed.noise.floor_ns, kLeastShareOfWhole * std::ranges::min(ns)));
}

Sides<double> Medians(const Sides<std::vector<double>>& runs) {
  return {Median(runs[0]).value_or(0), Median(runs[1]).value_or(0)};
}

Difference Measure(const Sides<std::vector<double>>& runs_ns, const Noise& single) {
  const auto& [a, b] = runs_ns;
  Difference difference{
      .ns = Medians(runs_ns), .noise = single, .runs = std::min(a.size(), b.size())};
  const auto repeats = static_cast<double>(a.size() + b.size() - 2);
  if (repeats == 0) return difference;

  const Bounds shift = ShiftInterval(a, b);
  difference.below_ns = std::max(0.0, difference.delta_ns() - shift.low);
  difference.above_ns = std::max(0.0, shift.high - difference.delta_ns());
  const double deviation_ns = std::numbers::sqrt2 * RunDeviationNs(runs_ns);
  const double averaging =
      std::sqrt((1 / static_cast<double>(a.size()) + 1 / static_cast<double>(b.size())) / 2);
  const auto blend = [&](double expected_ns, double sigmas) {
    const double measured_ns = sigmas * deviation_ns;
    const double variance =
        (kExpectationWeight * expected_ns * expected_ns + repeats * measured_ns * measured_ns) /
        (kExpectationWeight + repeats);
    return std::max(averaging * std::sqrt(variance), expected_ns / kMostReduction);
  };
  difference.noise = {blend(single.floor_ns, kFloorSigmas), blend(single.margin_ns, kMarginSigmas)};
  return difference;
}

}  // namespace fpprobe::analyzer
