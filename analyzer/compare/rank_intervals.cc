#include "analyzer/compare/rank_intervals.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// `deviation` is that of the test's statistic, which is near enough to normal.
Bounds MiddleRanks(std::vector<double> values, double deviation) {
  constexpr double kSigmas = 1.96;
  constexpr double kContinuity = 0.5;
  std::ranges::sort(values);
  const auto dropped = static_cast<size_t>(
      std::max(0.0, static_cast<double>(values.size()) / 2 - kSigmas * deviation - kContinuity));
  return {values[dropped], values[values.size() - 1 - dropped]};
}

// At evenly spaced ranks, since every value of one side is set against every value of the other.
std::vector<double> AtMostAHundred(std::span<const double> values) {
  constexpr size_t kMost = 100;
  std::vector<double> sorted(values.begin(), values.end());
  if (sorted.size() <= kMost) return sorted;
  std::ranges::sort(sorted);
  std::vector<double> kept(kMost);
  for (size_t i = 0; i < kMost; ++i) kept[i] = sorted[i * (sorted.size() - 1) / (kMost - 1)];
  return kept;
}

}  // namespace

Bounds MedianInterval(std::vector<double> values) {
  const double deviation = std::sqrt(static_cast<double>(values.size())) / 2;
  return MiddleRanks(std::move(values), deviation);
}

Bounds ShiftInterval(std::span<const double> a, std::span<const double> b) {
  const std::vector<double> from = AtMostAHundred(a);
  const std::vector<double> to = AtMostAHundred(b);
  std::vector<double> shifts;
  for (const double x : from) {
    for (const double y : to) shifts.push_back(y - x);
  }
  const auto variance = static_cast<double>(shifts.size() * (from.size() + to.size() + 1)) / 12;
  return MiddleRanks(std::move(shifts), std::sqrt(variance));
}

}  // namespace fpprobe::analyzer
