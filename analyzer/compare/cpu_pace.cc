#include "analyzer/compare/cpu_pace.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// What is expected of each slope before the steps say more: its middle and its deviation.
constexpr std::array kExpectedSlopes = {0.7, 0.35};
constexpr std::array kSlopeDeviations = {0.35, 0.3};
// Neighbouring stretches are alike, and the pace is only sampled, so many say no more than a few.
constexpr double kIndependentStretches = 12;
// Nothing is known to better than this share of the host's work.
constexpr double kLeastScatter = 0.001;
constexpr int kFittingRounds = 8;
constexpr ptrdiff_t kStretchesOverQuietest = 20;
// A thread that shares the core slows the wide code by a third or more.
constexpr double kQuietCrowding = 0.05;

// A stretch, against the middle of its run.
struct Point {
  std::array<double, 2> pace;
  double idle = 0;
};

std::vector<Point> PointsOf(std::span<const Loop* const> loops, double host_ns) {
  std::vector<Point> points;
  for (const Loop* loop : loops) {
    std::array<std::vector<double>, 3> columns;
    for (const Stretch& stretch : loop->stretches) {
      columns[0].push_back(stretch.pace->clock);
      columns[1].push_back(stretch.pace->crowding);
      columns[2].push_back(stretch.idle_ns / stretch.steps / host_ns);
    }
    for (std::vector<double>& column : columns) {
      const double middle = Median(column).value_or(0);
      for (double& value : column) value -= middle;
    }
    for (size_t i = 0; i < columns[0].size(); ++i) {
      points.push_back({{columns[0][i], columns[1][i]}, columns[2][i]});
    }
  }
  return points;
}

CpuPace AveragePace(const Loop& loop) {
  CpuPace pace;
  const auto count = static_cast<double>(loop.stretches.size());
  for (const Stretch& stretch : loop.stretches) {
    pace.clock += stretch.pace->clock / count;
    pace.crowding += stretch.pace->crowding / count;
  }
  return pace;
}

}  // namespace

// Least squares that starts from the expected slopes, and gives wild stretches ever less weight.
PaceModel::PaceModel(std::span<const Loop* const> loops, double host_ns)
    : host_ns_(host_ns), slopes_(kExpectedSlopes) {
  std::vector<double> crowdings;
  for (const Loop* loop : loops) {
    even_.clock += AveragePace(*loop).clock / static_cast<double>(loops.size());
    for (const Stretch& stretch : loop->stretches) crowdings.push_back(stretch.pace->crowding);
  }
  const auto quietest = crowdings.begin() + std::ssize(crowdings) / kStretchesOverQuietest;
  std::ranges::nth_element(crowdings, quietest);
  even_.crowding = *quietest;

  const std::vector<Point> points = PointsOf(loops, host_ns);
  const double independence =
      std::min(1.0, kIndependentStretches * static_cast<double>(loops.size()) /
                        static_cast<double>(points.size()));
  std::vector<double> misses(points.size());
  for (int round = 0; round < kFittingRounds; ++round) {
    std::ranges::transform(points, misses.begin(), [&](const Point& point) {
      return std::abs(point.idle - slopes_[0] * point.pace[0] - slopes_[1] * point.pace[1]);
    });
    constexpr double kMedianMissSigmas = 0.674;
    const double scatter = std::max(Median(misses).value_or(0) / kMedianMissSigmas, kLeastScatter);
    std::array<Vector, 2> normal = {};
    Vector sums = {};
    for (size_t i = 0; i < sums.size(); ++i) {
      normal[i][i] = 1 / (kSlopeDeviations[i] * kSlopeDeviations[i]);
      sums[i] = normal[i][i] * kExpectedSlopes[i];
    }
    for (size_t k = 0; k < points.size(); ++k) {
      const double weight = independence / (scatter * scatter + misses[k] * misses[k]);
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] += weight * points[k].pace[i] * points[k].idle;
        for (size_t j = 0; j < sums.size(); ++j) {
          normal[i][j] += weight * points[k].pace[i] * points[k].pace[j];
        }
      }
    }
    const double determinant = normal[0][0] * normal[1][1] - normal[0][1] * normal[1][0];
    covariance_ = {Vector{normal[1][1] / determinant, -normal[0][1] / determinant},
                   Vector{-normal[1][0] / determinant, normal[0][0] / determinant}};
    // A slower CPU makes nothing faster, and nothing slower than itself.
    for (size_t i = 0; i < sums.size(); ++i) {
      slopes_[i] = std::clamp(covariance_[i][0] * sums[0] + covariance_[i][1] * sums[1], 0.0, 1.0);
    }
  }
}

std::vector<bool> PaceModel::QuietStretches(const Loop& loop) const {
  constexpr size_t kFewestQuiet = 6;
  const std::vector<Stretch>& stretches = loop.stretches;
  std::vector<bool> quiet(stretches.size(), true);
  for (size_t i = 0; i < stretches.size(); ++i) {
    if (stretches[i].pace->crowding <= even_.crowding + kQuietCrowding) continue;
    // The other thread came and went between two samples.
    quiet[i] = quiet[i - std::min<size_t>(i, 1)] = quiet[std::min(i + 1, quiet.size() - 1)] = false;
  }
  if (std::cmp_less(std::ranges::count(quiet, true), kFewestQuiet)) quiet.clear();
  return quiet;
}

Loop PaceModel::Even(const Loop& loop) const {
  const std::vector<bool> quiet = QuietStretches(loop);
  Loop even = loop;
  std::vector<double> quiet_steps_ns;
  for (size_t i = 0; i < even.stretches.size(); ++i) {
    Stretch& stretch = even.stretches[i];
    double share = slopes_[0] * (stretch.pace->clock - even_.clock);
    if (quiet.empty()) share += slopes_[1] * (stretch.pace->crowding - even_.crowding);
    stretch.idle_ns = std::max(0.0, stretch.idle_ns - share * host_ns_ * stretch.steps);
    if (!quiet.empty() && quiet[i]) quiet_steps_ns.push_back(stretch.idle_ns / stretch.steps);
  }
  // The run's own quiet stretches say best what the others would have taken. Sharing a core halves
  // a thread's speed at worst, so a longer pause stays the program's.
  const double quiet_ns = Median(quiet_steps_ns).value_or(0);
  for (size_t i = 0; i < quiet.size(); ++i) {
    Stretch& stretch = even.stretches[i];
    if (quiet[i]) continue;
    stretch.idle_ns -=
        std::clamp(stretch.idle_ns - quiet_ns * stretch.steps, 0.0, host_ns_ * stretch.steps);
  }
  return even;
}

PaceModel::Vector PaceModel::DistanceOf(const Loop& loop) const {
  const CpuPace pace = AveragePace(loop);
  return {pace.clock - even_.clock,
          QuietStretches(loop).empty() ? pace.crowding - even_.crowding : 0};
}

double PaceModel::Unevenness(const Loop& a, const Loop& b) const {
  const Vector from = DistanceOf(a);
  const Vector to = DistanceOf(b);
  return std::abs(to[0] - from[0]) + std::max({0.0, from[1], to[1]});
}

double PaceModel::ErrorNs(const Loop& a, const Loop& b) const {
  // A slope comes from how the pace varied within runs, which may be far less than between them.
  constexpr double kClockSlopeError = 0.25;
  // Code suffers from another thread by what that does, which the wide code can't tell.
  constexpr double kCrowdingError = 0.1;
  const Vector from = DistanceOf(a);
  const Vector to = DistanceOf(b);
  const Vector gap = {to[0] - from[0], to[1] - from[1]};
  double variance = 0;
  for (size_t i = 0; i < gap.size(); ++i) {
    for (size_t j = 0; j < gap.size(); ++j) variance += gap[i] * covariance_[i][j] * gap[j];
  }
  return host_ns_ * std::hypot(std::sqrt(std::max(0.0, variance)), kClockSlopeError * gap[0],
                               kCrowdingError * slopes_[1] * std::max(from[1], to[1]));
}

}  // namespace fpprobe::analyzer
