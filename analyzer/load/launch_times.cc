#include "analyzer/load/launch_times.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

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
        DistributionOf({&list, 1}).median / kMedianDistanceSigmas * std::sqrt(times.timed_launches);
  }
  return times;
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

// The estimates for untraced launches are means of timed ones, and as uncertain as those vary.
void AddUntraced(const ShapeLaunches& launches, LaunchTimes& times) {
  if (launches.untraced == 0) return;
  times.untraced_launches = static_cast<double>(launches.untraced);
  times.untraced_ns = launches.untraced_ns;
  times.total_ns += launches.untraced_ns;
  const std::vector<float>& timed_ns = launches.timed_ns;
  constexpr size_t kFewestSamples = 4;
  if (timed_ns.size() < kFewestSamples) {
    times.sampling_ns = launches.untraced_ns / kFewestSamples;
    return;
  }
  // From one launch to the next, since the estimates follow a drift. None rests on the first.
  double squares = 0;
  for (size_t i = 2; i < timed_ns.size(); ++i)
    squares += std::pow(timed_ns[i] - timed_ns[i - 1], 2);
  const auto steps = static_cast<double>(timed_ns.size() - 2);
  times.sampling_ns = times.untraced_launches * std::sqrt(squares / (2 * steps) / steps);
}

void EstimateUntimed(const Shape& shape, ShapeLaunches& launches,
                     std::map<Shape, LaunchTimes>& shapes) {
  LaunchTimes& times = shapes[shape];
  if (launches.untimed == 0 && launches.probed.empty()) return;
  const double typical_ns = times.median_ns ? *times.median_ns : OtherShapesNs(shapes, shape);
  times.estimated_ns = static_cast<double>(launches.untimed) * typical_ns;
  EstimateProbed(launches.probed, launches.timed_ns, typical_ns);
  for (const ProbedLaunch& launch : launches.probed) {
    times.estimated_ns += launch.ns;
    times.twin_ns += launch.twin_ns;
    if (launch.is_guess) times.guessed_ns += launch.ns;
  }
  times.total_ns += times.estimated_ns;
}

}  // namespace

void LaunchTimes::Add(const LaunchTimes& other) {
  launches += other.launches;
  timed_launches += other.timed_launches;
  total_ns += other.total_ns;
  estimated_ns += other.estimated_ns;
  guessed_ns += other.guessed_ns;
  twin_ns += other.twin_ns;
  untraced_launches += other.untraced_launches;
  untraced_ns += other.untraced_ns;
  sampling_ns = std::hypot(sampling_ns, other.sampling_ns);
  outside_launches += other.outside_launches;
  outside_ns += other.outside_ns;
  outlier_ns = std::max(outlier_ns, other.outlier_ns);
  jitter_ns = std::hypot(jitter_ns, other.jitter_ns);
}

[[gnu::flatten]] void LaunchLedger::AddAll() {
  recording_.events.Replay(EventLog::kLaunches, [this](const Event& launch) { Add(launch); });
}

[[gnu::noinline]] void LaunchLedger::AddSlowPath(const Event& launch, uint32_t number) {
  const RecordedConfig& config = recording_.configs[launch.subject];
  KernelLaunches& kernel = kernels_[config.kernel];
  if (number == configs_.size()) {
    ShapeLaunches& shape = kernel.shapes[config.shape];
    for (Anchor** anchor : {&kernel.anchor, &shape.anchor}) {
      if (*anchor == nullptr) *anchor = &anchors_.emplace_back();
    }
    configs_.push_back(
        {&shape, kernel.anchor, config.in_graph ? &anchors_.emplace_back() : nullptr});
  }
  ShapeLaunches& launches = *configs_[number].launches;
  if (launch.time.duration_ns == 0) {
    ++launches.untimed;
    return;
  }
  if (!std::exchange(kernel.placed, true)) launched_.push_back(config.kernel);
  MarkAnchors(configs_[number], launch);
  if (config.untraced) {
    ++launches.untraced;
    launches.untraced_ns += static_cast<double>(launch.time.duration_ns);
  } else if (config.probed) {
    kernel.probed.emplace_back(&launches, launches.probed.size());
    launches.probed.push_back({launches.timed_ns.size(),
                               static_cast<double>(launch.time.duration_ns), config.sampling_twin});
  } else {
    configs_[number].is_plain = true;
    launches.AddTimed(launch.time.duration_ns);
  }
}

// A launch has no id in common with its counts, so they are paired only where none is missing.
void LaunchLedger::BoundProbedTimes() {
  // Each of an SM's four schedulers issues one instruction a cycle.
  constexpr double kIssuesPerCycle = 4;
  constexpr double kKilohertzInGigahertz = 1e6;
  for (const auto& [index, kernel] : kernels_) {
    const auto counted = recording_.issues_by_probe.find(index);
    const Gpu& gpu = recording_.kernels[index].gpu;
    const double issues_per_ns =
        kIssuesPerCycle * gpu.sm_count * gpu.sm_clock_khz / kKilohertzInGigahertz;
    if (counted == recording_.issues_by_probe.end() || issues_per_ns == 0 ||
        counted->second.size() != kernel.probed.size()) {
      continue;
    }
    auto probe = counted->second.begin();
    for (const auto& [shape, place] : kernel.probed) {
      shape->probed[place].least_ns = (probe++)->second / issues_per_ns;
    }
  }
}

void LaunchLedger::Close() {
  if (recording_.run.timed) steps_ = FindSteps(anchors_);
  anchors_ = {};
  BoundProbedTimes();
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
    times.launches = static_cast<double>(launches.timed_ns.size() + launches.probed.size() +
                                         launches.untimed + launches.untraced);
  }
  for (auto& [shape, launches] : kernel.shapes) {
    if (timed) EstimateUntimed(shape, launches, kernel.run.shapes);
    AddUntraced(launches, kernel.run.shapes[shape]);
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
