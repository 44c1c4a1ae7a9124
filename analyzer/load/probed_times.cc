#include "analyzer/load/probed_times.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// A kernel's time drifts as its data does, so the nearest launches stand in for a probed one.
constexpr size_t kNeighboursEachWay = 2;

// How many times as long as its kernel a twin takes: usually, seldom, and never. The most that has
// been seen is 33. A twin's first launch also finds the instruction cache cold.
constexpr double kUsualSlowdown = 4.5;
constexpr double kHighSlowdown = 12;
constexpr double kMostSlowdown = 60;
constexpr double kColdTwinNs = 200e3;
// One twin's slowdown varies with the values that it meets, but by less than this.
constexpr double kMostSlowdownRatio = 3;

// A sampling twin takes a few percent longer than its kernel, and a moment to start. Beyond this,
// the launch did more work than its neighbours, and the twin's own time is the better estimate.
constexpr double kMostSamplingSlowdown = 1.25;
constexpr double kColdSamplingTwinNs = 3e3;

double NeighboursNs(std::span<const float> timed, size_t before) {
  const size_t first = before - std::min(kNeighboursEachWay, before);
  const size_t end = std::min(before + kNeighboursEachWay, timed.size());
  const std::span<const float> window = timed.subspan(first, end - first);
  std::vector<float> near(window.begin(), window.end());
  // The lower of two middle values, so that one slow launch is never counted twice.
  std::ranges::sort(near);
  return near[(near.size() - 1) / 2];
}

}  // namespace

void EstimateProbed(std::span<ProbedLaunch> launches, std::span<const float> timed_ns,
                    double typical_ns) {
  double least_slowdown = kMostSlowdown;
  for (ProbedLaunch& launch : launches) {
    const double near_ns =
        timed_ns.empty() ? typical_ns : NeighboursNs(timed_ns, launch.timed_before);
    // A twin is never faster than its kernel.
    launch.ns = std::round(std::min(near_ns, launch.twin_ns));
    if (launch.is_sampling_twin &&
        launch.twin_ns > kColdSamplingTwinNs + kMostSamplingSlowdown * launch.ns) {
      launch.ns = launch.twin_ns;
    }
    if (launch.ns > 0) least_slowdown = std::min(least_slowdown, launch.twin_ns / launch.ns);
  }
  const double limit =
      std::clamp(kMostSlowdownRatio * least_slowdown, kHighSlowdown, kMostSlowdown);
  std::vector<double> slowdowns;
  for (ProbedLaunch& launch : launches) {
    if (launch.is_sampling_twin) continue;
    // The peak rate is known only as well as the clock is.
    constexpr double kClearlyMore = 1.5;
    launch.unlike_neighbours =
        launch.twin_ns > kColdTwinNs + limit * launch.ns ||
        (launch.least_ns > kClearlyMore * launch.ns && launch.least_ns <= launch.twin_ns);
    if (!launch.unlike_neighbours && launch.ns > kColdTwinNs / kUsualSlowdown) {
      slowdowns.push_back(launch.twin_ns / launch.ns);
    }
  }
  const double slowdown = Median(slowdowns).value_or(kUsualSlowdown);
  for (ProbedLaunch& launch : launches) {
    if (!launch.unlike_neighbours) continue;
    launch.is_guess = slowdowns.empty();
    launch.ns =
        std::round(std::min(std::max(launch.twin_ns / slowdown, launch.least_ns), launch.twin_ns));
  }
}

}  // namespace fpprobe::analyzer
