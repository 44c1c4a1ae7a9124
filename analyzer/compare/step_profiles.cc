#include "analyzer/compare/step_profiles.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "analyzer/compare/rank_intervals.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// Each is long enough to hold what is done every few steps, and to differ from the next by chance.
constexpr size_t kMostBins = 16;

using Profile = std::vector<double>;

// What the whole loop would take at the rate of each of `bins` equal parts of it.
Profile ProfileOf(const Loop& loop, size_t bins, double Stretch::*figure) {
  double steps = 0;
  for (const Stretch& stretch : loop.stretches) steps += stretch.steps;
  const double width = steps / static_cast<double>(bins);
  Profile profile(bins);
  double from = 0;
  for (const Stretch& stretch : loop.stretches) {
    const double to = from + stretch.steps;
    const double whole = stretch.*figure / stretch.steps * loop.steps;
    for (auto bin = static_cast<size_t>(from / width); bin < bins; ++bin) {
      const double start = static_cast<double>(bin) * width;
      if (start >= to) break;
      profile[bin] += whole * (std::min(to, start + width) - std::max(from, start)) / width;
    }
    from = to;
  }
  return profile;
}

Profile Less(Profile profile, const Profile& other) {
  std::ranges::transform(profile, other, profile.begin(), std::minus());
  return profile;
}

}  // namespace

Loops LoopsOf(const Sides<Process>& processes) {
  Loops loops;
  for (size_t side = 0; side < loops.size(); ++side) {
    for (const Run* run : processes[side].timed) loops[side].push_back(*run->loop);
  }
  return loops;
}

StepProfiles ProfileSteps(const Loops& loops, double Stretch::*figure) {
  size_t bins = kMostBins;
  for (const std::vector<Loop>& side : loops) {
    for (const Loop& loop : side) bins = std::min(bins, loop.stretches.size());
  }
  Sides<std::vector<Profile>> profiles;
  std::vector<std::vector<double>> by_bin(bins);
  for (size_t side = 0; side < profiles.size(); ++side) {
    for (const Loop& loop : loops[side]) {
      const Profile& profile = profiles[side].emplace_back(ProfileOf(loop, bins, figure));
      for (size_t bin = 0; bin < bins; ++bin) by_bin[bin].push_back(profile[bin]);
    }
  }
  Profile usual(bins);
  for (size_t bin = 0; bin < bins; ++bin) usual[bin] = Median(by_bin[bin]).value_or(0);
  const double usual_sum = std::reduce(usual.begin(), usual.end()) / static_cast<double>(bins);

  StepProfiles result;
  for (size_t side = 0; side < profiles.size(); ++side) {
    for (const Profile& profile : profiles[side]) {
      result.typical[side].push_back(usual_sum + Median(Less(profile, usual)).value_or(0));
    }
  }
  std::vector<double> scatters;
  for (size_t i = 0; i < std::min(profiles[0].size(), profiles[1].size()); ++i) {
    scatters.push_back(MedianInterval(Less(profiles[1][i], profiles[0][i])).HalfWidth());
  }
  result.scatter = Median(scatters).value_or(0);
  return result;
}

}  // namespace fpprobe::analyzer
