#include "analyzer/compare/parts.h"

#include <algorithm>

namespace fpprobe::analyzer {
namespace {

// Whatever involves the host varies with its caches, its other work and its scheduler, and what is
// done once gives one sample a run. docs/accuracy.md says how these were set.
constexpr Allowance kCopiesAllowance{0.6, 3e3, 10e6, 0.08};
constexpr std::array<PartKind, kPartCount> kPartKinds = {{
    {Part::kGpuWork, "gpu-work", "GPU work", kGpuWorkAllowance},
    {Part::kCopies, "copies", "copies", kCopiesAllowance},
    {Part::kGpuIdle, "gpu-idle", "GPU idle", Allowance{0.6, 1e3, 6e6, 0.08}},
    {Part::kWarmUp, "warm-up", "warm-up and pauses", Allowance{0.6, 2e6, 40e6, 0.05}},
    {Part::kHost, "host", "host before", Allowance{0.6, 0, 50e6, 0.04}},
    {Part::kHostAfter, "host-after", "host after", Allowance{0.6, 0, 25e6, 0.05}},
    {Part::kCodeLoading, "code-loading", "code loading", Allowance{1.0, 1e6, 15e6, 0.1}},
    {Part::kDriverStartup, "driver-startup", "driver start-up", std::nullopt},
    {Part::kTool, "tool", "fpprobe itself", std::nullopt},
    {Part::kFilteredOut, "filtered-out", "filtered out", std::nullopt},
    // An autotuner launches for as long as it likes.
    {Part::kSetUpWork, "set-up-work", "set-up launches", Allowance{0.3, 0, 100e3, 0.05}},
    {Part::kSetUpCopies, "set-up-copies", "set-up copies", kCopiesAllowance},
}};

}  // namespace

std::span<const PartKind> PartKinds() { return kPartKinds; }

const char* Parts::TitleOf(Part part) const {
  if (!MayHoldUnreportedWork(part))
    return std::ranges::find(kPartKinds, part, &PartKind::part)->title;
  if (part == Part::kWarmUp) return "warm-up or unreported work";
  return part == Part::kGpuIdle ? "gaps or unreported work" : "the end or unreported work";
}

Parts Parts::Sum(std::span<const Parts* const> processes) {
  if (processes.size() == 1) return *processes.front();
  Parts sum;
  for (const Parts* process : processes) {
    sum.shared_launches_only |= process->shared_launches_only;
    sum.has_unreported_work |= process->has_unreported_work;
    sum.outlasted_estimates |= process->outlasted_estimates;
    sum.fixed_time |= process->fixed_time;
    sum.wall_ns = {sum.wall_ns[0] + process->wall_ns[0], sum.wall_ns[1] + process->wall_ns[1]};
    const auto loop_ns = [](const Step& step) { return step.LoopNs(0) + step.LoopNs(1); };
    if (process->step && (!sum.step || loop_ns(*process->step) > loop_ns(*sum.step))) {
      sum.step = process->step;
    }
  }
  for (size_t i = 0; i < kPartCount; ++i) {
    PartTimes& whole = sum.parts_[i];
    whole.judged = !processes.empty();
    Difference changed;
    for (const Parts* process : processes) {
      const PartTimes& part = process->parts_[i];
      whole.judged &= part.judged;
      whole.steady |= part.steady;
      whole.difference.Add(part.difference);
      if (part.Changed()) changed.Add(part.difference);
    }
    whole.difference.NarrowTo(changed);
  }
  return sum;
}

}  // namespace fpprobe::analyzer
