#include "analyzer/compare/allowances.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

namespace fpprobe::analyzer {
namespace {

// Chance needn't be ruled out as strictly where counts, which don't vary, point the same way.
constexpr double kCorroboratedFloorShare = 1.0 / 3;
// Two machines of one kind differ by this much more, however often the runs are repeated.
constexpr Allowance kOtherGpu{.share = 0.06, .usual_share = 0.02};
constexpr Allowance kOtherHost{.share = 1.0, .usual_share = 0.1};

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
      return activity.HostCopies().ns - typical.run->PartNs(part) * comparison.scale[side];
    }
    return activity.code.HiddenNs() + activity.Calls(CallKind::kLaunch).time.HiddenNs();
  };
  for (const Part part : {Part::kCopies, Part::kGpuIdle}) {
    Difference& difference = parts[part].difference;
    difference.excused_ns +=
        Toward(difference.delta_ns(), -Toward(work_ns, hidden_ns(1, part) - hidden_ns(0, part)));
  }
}

// While a twin runs, the host gets ahead for free.
void DiscountTimeUnderTwins(const ProcessComparison& comparison, Difference& idle) {
  const auto hidden_ns = [&](size_t side) {
    const Activity activity = comparison.TypicalRun(side, Part::kGpuIdle).activity;
    return std::min(activity.twin_ns, activity.code.In(Part::kTool));
  };
  idle.excused_ns += Toward(idle.delta_ns(), hidden_ns(0) - hidden_ns(1));
}

// A side that had more of its launches traced has paid more for them. That is no slowdown of its
// own, and could hide one of the other's.
void AllowForTracing(ProcessComparison& comparison, Difference& idle) {
  // What a launch's record costs its thread: at most, and usually.
  constexpr double kMostTracingNs = 1500;
  constexpr double kUsualTracingNs = 500;
  constexpr double kNotableShare = 0.25;
  const Sides<Activity> usual = {comparison.TypicalRun(0, Part::kGpuIdle).activity,
                                 comparison.TypicalRun(1, Part::kGpuIdle).activity};
  const auto untraced_share = [](const Activity& activity) {
    return activity.untraced_launches / std::max(activity.launches, 1.0);
  };
  const double more_in_b = untraced_share(usual[0]) - untraced_share(usual[1]);
  const double launches = std::abs(more_in_b) * std::min(usual[0].launches, usual[1].launches);
  idle.noise.Add({.floor_ns = more_in_b * idle.delta_ns() > 0 ? kMostTracingNs * launches : 0,
                  .margin_ns = kUsualTracingNs * launches});
  if (std::abs(more_in_b) < kNotableShare) return;
  comparison.warnings.push_back(absl::StrFormat(
      "more of %s's launches were traced, which slows a launch-bound program, so the noise floor "
      "of idle time is wider. FPPROBE_TRACING=all treats both sides alike",
      kSideNames[more_in_b > 0 ? 1 : 0]));
}

bool RanMoreInstructions(const Activity& more, const Activity& less) {
  constexpr double kMoreInstructions = 1.02;
  const std::optional<double>& many = more.usage.before[Counter::kInstructions];
  const std::optional<double>& few = less.usage.before[Counter::kInstructions];
  return many && few && *many > kMoreInstructions * *few;
}

void LowerCorroboratedFloors(const ProcessComparison& comparison, Parts& parts) {
  for (const Part part : {Part::kCopies, Part::kGpuIdle, Part::kHost}) {
    // A loop's noise has been measured.
    if (parts.step && parts[part].steady) continue;
    Difference& difference = parts[part].difference;
    const size_t slow = difference.delta_ns() > 0 ? 1 : 0;
    const ScaledRun more = comparison.TypicalRun(slow, part);
    const ScaledRun less = comparison.TypicalRun(1 - slow, part);
    if (part == Part::kHost ? RanMoreInstructions(more.activity, less.activity)
                            : HabitsOf(more, less).Any()) {
      difference.noise.floor_ns *= kCorroboratedFloorShare;
    }
  }
}

bool RanOnOtherMachines(const Sides<Process>& processes) {
  const Run& a = processes[0].first();
  const Run& b = processes[1].first();
  if (a.gpu_uuids.empty() || b.gpu_uuids.empty()) return a.host != b.host;
  return a.gpu_uuids != b.gpu_uuids;
}

void AllowForOtherMachine(const Allowance& allowance, Difference& difference) {
  difference.noise.Add(allowance.For(std::ranges::min(difference.ns), 0));
}

void AllowForJit(const Sides<JitTimes>& jit, PartTimes& loading,
                 std::vector<std::string>& warnings) {
  constexpr double kNoticeableNs = 2e6;
  // The same compilation takes up to three times as long when the compiler must be read from disk.
  if (jit[0].compilations == jit[1].compilations) {
    loading.difference.noise.floor_ns += std::min(jit[0].compile_ns, jit[1].compile_ns);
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
      difference.noise.floor_ns =
          std::min(difference.noise.floor_ns, difference.ns[1 - cold] + kNoticeableNs);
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
      const double excess_ns = part.difference.ns[cold] - part.difference.ns[1 - cold];
      if (IsInLoop(kind.part) || kind.part == Part::kSetUpWork || !part.judged ||
          excess_ns < part.difference.noise.floor_ns / 4 ||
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

// Cold files don't always show as page faults, as in a virtual machine whose host must fetch them.
// So one run's slow loading doesn't outweigh what the kernels show.
void AllowForSlowLoading(const Sides<Process>& processes, Parts& parts,
                         std::vector<std::string>& warnings) {
  PartTimes& loading = parts[Part::kCodeLoading];
  const PartTimes& work = parts[Part::kGpuWork];
  const size_t slow = loading.difference.delta_ns() > 0 ? 1 : 0;
  if (!loading.Changed() || !work.Changed() || processes[slow].timed.size() > 1 ||
      loading.difference.delta_ns() * work.difference.delta_ns() > 0 ||
      TypicalJit(processes[slow]).compilations > TypicalJit(processes[1 - slow]).compilations) {
    return;
  }
  loading.judged = false;
  warnings.push_back(
      absl::StrFormat("%s took longer to load its code, which one run can't tell from a cold "
                      "cache, so that was not "
                      "judged: record it again",
                      kSideNames[slow]));
}

}  // namespace

void AllowForOtherGpu(const Sides<Process>& processes, KernelTimes& times) {
  if (RanOnOtherMachines(processes)) AllowForOtherMachine(kOtherGpu, times.difference);
}

void AllowForCircumstances(Parts& parts, ProcessComparison& comparison) {
  const Sides<Process>& processes = comparison.processes;
  if (RanOnOtherMachines(processes)) {
    for (const PartKind& kind : PartKinds()) {
      AllowForOtherMachine(kind.part == Part::kGpuWork ? kOtherGpu : kOtherHost,
                           parts[kind.part].difference);
    }
    comparison.warnings.emplace_back(
        "the sides didn't run on the same machine and GPU, so the noise floors are wider");
  }
  DiscountDisplacedTime(comparison, parts);
  DiscountTimeUnderTwins(comparison, parts[Part::kGpuIdle].difference);
  LowerCorroboratedFloors(comparison, parts);
  AllowForTracing(comparison, parts[Part::kGpuIdle].difference);
  AllowForJit({TypicalJit(processes[0]), TypicalJit(processes[1])}, parts[Part::kCodeLoading],
              comparison.warnings);
  AllowForColdFiles(processes, parts, comparison.warnings);
  AllowForSlowLoading(processes, parts, comparison.warnings);
}

}  // namespace fpprobe::analyzer
