#include "analyzer/compare/process_comparison.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analyzer/compare/fixed_time.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// Without the driver, its threads and its files, a process's time is far steadier.
constexpr NoiseFloor kCpuOnlyFloor{.share = 0.1, .fixed_ns = 20e6};
// Chance needn't be ruled out as strictly where counts, which don't vary, point the same way.
constexpr double kCorroboratedFloorShare = 1.0 / 3;
// Two machines of one kind differ by this much more, however often the runs are repeated.
constexpr double kOtherGpuShare = 0.06;
constexpr double kOtherHostShare = 1.0;

template <typename Figure>
std::vector<double> OfEachRun(const Process& process, Figure figure) {
  std::vector<double> values;
  values.reserve(process.timed.size());
  for (const Run* run : process.timed) values.push_back(figure(*run));
  return values;
}

double PartNs(const Run& run, Part part) { return run.part_ns[static_cast<size_t>(part)]; }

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
  return !run.gpu_busy.empty() || PartNs(run, Part::kDriverStartup) > 0;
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
          OfEachRun(processes[side], [&](const Run& run) { return PartNs(run, kind.part); });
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

void FitFloorToKernels(std::span<const KernelTimes> kernels, Difference& work) {
  double unsteady_ns = 0;
  Difference rebuilt;
  for (const KernelTimes& kernel : kernels) {
    work.stray_ns += kernel.difference.stray_ns;
    unsteady_ns = std::hypot(unsteady_ns, kernel.unsteady_ns);
    work.jitter_ns = std::hypot(work.jitter_ns, kernel.difference.jitter_ns);
    if (kernel.rebuilt && kernel.difference.Judge() == Outcome::kChanged) {
      rebuilt.Add(kernel.difference);
    }
  }
  work.floor_ns += unsteady_ns;
  work.NarrowTo(rebuilt);
}

// The part of `delta_ns` that lies between 0 and `limit_ns`.
double Toward(double limit_ns, double delta_ns) {
  return std::clamp(delta_ns, std::min(0.0, limit_ns), std::max(0.0, limit_ns));
}

// Longer kernels hide more of the host's work and of the copies, which have not become faster.
void DiscountDisplacedTime(const ProcessComparison& comparison, Parts& parts) {
  const double work_ns = parts[Part::kGpuWork].difference.delta_ns();
  const auto hidden_ns = [&](size_t side, Part part) {
    const ScaledRun typical = comparison.TypicalRun(side, part);
    const Activity& activity = typical.activity;
    if (part == Part::kCopies) {
      return activity.HostCopies().ns - PartNs(*typical.run, part) * comparison.scale[side];
    }
    return activity.code.HiddenNs() + activity.Calls(CallKind::kLaunch).time.HiddenNs();
  };
  for (const Part part : {Part::kCopies, Part::kGpuIdle}) {
    Difference& difference = parts[part].difference;
    difference.stray_ns +=
        Toward(difference.delta_ns(), -Toward(work_ns, hidden_ns(1, part) - hidden_ns(0, part)));
  }
}

// While a twin runs, the host gets ahead for free.
void DiscountTimeUnderTwins(const ProcessComparison& comparison, Difference& idle) {
  const auto hidden_ns = [&](size_t side) {
    const Activity activity = comparison.TypicalRun(side, Part::kGpuIdle).activity;
    return std::min(activity.twin_ns, activity.code.In(Part::kTool));
  };
  idle.stray_ns += Toward(idle.delta_ns(), hidden_ns(0) - hidden_ns(1));
}

bool RanMoreInstructions(const Activity& more, const Activity& less) {
  constexpr double kMoreInstructions = 1.02;
  const std::optional<double>& many = more.usage.before[Counter::kInstructions];
  const std::optional<double>& few = less.usage.before[Counter::kInstructions];
  return many && few && *many > kMoreInstructions * *few;
}

void LowerCorroboratedFloors(const ProcessComparison& comparison, Parts& parts) {
  for (const Part part : {Part::kCopies, Part::kGpuIdle, Part::kHost}) {
    Difference& difference = parts[part].difference;
    const size_t slow = difference.delta_ns() > 0 ? 1 : 0;
    const ScaledRun more = comparison.TypicalRun(slow, part);
    const ScaledRun less = comparison.TypicalRun(1 - slow, part);
    if (part == Part::kHost ? RanMoreInstructions(more.activity, less.activity)
                            : HabitsOf(more, less).Any()) {
      difference.floor_ns *= kCorroboratedFloorShare;
    }
  }
}

bool RanOnOtherMachines(const Run& a, const Run& b) {
  if (a.gpu_uuids.empty() || b.gpu_uuids.empty()) return a.host != b.host;
  return a.gpu_uuids != b.gpu_uuids;
}

void AllowForOtherMachine(double share, Difference& difference) {
  difference.floor_ns += share * std::ranges::min(difference.ns);
}

void AllowForJit(const Sides<JitTimes>& jit, PartTimes& loading,
                 std::vector<std::string>& warnings) {
  constexpr double kNoticeableNs = 2e6;
  // The same compilation takes up to three times as long when the compiler must be read from disk.
  if (jit[0].compilations == jit[1].compilations) {
    loading.difference.floor_ns += std::min(jit[0].compile_ns, jit[1].compile_ns);
  }
  for (size_t cold = 0; cold < jit.size(); ++cold) {
    const JitTimes& other = jit[1 - cold];
    if (jit[cold].compilations <= other.compilations) continue;
    if (other.cache_loads > jit[cold].cache_loads) {
      loading.judged = false;
      warnings.push_back(absl::StrFormat(
          "%s compiled PTX that %s found in the driver's cache, so code loading was not judged",
          kSideNames[cold], kSideNames[1 - cold]));
    } else if (other.compilations == 0) {
      // Compiling against not compiling is no accident of timing.
      Difference& difference = loading.difference;
      difference.floor_ns = std::min(difference.floor_ns, difference.ns[1 - cold] + kNoticeableNs);
    }
  }
}

// A first run reads its libraries from disk, which can cost a framework many seconds.
void AllowForColdFiles(const Sides<Process>& processes, Parts& parts,
                       std::vector<std::string>& warnings) {
  constexpr double kManyFaults = 30;
  // A page of managed memory that comes back from the GPU counts as a major fault too.
  if (processes[0].first().activity->UsesManagedMemory() ||
      processes[1].first().activity->UsesManagedMemory()) {
    return;
  }
  for (size_t cold = 0; cold < processes.size(); ++cold) {
    const std::optional<double> faults =
        processes[cold].first().activity->usage.whole[Counter::kMajorFaults];
    const std::optional<double> others =
        processes[1 - cold].first().activity->usage.whole[Counter::kMajorFaults];
    if (processes[cold].timed.size() > 1 || !faults || !others ||
        *faults < 2 * *others + kManyFaults)
      continue;
    for (const PartKind& kind : PartKinds()) {
      PartTimes& part = parts[kind.part];
      if (IsInLoop(kind.part) || part.Judge() == Outcome::kSame ||
          part.difference.ns[cold] < part.difference.ns[1 - cold] ||
          (kind.part == Part::kCodeLoading && TypicalJit(processes[cold]).compilations >
                                                  TypicalJit(processes[1 - cold]).compilations)) {
        continue;
      }
      part.judged = false;
      warnings.push_back(
          absl::StrFormat("%s waited for the disk (%.0f major page faults against %.0f), so its "
                          "longer '%s' was not judged: record it again",
                          kSideNames[cold], *faults, *others, kind.title));
    }
  }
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
  std::ranges::stable_sort(runs, {}, [&](const Run* run) { return PartNs(*run, part); });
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
  const bool other_machines = RanOnOtherMachines(a.first(), b.first());
  std::vector<KernelTimes> shared;
  for (const KernelMatch& match : comparison.kernels) {
    comparison.kernel_times.push_back(CompareKernelTimes(match, fixed_time || !complete));
    std::optional<KernelTimes>& times = comparison.kernel_times.back();
    if (!times) continue;
    if (other_machines) AllowForOtherMachine(kOtherGpuShare, times->difference);
    shared.push_back(*times);
  }
  if (!timed) return comparison;

  const Sides<double> work_scale =
      fixed_time ? ScaleToSharedLaunches(shared, comparison) : Sides<double>{1, 1};
  Parts& parts = comparison.parts.emplace(MeasureParts(comparison, work_scale));
  parts.fixed_time = fixed_time;
  if (other_machines) {
    for (const PartKind& kind : PartKinds()) {
      AllowForOtherMachine(kind.part == Part::kGpuWork ? kOtherGpuShare : kOtherHostShare,
                           parts[kind.part].difference);
    }
    comparison.warnings.emplace_back(
        "the sides didn't run on the same machine and GPU, so the noise floors are wider");
  }
  FitFloorToKernels(shared, parts[Part::kGpuWork].difference);
  DiscountDisplacedTime(comparison, parts);
  DiscountTimeUnderTwins(comparison, parts[Part::kGpuIdle].difference);
  LowerCorroboratedFloors(comparison, parts);
  AllowForJit({TypicalJit(a), TypicalJit(b)}, parts[Part::kCodeLoading], comparison.warnings);
  AllowForColdFiles(processes, parts, comparison.warnings);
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
