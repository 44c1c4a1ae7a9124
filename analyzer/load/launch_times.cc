#include "analyzer/load/launch_times.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace fpprobe::analyzer {
namespace {

// A kernel's time drifts as its data does, so the nearest launches stand in for a probed one.
constexpr ptrdiff_t kNeighboursEachWay = 2;
// The median distance between two draws of a normal variable, in standard deviations.
constexpr double kMedianStepSigmas = 0.954;

std::vector<double> Durations(std::span<const Interval> launches) {
  std::vector<double> durations;
  durations.reserve(launches.size());
  for (const Interval& launch : launches) {
    durations.push_back(static_cast<double>(launch.duration_ns));
  }
  return durations;
}

// `launches` is in order of time, and not empty.
LaunchTimes Summarise(const std::vector<Interval>& launches) {
  std::vector<double> durations = Durations(launches);
  LaunchTimes times{.timed_launches = static_cast<double>(durations.size())};
  std::vector<double> steps;
  for (size_t i = 0; i < durations.size(); ++i) {
    times.total_ns += durations[i];
    if (i > 0) steps.push_back(std::abs(durations[i] - durations[i - 1]));
  }
  if (durations.size() > 1) {
    std::ranges::partial_sort(durations, durations.begin() + 2, std::greater());
    times.outlier_ns = durations[0] - durations[1];
  }
  if (steps.size() > 2) {
    times.jitter_ns =
        Median(std::move(steps)).value_or(0) / kMedianStepSigmas * std::sqrt(times.timed_launches);
  }
  times.median_ns = Median(std::move(durations));
  return times;
}

double NeighboursNs(const std::vector<Interval>& timed, const Interval& launch) {
  const auto next = std::ranges::lower_bound(timed, launch);
  std::vector<double> near = Durations({next - std::min(kNeighboursEachWay, next - timed.begin()),
                                        next + std::min(kNeighboursEachWay, timed.end() - next)});
  // The lower of two middle values, so that one slow launch is never counted twice.
  std::ranges::sort(near);
  return near[(near.size() - 1) / 2];
}

// For a shape without a timed launch: the timed shape nearest in size, scaled by threads.
double OtherShapesNs(const std::map<Shape, LaunchTimes>& shapes, const Shape& shape) {
  double estimate_ns = 0;
  double nearest = HUGE_VAL;
  for (const auto& [other, times] : shapes) {
    const double ratio = shape.Threads() / other.Threads();
    if (!times.median_ns || std::abs(std::log(ratio)) >= nearest) continue;
    nearest = std::abs(std::log(ratio));
    estimate_ns = *times.median_ns * ratio;
  }
  return estimate_ns;
}

void EstimateUntimed(const Shape& shape, ShapeLaunches& launches,
                     std::map<Shape, LaunchTimes>& shapes) {
  LaunchTimes& times = shapes[shape];
  const double typical_ns = times.median_ns ? *times.median_ns : OtherShapesNs(shapes, shape);
  times.estimated_ns = static_cast<double>(launches.untimed) * typical_ns;
  for (Interval& launch : launches.probed) {
    // A twin is never faster than its kernel, which bounds the estimate.
    const double estimate_ns =
        std::min(launches.timed.empty() ? typical_ns : NeighboursNs(launches.timed, launch),
                 static_cast<double>(launch.duration_ns));
    launch.duration_ns = std::llround(estimate_ns);
    times.estimated_ns += static_cast<double>(launch.duration_ns);
  }
  times.total_ns += times.estimated_ns;
}

}  // namespace

void LaunchTimes::Add(const LaunchTimes& other) {
  launches += other.launches;
  timed_launches += other.timed_launches;
  total_ns += other.total_ns;
  estimated_ns += other.estimated_ns;
  outlier_ns = std::max(outlier_ns, other.outlier_ns);
  jitter_ns = std::hypot(jitter_ns, other.jitter_ns);
}

std::optional<double> Median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

void TimeLaunches(RecordedKernel& kernel, bool timed) {
  std::vector<double> all_durations;
  for (auto& [shape, launches] : kernel.launches) {
    LaunchTimes& times = kernel.run.shapes[shape];
    if (timed && !launches.timed.empty()) {
      std::ranges::sort(launches.timed);
      times = Summarise(launches.timed);
      std::ranges::copy(Durations(launches.timed), std::back_inserter(all_durations));
    }
    times.launches =
        static_cast<double>(launches.timed.size() + launches.probed.size() + launches.untimed);
  }
  for (auto& [shape, launches] : kernel.launches) {
    if (timed) EstimateUntimed(shape, launches, kernel.run.shapes);
    kernel.run.times.Add(kernel.run.shapes[shape]);
  }
  kernel.run.times.median_ns = Median(std::move(all_durations));
}

}  // namespace fpprobe::analyzer
