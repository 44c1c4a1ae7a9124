#include "analyzer/compare/process_comparison.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "analyzer/compare/allowances.h"
#include "analyzer/compare/fixed_time.h"
#include "analyzer/compare/part_measurement.h"
#include "analyzer/compare/steps.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

template <typename Figure>
std::vector<double> OfEachRun(const Process& process, Figure figure) {
  std::vector<double> values;
  values.reserve(process.timed.size());
  for (const Run* run : process.timed) values.push_back(figure(*run));
  return values;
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
      const LaunchTimes& set_up = comparison.set_up[i][side];
      const LaunchTimes own{.launches = record->run.times.launches - set_up.launches,
                            .total_ns = record->run.times.total_ns - set_up.total_ns};
      all.Add(own);
      if (!comparison.kernel_times[i]) kept.Add(own);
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
  comparison.set_up.resize(comparison.kernels.size());
  if (process.timed.empty()) return comparison;
  // Without a step nothing is taken out of a part, nor is any noise measured.
  comparison.parts = MeasureParts(comparison, std::nullopt, {1, 1});
  comparison.parts->step = FindSharedStep(comparison, 1, /*fixed_time=*/false);
  return comparison;
}

ProcessComparison CompareProcesses(const Sides<Process>& processes, bool kernels_only) {
  const auto& [a, b] = processes;
  ProcessComparison comparison{.processes = processes,
                               .kernels = MatchKernels({GatherKernels(a), GatherKernels(b)})};
  const bool timed = !a.timed.empty() && !b.timed.empty();
  const bool complete = a.first().complete && b.first().complete;
  const bool fixed_time = timed && complete && RanForFixedTime(processes, comparison.kernels);

  const std::optional<Step> step =
      timed && complete ? FindSharedStep(comparison, 2, fixed_time) : std::nullopt;
  std::vector<KernelTimes> shared;
  for (const KernelMatch& match : comparison.kernels) {
    const Sides<LaunchTimes>& set_up =
        comparison.set_up.emplace_back(step ? SetUpLaunches(match) : Sides<LaunchTimes>{});
    const bool counts_mean_nothing = fixed_time || !complete;
    comparison.kernel_times.push_back(
        set_up[0].launches + set_up[1].launches > 0
            ? CompareKernelTimes(LessSetUp(match, set_up), counts_mean_nothing)
            : CompareKernelTimes(match, counts_mean_nothing));
    std::optional<KernelTimes>& times = comparison.kernel_times.back();
    if (!times) continue;
    AllowForOtherGpu(processes, *times);
    shared.push_back(*times);
  }
  if (!timed) return comparison;

  const Sides<double> work_scale =
      fixed_time ? ScaleToSharedLaunches(shared, comparison) : Sides<double>{1, 1};
  Parts& parts = comparison.parts.emplace(MeasureParts(comparison, step, work_scale));
  parts.fixed_time = fixed_time;
  AllowForCircumstances(parts, comparison);
  if (!complete) {
    JudgeSharedLaunchesOnly(shared, parts);
    comparison.warnings.emplace_back(
        "a trace is incomplete, so only launches that both sides made were judged");
  }
  for (const PartKind& kind : PartKinds()) {
    parts[kind.part].judged &=
        !kernels_only || kind.part == Part::kGpuWork || kind.part == Part::kSetUpWork;
  }
  if (kernels_only) parts.step.reset();
  return comparison;
}

}  // namespace fpprobe::analyzer
