#include "analyzer/load/launch_times.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// A kernel's time drifts as its data does, so the nearest launches stand in for a probed one.
constexpr ptrdiff_t kNeighboursEachWay = 2;
// The median distance between two draws of a normal variable, in standard deviations.
constexpr double kMedianStepSigmas = 0.954;

template <typename Number>
std::optional<double> MedianOf(std::vector<Number> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (static_cast<double>(*middle) + *std::max_element(values.begin(), middle)) / 2;
}

std::vector<float> AtEvenRanks(std::vector<float>& values) {
  constexpr size_t kRanks = 41;
  std::ranges::sort(values);
  if (values.size() <= kRanks) return values;
  std::vector<float> ranked(kRanks);
  for (size_t i = 0; i < kRanks; ++i) ranked[i] = values[i * (values.size() - 1) / (kRanks - 1)];
  return ranked;
}

// There must be a timed launch.
LaunchTimes SummariseShape(const ShapeLaunches& launches) {
  const std::vector<float>& durations = launches.timed_ns;
  LaunchTimes times{.timed_launches = static_cast<double>(durations.size()),
                    .total_ns = launches.total_ns,
                    .median_ns = MedianOf(durations)};
  float longest = 0;
  float second = 0;
  for (const float duration : durations) {
    second = std::max(second, std::min(duration, longest));
    longest = std::max(longest, duration);
  }
  if (durations.size() > 1) times.outlier_ns = longest - second;
  std::vector<float> steps(durations.size() - 1);
  for (size_t i = 0; i < steps.size(); ++i) steps[i] = std::abs(durations[i + 1] - durations[i]);
  if (steps.size() > 2) {
    times.jitter_ns = MedianOf(std::move(steps)).value_or(0) / kMedianStepSigmas *
                      std::sqrt(times.timed_launches);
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

std::optional<double> Median(std::vector<double> values) { return MedianOf(std::move(values)); }

LaunchLedger::LaunchLedger(const Recording& recording, const EventLog& events) {
  events.Replay([&](const Event& event) {
    if (event.kind != Event::Kind::kLaunch || event.foreign) return;
    const RecordedConfig& config = recording.configs[event.subject];
    KernelLaunches& kernel = kernels_[config.kernel];
    ShapeLaunches*& launches = by_config_[event.subject];
    if (launches == nullptr) launches = &kernel.shapes[config.shape];
    const auto ns = static_cast<double>(event.time.duration_ns);
    if (ns == 0) {
      ++launches->untimed;
      return;
    }
    if (!std::exchange(kernel.placed, true)) launched_.push_back(config.kernel);
    if (config.probed) {
      launches->probed.push_back({launches->timed_ns.size(), ns});
    } else {
      launches->timed_ns.push_back(static_cast<float>(ns));
      launches->total_ns += ns;
    }
  });
  for (auto& [index, kernel] : kernels_) {
    if (!kernel.placed) launched_.push_back(index);
    kernel.run = recording.kernels[index];
    Summarise(kernel, recording.run.timed);
  }
}

void LaunchLedger::Summarise(KernelLaunches& kernel, bool timed) {
  for (const auto& [shape, launches] : kernel.shapes) {
    LaunchTimes& times = kernel.run.shapes[shape];
    if (timed && !launches.timed_ns.empty()) times = SummariseShape(launches);
    times.launches =
        static_cast<double>(launches.timed_ns.size() + launches.probed.size() + launches.untimed);
  }
  std::vector<float> all_ns;
  for (auto& [shape, launches] : kernel.shapes) {
    if (timed) EstimateUntimed(shape, launches, kernel.run.shapes);
    kernel.run.times.Add(kernel.run.shapes[shape]);
    const std::vector<float> timed_ns = std::exchange(launches.timed_ns, {});
    if (timed) all_ns.insert(all_ns.end(), timed_ns.begin(), timed_ns.end());
  }
  kernel.run.ranked_ns = AtEvenRanks(all_ns);
  kernel.run.times.median_ns = MedianOf(std::move(all_ns));
}

int64_t LaunchLedger::TakeEstimateNs(uint32_t config) {
  ShapeLaunches& launches = *by_config_.at(config);
  return std::llround(launches.probed.at(launches.estimates_taken++).ns);
}

}  // namespace fpprobe::analyzer
