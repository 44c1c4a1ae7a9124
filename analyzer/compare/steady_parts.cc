#include "analyzer/compare/steady_parts.h"

#include <algorithm>
#include <cmath>

#include "analyzer/compare/cpu_pace.h"
#include "analyzer/compare/step_profiles.h"
#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

using RunTimes = Sides<std::vector<double>>;

// Runs differ by more than their steps do: in where their memory lies, for one. docs/accuracy.md
// says how these were set.
constexpr Allowance kOwnCode{.share = 0.06, .usual_share = 0.025};
constexpr Allowance kDriver{.share = 0.3, .usual_share = 0.06};    // Allocation and the like.
constexpr Allowance kFaults{.share = 0.6, .usual_share = 0.2};     // On managed memory.
constexpr Allowance kStaging{.share = 0.35, .usual_share = 0.06};  // Of pageable copies.
constexpr Allowance kLatency{.share = 0.8, .usual_share = 0.06};   // Of a wait, or a direct copy.
constexpr Allowance kLaunchCalls{.share = 0.15, .usual_share = 0.02};
// Of their time, times the unevenness of the pace. The driver's code suffers more than most.
constexpr Allowance kUnevenLaunchCalls{.share = 2, .usual_share = 0.2};
constexpr Allowance kUnknownPace{.share = 0.25, .usual_share = 0.06};
constexpr Allowance kFewSteps{.share = 0.2, .usual_share = 0.04};
constexpr size_t kEnoughStretches = 16;
// Other traffic can slow every copy of a run by a third. More bytes are judged by their count.
constexpr Allowance kBus{.share = 0.45, .usual_share = 0.0125};
// Of how much longer than the best the usual copy took.
constexpr Allowance kContention{.share = 0.7, .usual_share = 0.25};
constexpr double kFloorOverScatter = 3;
constexpr double kFloorOverPaceError = 2.5;
constexpr double kShortestChangeNs = 500e3;
// What must be exceeded by a change that isn't in the typical step.
constexpr double kBurstShare = 0.25;
constexpr double kBurstNs = 10e6;
// One run may lose this much at one go, by chance.
constexpr double kLongestStallNs = 100e6;

std::vector<const Loop*> AllOf(const Loops& loops) {
  std::vector<const Loop*> all;
  for (const std::vector<Loop>& side : loops) {
    for (const Loop& loop : side) all.push_back(&loop);
  }
  return all;
}

Noise Independent(std::initializer_list<Noise> noises) {
  Noise sum;
  for (const Noise& noise : noises) {
    sum = {std::hypot(sum.floor_ns, noise.floor_ns), std::hypot(sum.margin_ns, noise.margin_ns)};
  }
  return sum;
}

// By how much the worst stretch of a single run idled longer than a typical one. Repeats outvote a
// stall.
double StallNs(const Loops& loops) {
  double stall_ns = 0;
  for (const std::vector<Loop>& side : loops) {
    if (side.size() > 1) continue;
    std::vector<double> steps_ns;
    for (const Stretch& stretch : side[0].stretches)
      steps_ns.push_back(stretch.idle_ns / stretch.steps);
    const double usual_ns = Median(steps_ns).value_or(0);
    for (const Stretch& stretch : side[0].stretches) {
      stall_ns = std::max(stall_ns, stretch.idle_ns - usual_ns * stretch.steps);
    }
  }
  return std::min(stall_ns, kLongestStallNs);
}

Noise FewStepsNoise(const Loops& loops, double ns) {
  const bool few = std::ranges::any_of(
      AllOf(loops), [](const Loop* loop) { return loop->stretches.size() < kEnoughStretches; });
  return few ? kFewSteps.For(ns, 0) : Noise();
}

double MedianChange(const RunTimes& runs_ns) {
  const auto [a_ns, b_ns] = Medians(runs_ns);
  return b_ns - a_ns;
}

double ShorterNs(const RunTimes& runs_ns) { return std::ranges::min(Medians(runs_ns)); }

// How one part went, in three views of each run.
struct Views {
  RunTimes measured;
  RunTimes even;     // At equal speeds of the machine.
  RunTimes typical;  // The same, had every step been like the typical one.
  Noise noise;       // Of the last.
  double stall_ns = 0;
  double in_steps = 1;  // The share of the part's time that the steady steps hold.
  // How many times as much b had to do, by counts, which don't vary by chance.
  double more_to_do = 1;
};

// A host goes through spells of being slow, and one time in ten three runs a side fall into
// different ones. So it takes more runs than that to lower the floor.
Difference MeasureTypicalStep(const Views& views, double loop_ns) {
  // Latencies between the host and the GPU drift by nearly this much, even over many runs.
  constexpr double kLeastShareOfLoop = 0.03;
  constexpr double kRunsWithoutGain = 3;
  const Noise single = {views.noise.floor_ns + kShortestChangeNs, views.noise.margin_ns};
  Difference typical = Measure(views.typical, single);
  const double kept = std::min(1.0, kRunsWithoutGain / static_cast<double>(typical.runs));
  typical.noise.floor_ns =
      std::max({typical.noise.floor_ns, kept * single.floor_ns, kLeastShareOfLoop * loop_ns});
  return typical;
}

Difference Judge(const Views& views, Step& step) {
  const double shorter_ns = ShorterNs(views.even);
  const double loop_ns = std::min(step.LoopNs(0), step.LoopNs(1));
  const Difference typical = MeasureTypicalStep(views, loop_ns);
  // Bursts count when they are large, or when repeats have them too.
  Difference whole = Measure(views.even, Noise::UpTo(views.noise.floor_ns + views.stall_ns +
                                                     kBurstShare * shorter_ns + kBurstNs));
  const auto counted = [&](const RunTimes& runs_ns) {
    const auto [a_ns, b_ns] = Medians(runs_ns);
    return (a_ns + b_ns) * (views.more_to_do - 1) / (views.more_to_do + 1);
  };
  const double counted_ns = counted(views.even);
  const Noise counted_noise = kGpuWorkAllowance.For(shorter_ns, 0);
  const double beyond_ns = typical.delta_ns() - counted_ns;
  const bool is_contradicted =
      typical.delta_ns() * counted_ns < 0 && std::abs(typical.delta_ns()) > typical.noise.margin_ns;
  if (std::abs(counted_ns) > counted_noise.floor_ns + kShortestChangeNs &&
      std::abs(beyond_ns) <= typical.noise.floor_ns && !is_contradicted) {
    // Each step, or each byte, took as long as noise allows.
    whole.uncounted_ns = std::max(0.0, beyond_ns + typical.noise.margin_ns);
    whole.ns = {0, counted(views.measured)};
    whole.noise = counted_noise;
  } else if (!whole.Changed()) {
    whole.noise = typical.noise;
    whole.below_ns = typical.below_ns;
    whole.above_ns = typical.above_ns;
    whole.bursts_ns = whole.delta_ns() - typical.delta_ns();
  }

  // The times stay as they were measured unless the machine made a difference worth telling.
  constexpr double kShareOfChange = 0.25;
  constexpr double kShareOfLoop = 0.02;
  const double machine_ns = MedianChange(views.measured) - whole.delta_ns();
  const double notable_ns =
      whole.Changed() ? kShareOfChange * std::abs(whole.delta_ns()) : kShareOfLoop * loop_ns;
  whole.ns = Medians(views.measured);
  if (std::abs(machine_ns) <= notable_ns) {
    whole.excused_ns = machine_ns;
    return whole;
  }
  whole.ns = {whole.ns[0] + machine_ns / 2, whole.ns[1] - machine_ns / 2};
  whole.machine_ns = machine_ns;
  step.machine_ns += views.in_steps * machine_ns / ((step.count[0] + step.count[1]) / 2);
  return whole;
}

RunTimes Scaled(RunTimes runs, const ProcessComparison& comparison) {
  for (size_t side = 0; side < runs.size(); ++side) {
    for (double& figure : runs[side]) figure *= comparison.scale[side];
  }
  return runs;
}

// The rest lies in first steps that took longer, or before the loop.
double ShareInSteps(const ProcessComparison& comparison, const RunTimes& runs_ns,
                    double Stretch::*figure) {
  const Loops loops = LoopsOf(comparison.processes);
  RunTimes steady_ns;
  for (size_t side = 0; side < loops.size(); ++side) {
    for (const Loop& loop : loops[side]) steady_ns[side].push_back(loop.Total(figure));
  }
  const auto [steady_a_ns, steady_b_ns] = Medians(Scaled(steady_ns, comparison));
  const auto [a_ns, b_ns] = Medians(runs_ns);
  return a_ns + b_ns > steady_a_ns + steady_b_ns ? (steady_a_ns + steady_b_ns) / (a_ns + b_ns) : 1;
}

bool BothUsePageableMemory(const Activity& a, const Activity& b) {
  const auto staged = [](const Activity& activity) {
    return activity.HostCopies().pageable_bytes > activity.HostCopies().bytes / 2;
  };
  return staged(a) && staged(b);
}

// Of the host's code and of each kind of call, in as far as both sides have it.
Noise HostNoise(const Activity& a, const Activity& b, double host_ns, double unevenness) {
  const auto idle_ns = [&](CallKind kind) {
    return std::min(a.Calls(kind).time.In(Part::kGpuIdle), b.Calls(kind).time.In(Part::kGpuIdle));
  };
  Noise noise = kOwnCode.For(host_ns, 0);
  noise.Add(kDriver.For(idle_ns(CallKind::kOther), 0));
  noise.Add(kLaunchCalls.For(idle_ns(CallKind::kLaunch), 0));
  noise.Add(kUnevenLaunchCalls.For(unevenness * idle_ns(CallKind::kLaunch), 0));
  if (a.UsesManagedMemory() && b.UsesManagedMemory()) {
    noise.Add(kFaults.For(std::min(a.code.In(Part::kGpuIdle), b.code.In(Part::kGpuIdle)), 0));
  }
  const bool staged = BothUsePageableMemory(a, b);
  if (staged) noise.Add(kStaging.For(idle_ns(CallKind::kCopy), 0));
  const double latency_ns = idle_ns(CallKind::kWait) + (staged ? 0 : idle_ns(CallKind::kCopy));
  return Independent({noise, kLatency.For(latency_ns, 0)});
}

double MoreSteps(const ProcessComparison& comparison, const Step& step) {
  return step.count[1] * comparison.scale[1] / (step.count[0] * comparison.scale[0]);
}

// 0 where the copies are so small that they take their time however many bytes they have.
double BytesThatTakeTime(const Loop& loop) {
  constexpr double kLeastBytesPerNs = 1;
  const double bytes = loop.Total(&Stretch::copied_bytes);
  return bytes < kLeastBytesPerNs * loop.Total(&Stretch::copies_ns) ? 0 : bytes;
}

}  // namespace

double HostWorkNs(const ScaledRun& scaled) {
  constexpr double kLaunchCallNs = 3e3;
  return scaled.activity.code.Behind(Part::kGpuIdle) +
         scaled.activity.Calls(CallKind::kOther).time.In(Part::kGpuIdle) +
         kLaunchCallNs * scaled.activity.Calls(CallKind::kLaunch).calls;
}

Difference MeasureSteadyIdle(const ProcessComparison& comparison, const RunTimes& runs_ns,
                             Step& step) {
  const Sides<Process>& processes = comparison.processes;
  const Sides<ScaledRun> usual = {comparison.TypicalRun(0, Part::kGpuIdle),
                                  comparison.TypicalRun(1, Part::kGpuIdle)};
  // Host work that the GPU hides matters only where it is close to showing.
  constexpr double kMostHiddenOverIdle = 3;
  const double longer_ns = ShorterNs(runs_ns) + std::abs(MedianChange(runs_ns));
  const double host_ns = std::max(
      ShorterNs(runs_ns),
      std::min({HostWorkNs(usual[0]), HostWorkNs(usual[1]), kMostHiddenOverIdle * longer_ns}));
  const double steps = std::min(usual[0].run->loop->steps * comparison.scale[0],
                                usual[1].run->loop->steps * comparison.scale[1]);

  Views views{.measured = runs_ns,
              .even = runs_ns,
              .in_steps = ShareInSteps(comparison, runs_ns, &Stretch::idle_ns),
              .more_to_do = MoreSteps(comparison, step)};
  Loops loops = LoopsOf(processes);
  Noise pace_noise = kUnknownPace.For(host_ns, 0);
  double unevenness = 0;
  if (host_ns > 0 && std::ranges::all_of(AllOf(loops), [](const Loop* loop) {
        return loop->stretches.front().pace.has_value();
      })) {
    const PaceModel pace(AllOf(loops), host_ns / steps);
    pace_noise = Noise::UpTo(kFloorOverPaceError * steps *
                             pace.ErrorNs(*usual[0].run->loop, *usual[1].run->loop));
    unevenness = pace.Unevenness(*usual[0].run->loop, *usual[1].run->loop);
    for (size_t side = 0; side < loops.size(); ++side) {
      for (size_t i = 0; i < loops[side].size(); ++i) {
        Loop& loop = loops[side][i];
        const double measured_ns = loop.Total(&Stretch::idle_ns);
        loop = pace.Even(loop);
        const double added_ns =
            (measured_ns - loop.Total(&Stretch::idle_ns)) * comparison.scale[side];
        views.even[side][i] = std::max(0.0, views.even[side][i] - added_ns);
      }
    }
  }
  const StepProfiles profiles = ProfileSteps(loops, &Stretch::idle_ns);
  views.typical = Scaled(profiles.typical, comparison);
  views.stall_ns = StallNs(loops);
  const Noise between_runs = HostNoise(usual[0].activity, usual[1].activity, host_ns, unevenness);
  views.noise = Independent(
      {between_runs, pace_noise, FewStepsNoise(loops, host_ns),
       Noise::UpTo(kFloorOverScatter * profiles.scatter * std::ranges::min(comparison.scale))});
  return Judge(views, step);
}

Difference MeasureSteadyCopies(const ProcessComparison& comparison, const RunTimes& runs_ns,
                               Step& step) {
  const Loops loops = LoopsOf(comparison.processes);
  Views views{.measured = runs_ns,
              .even = runs_ns,
              .in_steps = ShareInSteps(comparison, runs_ns, &Stretch::copies_ns)};
  RunTimes bytes;
  double contention = 0;
  for (size_t side = 0; side < loops.size(); ++side) {
    std::vector<double> contentions;
    for (size_t i = 0; i < loops[side].size(); ++i) {
      const Loop& loop = loops[side][i];
      bytes[side].push_back(BytesThatTakeTime(loop));
      views.even[side][i] *= loop.best_copy_share;
      contentions.push_back(1 / loop.best_copy_share - 1);
    }
    contention = std::max(contention, Median(contentions).value_or(0));
  }
  const Sides<double> usual_bytes = Medians(Scaled(bytes, comparison));
  views.typical = views.even;
  views.more_to_do = std::ranges::min(usual_bytes) > 0 ? usual_bytes[1] / usual_bytes[0]
                                                       : MoreSteps(comparison, step);

  const Activity a = comparison.TypicalRun(0, Part::kCopies).activity;
  const Activity b = comparison.TypicalRun(1, Part::kCopies).activity;
  const double shorter_ns = ShorterNs(views.even);
  Noise between_runs = kBus.For(shorter_ns, 0);
  if (a.UsesManagedMemory() && b.UsesManagedMemory()) between_runs.Add(kFaults.For(shorter_ns, 0));
  if (BothUsePageableMemory(a, b)) between_runs.Add(kStaging.For(shorter_ns, 0));
  // Small copies have no best to go by, and their steps must show their noise.
  const Noise within_runs =
      contention > 0
          ? kContention.For(contention * shorter_ns, 0)
          : Noise::UpTo(kFloorOverScatter * ProfileSteps(loops, &Stretch::copies_ns).scatter);
  views.noise = Independent({between_runs, within_runs, FewStepsNoise(loops, shorter_ns)});
  return Judge(views, step);
}

}  // namespace fpprobe::analyzer
