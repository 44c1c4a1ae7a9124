// Which launches are replayed, with which variants, and how often each is timed. It calls no driver
// and reads no clock.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "inject/host/replay_plan.h"
#include "inject/replay/outcome.h"
#include "ptx/kernel.h"
#include "sass/analysis/occupancy.h"

namespace fpprobe::inject {

// The launches of one kernel.
class ReplaySchedule {
 public:
  // Without a plan they are 1, 2, 4, 8 and so on, so that the last is in the run's second half.
  explicit ReplaySchedule(std::optional<std::set<uint64_t>> planned)
      : planned_(std::move(planned)) {}
  static ReplaySchedule OfEveryLaunch();

  // Counts a launch, and gives its number if it is due.
  std::optional<uint64_t> Next();
  // The launch that was due came at a bad moment. The next takes its turn, a few times.
  void Postpone();

 private:
  std::optional<std::set<uint64_t>> planned_;
  bool takes_all_ = false;
  uint64_t launches_ = 0;
  int postponements_ = 0;
  bool overdue_ = false;
};

// Those worth trying, the most telling first. `demand` is the unedited kernel's.
std::vector<Edits> VariantsToTry(const ptx::Kernel& kernel, const PlannedKernel& plan,
                                 const sass::MultiprocessorLimits& limits,
                                 sass::BlockDemand demand);

// Whether they could change the kernel's floating-point results.
bool ChangeValues(const Edits& edits);

int TimedRunsOf(uint64_t duration_ns);

}  // namespace fpprobe::inject
