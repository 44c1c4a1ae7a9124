#include "analyzer/compare/process_comparison.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "analyzer/compare/allowances.h"
#include "analyzer/compare/fixed_time.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// Without the driver, its threads and its files, a process's time is far steadier.
constexpr NoiseFloor kCpuOnlyFloor{.share = 0.1, .fixed_ns = 20e6};

template <typename Figure>
std::vector<double> OfEachRun(const Process& process, Figure figure) {
  std::vector<double> values;
  values.reserve(process.timed.size());
  for (const Run* run : process.timed) values.push_back(figure(*run));
  return values;
}

double EventsIn(const ScaledRun& scaled, Part part) {
  if (part == Part::kCopies) return scaled.activity.HostCopies().count;
  if (!IsInLoop(part)) return static_cast<double>(scaled.run->kernels.size());
  return scaled.activity.launches + scaled.activity.DeviceTransfers().count;
}

// The host's own work in the loop. When it runs slower, what the GPU used to hide comes into view.
double HostWorkNs(const ScaledRun& scaled) {
  constexpr double kLaunchCallNs = 3e3;
  // Allocation and the like enter the kernel's driver, and vary more than the rest.
  constexpr double kDriverWeight = 2;
  return scaled.activity.code.Behind(Part::kGpuIdle) +
         kDriverWeight * scaled.activity.Calls(CallKind::kOther).time.In(Part::kGpuIdle) +
         kLaunchCallNs * scaled.activity.Calls(CallKind::kLaunch).calls;
}

bool UsedGpu(const Run& run) {
  return !run.gpu_busy.empty() || run.PartNs(Part::kDriverStartup) > 0;
}

// `work_scale` is for GPU work, and the comparison's own scale for the rest of the loop.
Parts MeasureParts(const ProcessComparison& comparison, const Sides<double>& work_scale) {
  const Sides<Process>& processes = comparison.processes;
  const Sides<ScaledRun> typical = {comparison.TypicalRun(0, Part::kGpuIdle),
                                    comparison.TypicalRun(1, Part::kGpuIdle)};
  const bool cpu_only = !UsedGpu(*typical[0].run) && !UsedGpu(*typical[1].run);
  Parts parts;
  for (const PartKind& kind : PartKinds()) {
    Sides<std::vector<double>> runs_ns;
    for (size_t side = 0; side < runs_ns.size(); ++side) {
      runs_ns[side] =
          OfEachRun(processes[side], [&](const Run& run) { return run.PartNs(kind.part); });
      parts.wall_ns[side] += Median(runs_ns[side]).value_or(0);
      if (!IsInLoop(kind.part)) continue;
      for (double& ns : runs_ns[side]) {
        ns *= (kind.part == Part::kGpuWork ? work_scale : comparison.scale)[side];
      }
    }
    const NoiseFloor floor =
        cpu_only && kind.part == Part::kHost ? kCpuOnlyFloor : kind.floor.value_or(NoiseFloor{});
    const double events =
        std::min(EventsIn(typical[0], kind.part), EventsIn(typical[1], kind.part));
    const double at_stake_ns =
        kind.part == Part::kGpuIdle ? std::min(HostWorkNs(typical[0]), HostWorkNs(typical[1])) : 0;
    parts[kind.part] = {Measure(runs_ns, floor, events, at_stake_ns), kind.floor.has_value()};
  }
  // `perf stat -r` states the standard error of its mean.
  double& spread_ns = parts[Part::kHost].difference.spread_ns;
  spread_ns = std::max(spread_ns, 2 * std::hypot(typical[0].activity.stated_error_ns,
                                                 typical[1].activity.stated_error_ns));
  return parts;
}

// Scales each side to the launches that both made, and returns the scale of its GPU work.
Sides<double> ScaleToSharedLaunches(std::span<const KernelTimes> shared,
                                    ProcessComparison& comparison) {
  Sides<double> work_scale = {1, 1};
  for (size_t side = 0; side < work_scale.size(); ++side) {
    LaunchTimes all;
    LaunchTimes kept;
    for (size_t i = 0; i < comparison.kernels.size(); ++i) {
      const std::optional<KernelRecord>& record = comparison.kernels[i].sides[side];
      if (!record) continue;
      all.Add(record->run.times);
      if (!comparison.kernel_times[i]) kept.Add(record->run.times);
    }
    for (const KernelTimes& times : shared) {
      kept.Add({.launches = times.launches, .total_ns = times.difference.ns[side]});
    }
    comparison.scale[side] = kept.launches / all.launches;
    work_scale[side] = kept.total_ns / all.total_ns;
  }
  return work_scale;
}

// A trace that ends early has less of everything, so only launch can be set against launch.
void JudgeSharedLaunchesOnly(std::span<const KernelTimes> kernels, Parts& parts) {
  for (const PartKind& kind : PartKinds()) parts[kind.part].judged = false;
  parts.shared_launches_only = true;
  PartTimes& work = parts[Part::kGpuWork];
  // A helper process that never used the GPU must not keep the others from being judged.
  work.judged = !kernels.empty() || std::ranges::max(work.difference.ns) == 0;
  if (!kernels.empty()) work.difference = {};
  for (const KernelTimes& kernel : kernels) work.difference.Add(kernel.difference);
}

}  // namespace

ScaledRun ProcessComparison::TypicalRun(size_t side, Part part) const {
  std::vector<const Run*> runs = processes[side].timed;
  std::ranges::stable_sort(runs, {}, [&](const Run* run) { return run->PartNs(part); });
  const Run* run = runs[(runs.size() - 1) / 2];
  return {run, run->activity->Scaled(scale[side])};
}

JitTimes TypicalJit(const Process& process) {
  JitTimes typical;
  for (double JitTimes::*field : kJitFields) {
    typical.*field =
        Median(OfEachRun(process, [&](const Run& run) { return run.jit.*field; })).value_or(0);
  }
  return typical;
}

ProcessComparison MeasureProcess(const Process& process) {
  ProcessComparison comparison{.processes = {process, process}};
  for (KernelRecord& record : GatherKernels(process)) {
    comparison.kernels.push_back({.sides = {std::move(record), std::nullopt}});
  }
  comparison.kernel_times.resize(comparison.kernels.size());
  if (!process.timed.empty()) comparison.parts = MeasureParts(comparison, {1, 1});
  return comparison;
}

ProcessComparison CompareProcesses(const Sides<Process>& processes, bool kernels_only) {
  const auto& [a, b] = processes;
  ProcessComparison comparison{.processes = processes,
                               .kernels = MatchKernels({GatherKernels(a), GatherKernels(b)})};
  const bool timed = !a.timed.empty() && !b.timed.empty();
  const bool complete = a.first().complete && b.first().complete;
  const bool fixed_time = timed && complete && RanForFixedTime(processes, comparison.kernels);

  std::vector<KernelTimes> shared;
  for (const KernelMatch& match : comparison.kernels) {
    comparison.kernel_times.push_back(CompareKernelTimes(match, fixed_time || !complete));
    std::optional<KernelTimes>& times = comparison.kernel_times.back();
    if (!times) continue;
    AllowForOtherGpu(processes, *times);
    shared.push_back(*times);
  }
  if (!timed) return comparison;

  const Sides<double> work_scale =
      fixed_time ? ScaleToSharedLaunches(shared, comparison) : Sides<double>{1, 1};
  Parts& parts = comparison.parts.emplace(MeasureParts(comparison, work_scale));
  parts.fixed_time = fixed_time;
  AllowForCircumstances(shared, parts, comparison);
  if (!complete) {
    JudgeSharedLaunchesOnly(shared, parts);
    comparison.warnings.emplace_back(
        "a trace is incomplete, so only launches that both sides made were judged");
  }
  for (const PartKind& kind : PartKinds()) {
    if (kernels_only && kind.part != Part::kGpuWork) parts[kind.part].judged = false;
  }
  return comparison;
}

}  // namespace fpprobe::analyzer
