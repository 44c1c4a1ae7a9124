// Sums up each kernel's launches, and gives the probed ones the time that they would have taken.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analyzer/load/numbering.h"
#include "analyzer/load/recording.h"

namespace fpprobe::analyzer {

struct ShapeLaunches {
  struct Probed {
    size_t timed_before = 0;
    double ns = 0;  // The twin's time, until the estimate replaces it.
  };
  std::vector<float> timed_ns;  // In order of time. Narrow, as there may be millions.
  double total_ns = 0;          // Of those, exactly.
  std::vector<Probed> probed;
  size_t estimates_taken = 0;
  uint64_t untimed = 0;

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
  // The estimate for the next probed launch of that configuration, as the events are replayed.
  int64_t TakeEstimateNs(uint32_t config);

 private:
  struct KernelLaunches {
    KernelRun run;
    std::map<Shape, ShapeLaunches> shapes;
    bool placed = false;
  };

  struct Config {
    ShapeLaunches* launches = nullptr;
    bool is_plain = false;  // It isn't probed, and its kernel has its place in `launched_`.
  };

  void AddSlowPath(const Event& launch, uint32_t number);
  static void Summarise(KernelLaunches& kernel, bool timed);

  const Recording& recording_;
  std::map<size_t, KernelLaunches> kernels_;
  Numbering config_numbers_;
  std::vector<Config> configs_;
  std::vector<size_t> launched_;
};

}  // namespace fpprobe::analyzer
