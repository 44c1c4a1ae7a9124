// Sums up each kernel's launches, and finds the step in which they repeat.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/load/numbering.h"
#include "analyzer/load/probed_times.h"
#include "analyzer/load/recording.h"
#include "analyzer/load/step_finder.h"

namespace fpprobe::analyzer {

struct ShapeLaunches {
  std::vector<float> timed_ns;  // In order of time. Narrow, as there may be millions.
  double total_ns = 0;          // Of those, exactly.
  std::vector<ProbedLaunch> probed;
  size_t estimates_taken = 0;
  uint64_t untimed = 0;
  uint64_t untraced = 0;
  double untraced_ns = 0;
  Anchor* anchor = nullptr;

  void AddTimed(int64_t ns) {
    timed_ns.push_back(static_cast<float>(ns));
    total_ns += static_cast<double>(ns);
  }
};

class LaunchLedger {
 public:
  explicit LaunchLedger(const Recording& recording) : recording_(recording) {}

  // In order of time.
  void Add(const Event& launch) {
    const uint32_t number = config_numbers_.Add(launch.subject);
    if (number == configs_.size() || !configs_[number].is_plain || launch.time.duration_ns == 0)
        [[unlikely]] {
      return AddSlowPath(launch, number);
    }
    configs_[number].launches->AddTimed(launch.time.duration_ns);
    MarkAnchors(configs_[number], launch);
  }
  // All of the recording's.
  void AddAll();
  // Must come before any of the calls below. In count mode launches are only counted.
  void Close();

  // Indices into the recording's kernels, in order of first launch.
  const std::vector<size_t>& launched() const { return launched_; }
  bool Has(size_t kernel) const { return kernels_.contains(kernel); }
  // The recording's kernel, with the times of these launches.
  KernelRun& RunOf(size_t kernel) { return kernels_.at(kernel).run; }
  const std::optional<StepPlan>& steps() const { return steps_; }
  // The estimate for the next probed launch of that configuration, as the events are replayed.
  int64_t TakeEstimateNs(uint32_t config);

 private:
  struct KernelLaunches {
    KernelRun run;
    std::map<Shape, ShapeLaunches> shapes;
    Anchor* anchor = nullptr;
    std::vector<std::pair<ShapeLaunches*, size_t>> probed;  // Of all its shapes, in order.
    bool placed = false;
  };

  struct Config {
    ShapeLaunches* launches = nullptr;
    Anchor* kernel = nullptr;
    Anchor* graph = nullptr;  // For the launches of graphs that begin with it, if it is in one.
    bool is_plain = false;    // It is timed, and its kernel has its place in `launched_`.
  };

  void MarkAnchors(const Config& config, const Event& launch) {
    config.launches->anchor->Come(launches_, launch.time.start_ns);
    config.kernel->Come(launches_, launch.time.start_ns);
    // All the kernels of a graph share the id of the call that launched it.
    if (config.graph != nullptr && launch.correlation > last_graph_) {
      last_graph_ = launch.correlation;
      config.graph->Come(launches_, launch.time.start_ns);
    }
    ++launches_;
  }

  void BoundProbedTimes();
  void AddSlowPath(const Event& launch, uint32_t number);
  static void Summarise(KernelLaunches& kernel, bool timed);

  const Recording& recording_;
  std::map<size_t, KernelLaunches> kernels_;
  Numbering config_numbers_;
  std::vector<Config> configs_;
  std::vector<size_t> launched_;
  std::deque<Anchor> anchors_;
  uint64_t launches_ = 0;
  uint32_t last_graph_ = 0;
  std::optional<StepPlan> steps_;
};

}  // namespace fpprobe::analyzer
