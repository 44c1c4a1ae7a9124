#include "analyzer/load/launch_times.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "analyzer/load/invalid_trace.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// A kernel's time drifts as its data does, so the nearest launches stand in for a probed one.
constexpr ptrdiff_t kNeighboursEachWay = 2;
// The median distance between two draws of a normal variable, in standard deviations.
constexpr double kMedianStepSigmas = 0.954;

struct Distribution {
  double median = 0;
  std::vector<float> ranked;
};

// There must be a value. `ranks` is 0, or how many values are wanted at evenly spaced ranks.
Distribution DistributionOf(ValueLists lists, size_t ranks = 0) {
  size_t count = 0;
  for (const std::span<const float> list : lists) count += list.size();
  ranks = std::min(ranks, count);
  std::vector<size_t> wanted(ranks);
  for (size_t i = 1; i < ranks; ++i) wanted[i] = i * (count - 1) / (ranks - 1);
  const auto middle = std::ranges::upper_bound(wanted, (count - 1) / 2) - wanted.begin();
  wanted.insert(wanted.begin() + middle, {(count - 1) / 2, count / 2});
  std::vector<float> values = ValuesAtRanks(lists, wanted);
  const double median = (static_cast<double>(values[middle]) + values[middle + 1]) / 2;
  values.erase(values.begin() + middle, values.begin() + middle + 2);
  return {median, std::move(values)};
}

// There must be a timed launch.
LaunchTimes SummariseShape(const ShapeLaunches& launches, double median_ns) {
  const std::vector<float>& durations = launches.timed_ns;
  LaunchTimes times{.timed_launches = static_cast<double>(durations.size()),
                    .total_ns = launches.total_ns,
                    .median_ns = median_ns};
  float longest = durations[0];
  float second = 0;
  std::vector<float> steps(durations.size() - 1);
  for (size_t i = 0; i < steps.size(); ++i) {
    const float duration = durations[i + 1];
    steps[i] = std::abs(duration - durations[i]);
    if (duration <= second) continue;
    second = std::min(duration, longest);
    longest = std::max(longest, duration);
  }
  if (durations.size() > 1) times.outlier_ns = longest - second;
  if (const std::span<const float> list = steps; list.size() > 2) {
    times.jitter_ns =
        DistributionOf({&list, 1}).median / kMedianStepSigmas * std::sqrt(times.timed_launches);
  }
  return times;
}

double NeighboursNs(const std::vector<float>& timed, size_t before) {
  const auto next = timed.begin() + static_cast<ptrdiff_t>(before);
  std::vector<float> near(next - std::min(kNeighboursEachWay, next - timed.begin()),
                          next + std::min(kNeighboursEachWay, timed.end() - next));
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
  if (launches.untimed == 0 && launches.probed.empty()) return;
  const double typical_ns = times.median_ns ? *times.median_ns : OtherShapesNs(shapes, shape);
  times.estimated_ns = static_cast<double>(launches.untimed) * typical_ns;
  for (auto& [timed_before, ns] : launches.probed) {
    // A twin is never faster than its kernel, which bounds the estimate.
    ns = std::round(std::min(
        launches.timed_ns.empty() ? typical_ns : NeighboursNs(launches.timed_ns, timed_before),
        ns));
    times.estimated_ns += ns;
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

[[gnu::flatten]] void LaunchLedger::AddAll() {
  recording_.events.Replay(EventLog::kLaunches, [this](const Event& launch) { Add(launch); });
}

[[gnu::noinline]] void LaunchLedger::AddSlowPath(const Event& launch, uint32_t number) {
  const RecordedConfig& config = recording_.configs[launch.subject];
  KernelLaunches& kernel = kernels_[config.kernel];
  if (number == configs_.size()) configs_.push_back({&kernel.shapes[config.shape]});
  ShapeLaunches& launches = *configs_[number].launches;
  if (launch.time.duration_ns == 0) {
    ++launches.untimed;
    return;
  }
  if (!std::exchange(kernel.placed, true)) launched_.push_back(config.kernel);
  if (config.probed) {
    launches.probed.push_back(
        {launches.timed_ns.size(), static_cast<double>(launch.time.duration_ns)});
  } else {
    configs_[number].is_plain = true;
    launches.AddTimed(launch.time.duration_ns);
  }
}

void LaunchLedger::Close() {
  for (auto& [index, kernel] : kernels_) {
    if (!kernel.placed) launched_.push_back(index);
    kernel.run = recording_.kernels[index];
    Summarise(kernel, recording_.run.timed);
  }
}

void LaunchLedger::Summarise(KernelLaunches& kernel, bool timed) {
  constexpr size_t kRankedLaunches = 41;
  std::vector<std::span<const float>> lists;
  for (const auto& [shape, launches] : kernel.shapes) {
    if (timed && !launches.timed_ns.empty()) lists.emplace_back(launches.timed_ns);
  }
  Distribution all = lists.empty() ? Distribution{} : DistributionOf(lists, kRankedLaunches);
  for (const auto& [shape, launches] : kernel.shapes) {
    LaunchTimes& times = kernel.run.shapes[shape];
    if (const std::span<const float> list = launches.timed_ns; timed && !list.empty()) {
      times = SummariseShape(launches,
                             lists.size() == 1 ? all.median : DistributionOf({&list, 1}).median);
    }
    times.launches =
        static_cast<double>(launches.timed_ns.size() + launches.probed.size() + launches.untimed);
  }
  for (auto& [shape, launches] : kernel.shapes) {
    if (timed) EstimateUntimed(shape, launches, kernel.run.shapes);
    kernel.run.times.Add(kernel.run.shapes[shape]);
    launches.timed_ns = std::vector<float>();
  }
  if (!lists.empty()) kernel.run.times.median_ns = all.median;
  kernel.run.ranked_ns = std::move(all.ranked);
}

int64_t LaunchLedger::TakeEstimateNs(uint32_t config) {
  const uint32_t number = config_numbers_.Find(config);
  Require(number != Numbering::kAbsent, kFileChanged);
  ShapeLaunches& launches = *configs_[number].launches;
  Require(launches.estimates_taken < launches.probed.size(), kFileChanged);
  return std::llround(launches.probed[launches.estimates_taken++].ns);
}

}  // namespace fpprobe::analyzer
