// Measures the stretches of a program's loop as its events go by, and tells warm-up from the
// steady steps.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "analyzer/load/recording.h"
#include "analyzer/load/step_finder.h"
#include "analyzer/load/time_split.h"
#include "analyzer/model/loop.h"

namespace fpprobe::analyzer {

class LoopMeter {
 public:
  explicit LoopMeter(std::optional<StepPlan> plan);

  // Whether a launch that starts then is the first of a stretch, or the first after the last.
  bool IsDue(int64_t start_ns) const { return start_ns >= due_ns_; }
  // Once the gap before that launch is closed. `copied_bytes` is the total so far.
  void Read(TimeSplit& split, double copied_bytes);
  // A copy to or from the host, within the loop.
  void NoteCopy(const Event& copy);
  bool IsInLoop() const { return !readings_.empty() && due_ns_ != kNever; }
  // All the steps, over those that lie between the first reading and the last.
  double StepsOverMeasured() const;

  // After the split has finished. What the first steps idled beyond the rest becomes warm-up there.
  // `pace` is in order of time.
  std::optional<Loop> Finish(TimeSplit& split, std::span<const PaceSample> pace) const;

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  struct Reading {
    std::array<double, kPartCount> part_ns;
    double copied_bytes = 0;
    TimeSplit::IdleByRow idle;
  };

  // Copies that are alike.
  struct Copies {
    double count = 0;
    double total_ns = 0;
    std::array<double, 2> least_ns = {HUGE_VAL, HUGE_VAL};
  };

  double BestCopyShare() const;
  Stretch StretchAt(size_t index, std::span<const PaceSample> pace) const;

  std::optional<StepPlan> plan_;
  int64_t due_ns_ = kNever;
  std::vector<Reading> readings_;
  std::map<std::tuple<uint32_t, uint64_t, bool>, Copies> copies_;  // By route, size and memory.
};

}  // namespace fpprobe::analyzer
