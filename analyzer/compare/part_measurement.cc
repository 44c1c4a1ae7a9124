#include "analyzer/compare/part_measurement.h"

#include <algorithm>
#include <cmath>

#include "analyzer/compare/steady_parts.h"
#include "analyzer/compare/step_profiles.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

using PartNs = std::array<double, kPartCount>;

// Without the driver, its threads and its files, a process's time is far steadier.
constexpr Allowance kCpuOnlyAllowance{.share = 0.1, .fixed_ns = 20e6, .usual_share = 0.04};

bool UsedGpu(const Run& run) {
  return !run.gpu_busy.empty() || run.PartNs(Part::kDriverStartup) > 0;
}

double EventsIn(const ScaledRun& scaled, Part part) {
  if (part == Part::kCopies) return scaled.activity.HostCopies().count;
  if (!IsInLoop(part)) return static_cast<double>(scaled.run->kernels.size());
  return scaled.activity.launches + scaled.activity.DeviceTransfers().count;
}

// A loop that only reads a value back now and then leaves the copies a thing that is done once.
bool LoopCopies(const Run& run) {
  constexpr double kNotableShare = 0.02;
  return run.loop->Total(&Stretch::copies_ns) > kNotableShare * run.loop->Total(&Stretch::all_ns);
}

double OutsideKernelNs(const Run& run) {
  double ns = 0;
  for (const KernelRun& kernel : run.kernels) ns += kernel.times.outside_ns;
  return ns;
}

class PartMeasurer {
 public:
  PartMeasurer(const ProcessComparison& comparison, const std::optional<Step>& step)
      : comparison_(comparison),
        typical_{comparison.TypicalRun(0, Part::kGpuIdle),
                 comparison.TypicalRun(1, Part::kGpuIdle)},
        copies_are_steady_(step && (LoopCopies(*typical_[0].run) || LoopCopies(*typical_[1].run))) {
    parts_.step = step;
    for (const Process& process : comparison.processes) {
      parts_.has_unreported_work |= std::ranges::any_of(process.timed, &Run::has_unreported_work);
      parts_.outlasted_estimates |= std::ranges::any_of(process.timed, &Run::outlasted_estimates);
    }
  }

  Parts Take(const Sides<double>& work_scale) {
    const Sides<std::vector<PartNs>> runs = {TimesOfRuns(0), TimesOfRuns(1)};
    for (const PartKind& kind : PartKinds()) {
      Sides<std::vector<double>> runs_ns;
      for (size_t side = 0; side < runs_ns.size(); ++side) {
        for (const PartNs& run : runs[side]) {
          runs_ns[side].push_back(run[static_cast<size_t>(kind.part)]);
        }
        parts_.wall_ns[side] += Median(runs_ns[side]).value_or(0);
        if (!IsInLoop(kind.part)) continue;
        for (double& ns : runs_ns[side]) {
          ns *= (kind.part == Part::kGpuWork ? work_scale : comparison_.scale)[side];
        }
      }
      parts_[kind.part] = {.difference = MeasurePart(kind, runs_ns),
                           .judged = kind.allowance.has_value(),
                           .steady = kind.part == Part::kGpuWork || kind.part == Part::kGpuIdle ||
                                     (kind.part == Part::kCopies && copies_are_steady_)};
    }
    // `perf stat -r` states the standard error of its mean.
    const double stated_ns =
        2 * std::hypot(typical_[0].activity.stated_error_ns, typical_[1].activity.stated_error_ns);
    Difference& host = parts_[Part::kHost].difference;
    host.below_ns = std::max(host.below_ns, stated_ns);
    host.above_ns = std::max(host.above_ns, stated_ns);
    return parts_;
  }

 private:
  std::vector<PartNs> TimesOfRuns(size_t side) const {
    double set_up_ns = 0;
    double outside_ns = 0;
    for (size_t i = 0; i < comparison_.kernels.size(); ++i) {
      const std::optional<KernelRecord>& record = comparison_.kernels[i].sides[side];
      set_up_ns += comparison_.set_up[i][side].total_ns;
      outside_ns += record ? record->run.times.outside_ns : 0;
    }
    std::vector<PartNs> runs;
    for (const Run* run : comparison_.processes[side].timed) {
      PartNs& part_ns = runs.emplace_back(run->part_ns);
      const auto move = [&](Part from, Part to, double ns) {
        ns = std::round(std::clamp(ns, 0.0, run->PartNs(from)));
        part_ns[static_cast<size_t>(from)] -= ns;
        part_ns[static_cast<size_t>(to)] += ns;
      };
      if (set_up_ns > 0) {
        move(Part::kGpuWork, Part::kSetUpWork, OutsideKernelNs(*run) * set_up_ns / outside_ns);
      }
      if (copies_are_steady_ && CopiesOutsideLoop(*run)) {
        move(Part::kCopies, Part::kSetUpCopies,
             run->PartNs(Part::kCopies) - run->loop->Total(&Stretch::copies_ns));
      }
    }
    return runs;
  }

  static bool CopiesOutsideLoop(const Run& run) {
    constexpr double kNotableBytes = 1 << 20;
    const double loop_bytes = run.loop->Total(&Stretch::copied_bytes);
    return run.activity->HostCopies().bytes >
           loop_bytes * (1 + 1 / run.loop->steps) + kNotableBytes;
  }

  Difference MeasurePart(const PartKind& kind, const Sides<std::vector<double>>& runs_ns) {
    if (parts_.step && kind.part == Part::kGpuIdle) {
      return MeasureSteadyIdle(comparison_, runs_ns, *parts_.step);
    }
    if (copies_are_steady_ && kind.part == Part::kCopies) {
      return MeasureSteadyCopies(comparison_, runs_ns, *parts_.step);
    }
    const bool cpu_only = !UsedGpu(*typical_[0].run) && !UsedGpu(*typical_[1].run);
    const Allowance allowance = cpu_only && kind.part == Part::kHost
                                    ? kCpuOnlyAllowance
                                    : kind.allowance.value_or(Allowance{});
    const double shorter_ns = std::ranges::min(Medians(runs_ns));
    Noise noise = allowance.For(
        shorter_ns, std::min(EventsIn(typical_[0], kind.part), EventsIn(typical_[1], kind.part)));
    if (kind.part == Part::kGpuIdle) {
      const double host_ns = std::min(HostWorkNs(typical_[0]), HostWorkNs(typical_[1]));
      noise.floor_ns += allowance.share * std::max(0.0, host_ns - shorter_ns);
    }
    if (kind.part != Part::kGpuWork) return Measure(runs_ns, noise);
    return MeasureWork(runs_ns, noise);
  }

  Difference MeasureWork(const Sides<std::vector<double>>& runs_ns, Noise noise) const {
    Unsteadiness all;
    Difference rebuilt;
    for (const std::optional<KernelTimes>& kernel : comparison_.kernel_times) {
      if (!kernel) continue;
      all.Add(kernel->unsteadiness);
      if (kernel->rebuilt && kernel->difference.Changed()) rebuilt.Add(kernel->difference);
    }
    // Launches that differ within a step, and alike in every step, are no noise.
    if (parts_.step) {
      const StepProfiles steps = ProfileSteps(LoopsOf(comparison_.processes), &Stretch::work_ns);
      all.jitter_ns = std::min(all.jitter_ns, 2 * steps.scatter);
    }
    noise.Add(all.AsNoise());
    Difference work = Measure(runs_ns, noise);
    work.NarrowTo(rebuilt);
    return work;
  }

  const ProcessComparison& comparison_;
  const Sides<ScaledRun> typical_;
  const bool copies_are_steady_;
  Parts parts_;
};

}  // namespace

Parts MeasureParts(const ProcessComparison& comparison, const std::optional<Step>& step,
                   const Sides<double>& work_scale) {
  return PartMeasurer(comparison, step).Take(work_scale);
}

}  // namespace fpprobe::analyzer
