#include "analyzer/compare/parts.h"

#include <algorithm>

#include "analyzer/compare/kernel_times.h"

namespace fpprobe::analyzer {
namespace {

// Whatever involves the host varies with its caches, its other work and its scheduler.
// docs/accuracy.md has the recordings from which the floors were set.
constexpr std::array<PartKind, kPartCount> kPartKinds = {{
    {Part::kGpuWork, "gpu-work", "GPU work", kGpuWorkFloor},
    {Part::kCopies, "copies", "copies", NoiseFloor{0.6, 3e3, 10e6}},
    {Part::kGpuIdle, "gpu-idle", "GPU idle", NoiseFloor{0.6, 1e3, 6e6}},
    {Part::kWarmUp, "warm-up", "warm-up and pauses", NoiseFloor{0.6, 2e6, 40e6}},
    {Part::kHost, "host", "host before", NoiseFloor{0.3, 0, 50e6}},
    {Part::kHostAfter, "host-after", "host after", NoiseFloor{0.6, 0, 25e6}},
    {Part::kCodeLoading, "code-loading", "code loading", NoiseFloor{1.0, 1e6, 15e6}},
    {Part::kDriverStartup, "driver-startup", "driver start-up", std::nullopt},
    {Part::kTool, "tool", "fpprobe itself", std::nullopt},
    {Part::kFilteredOut, "filtered-out", "filtered out", std::nullopt},
}};

}  // namespace

std::span<const PartKind> PartKinds() { return kPartKinds; }

Parts Parts::Sum(std::span<const Parts* const> processes) {
  if (processes.size() == 1) return *processes.front();
  Parts sum;
  for (const Parts* process : processes) {
    sum.shared_launches_only |= process->shared_launches_only;
    sum.fixed_time |= process->fixed_time;
    sum.wall_ns = {sum.wall_ns[0] + process->wall_ns[0], sum.wall_ns[1] + process->wall_ns[1]};
  }
  for (size_t i = 0; i < kPartCount; ++i) {
    PartTimes& whole = sum.parts_[i];
    whole.judged = !processes.empty();
    Difference changed;
    for (const Parts* process : processes) {
      const PartTimes& part = process->parts_[i];
      whole.judged &= part.judged;
      whole.difference.Add(part.difference);
      if (part.Judge() == Outcome::kChanged) changed.Add(part.difference);
    }
    whole.difference.NarrowTo(changed);
  }
  return sum;
}

}  // namespace fpprobe::analyzer
