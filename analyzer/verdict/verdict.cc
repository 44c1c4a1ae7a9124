#include "analyzer/verdict/verdict.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/attribute/job.h"
#include "analyzer/compare/resolution.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

void ExplainJobs(const Comparisons& comparisons, const Rules& rules, Analysis& analysis) {
  std::vector<Attribution>& causes = analysis.explanation.causes;
  for (const Job& job : comparisons.jobs) {
    const ProcessComparison& comparison = comparisons.processes[job.decisive];
    const size_t first = causes.size();
    JobCallers callers(comparisons.entries[job.decisive], analysis.kernels, *analysis.sites,
                       rules.tuning);
    ExplainJob({job, comparison, comparisons.entries[job.decisive], analysis.kernels, rules,
                *analysis.sites, callers},
               analysis.parts, analysis.explanation);
    for (size_t i = first; i < causes.size() && comparisons.processes.size() > 1; ++i) {
      const Sides<Process>& pair = comparison.processes;
      causes[i].diagnosis.facts.push_back(
          SlowFact(Metric::kProcess, pair[causes[i].delta_ns > 0 ? 1 : 0].name));
    }
  }
  analysis.unexplained_ns = analysis.delta_ns;
  for (Attribution& cause : causes) {
    cause.delta_ns = std::round(cause.delta_ns);
    analysis.unexplained_ns -= cause.delta_ns;
  }
  std::ranges::stable_sort(causes, std::greater(), [](const Attribution& cause) {
    return std::pair(cause.leads, std::abs(cause.delta_ns));
  });
}

std::string WhyUnsettled(const Parts& parts, const Reach& reach, size_t runs) {
  const PartKind& kind = *reach.noisiest;
  const Difference& time = parts[kind.part].difference;
  std::string text =
      absl::StrFormat("%s went from %s to %s, which its noise can neither confirm nor rule out",
                      parts.TitleOf(kind.part), FormatTime(time.ns[0]), FormatTime(time.ns[1]));
  if (runs > 0) absl::StrAppendFormat(&text, "; about %d runs a side would settle it", runs);
  if (kind.part == Part::kGpuWork) text += "; check that no other process uses the GPU";
  return text;
}

// Marks the part that is to blame if a scope could hide a change that matters.
bool IsUnsettled(Scope scope, Analysis& analysis) {
  if (!CouldHide(analysis.parts, scope, kLargestUnseenShare, /*losses_only=*/false)) return false;
  const Reach reach = ReachOf(analysis.parts, scope);
  analysis.parts[reach.noisiest->part].unsettled = true;
  analysis.runs_needed = reach.RunsNeeded(kLargestUnseenShare * std::ranges::min(reach.ns));
  analysis.why_inconclusive = WhyUnsettled(analysis.parts, reach, analysis.runs_needed);
  return true;
}

// A small change that is sure must not pass for the whole beside a larger one that isn't.
void MarkLargerDoubts(Analysis& analysis) {
  if (!analysis.parts.step) return;
  const double steps_ns = std::ranges::min(ReachOf(analysis.parts, Scope::kSteadyParts).ns);
  const double least_ns = std::max(std::abs(analysis.delta_ns), kLargestUnseenShare / 2 * steps_ns);
  for (const PartKind& kind : PartKinds()) {
    PartTimes& part = analysis.parts[kind.part];
    const Difference& time = part.difference;
    part.unsettled = part.steady && std::abs(time.delta_ns() - time.excused_ns) > least_ns;
  }
}

// Nor may it give the direction if the steps went far the other way. Short of that its cause is
// still worth telling, since a busy host moves launch-bound steps by a third.
bool IsOutweighed(const Analysis& analysis) {
  constexpr double kFarShare = 0.5;
  const Reach steps = ReachOf(analysis.parts, Scope::kSteadyParts);
  return steps.delta_ns * analysis.delta_ns < 0 &&
         std::abs(steps.delta_ns) > kFarShare * std::ranges::min(steps.ns);
}

// Where a trace ends early, its lack of a kernel means nothing. But if each side has kernels of its
// own, the launches that they share can't stand for the whole.
bool EachSideHasOwnKernels(const Analysis& analysis) {
  const auto lacks_some = [&](size_t side) {
    return std::ranges::any_of(analysis.kernels,
                               [&](const KernelEntry& kernel) { return !kernel.sides[side]; });
  };
  return lacks_some(0) && lacks_some(1);
}

void SayWhyUnsettled(Analysis& analysis) {
  if (!analysis.timed) {
    analysis.why_inconclusive = "no process was timed on both sides (a count trace has no times)";
  } else if (!analysis.parts[Part::kGpuWork].judged ||
             (analysis.parts.shared_launches_only && analysis.kernels.empty())) {
    analysis.why_inconclusive = "the traces have no timed launch in common";
  } else if (analysis.parts.shared_launches_only && EachSideHasOwnKernels(analysis)) {
    analysis.why_inconclusive = "a trace is incomplete, and the sides ran different kernels";
  } else if (!IsUnsettled(Scope::kSteadyParts, analysis)) {
    IsUnsettled(Scope::kWholeRun, analysis);
  }
}

// What is done once never outweighs the steps, nor a change that their noise may be hiding.
void SetOpposedPartsApart(Parts& parts) {
  if (!parts.step) return;
  double steady_ns = 0;
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = parts[kind.part];
    if (part.steady && part.Changed()) steady_ns += part.difference.delta_ns();
  }
  if (steady_ns == 0 &&
      CouldHide(parts, Scope::kSteadyParts, kLargestUnseenShare, /*losses_only=*/false)) {
    steady_ns = ReachOf(parts, Scope::kSteadyParts).delta_ns;
  }
  for (const PartKind& kind : PartKinds()) {
    PartTimes& part = parts[kind.part];
    part.set_apart = !part.steady && part.Changed() && part.difference.delta_ns() * steady_ns < 0;
  }
}

}  // namespace

void ReachVerdict(const Comparisons& comparisons, const Rules& rules, Analysis& analysis) {
  SetOpposedPartsApart(analysis.parts);
  analysis.resolution = ResolutionOf(analysis.parts);
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    if (!part.Counts()) continue;
    analysis.delta_ns += std::round(part.difference.ns[1]) - std::round(part.difference.ns[0]);
    analysis.spread_ns = std::hypot(analysis.spread_ns, part.difference.spread_ns());
  }
  if (analysis.parts.step && IsOutweighed(analysis) && IsUnsettled(Scope::kSteadyParts, analysis)) {
    analysis.delta_ns = analysis.spread_ns = 0;
    analysis.verdict = Verdict::kInconclusive;
    return;
  }
  ExplainJobs(comparisons, rules, analysis);
  if (analysis.delta_ns != 0) {
    analysis.verdict = analysis.delta_ns > 0 ? Verdict::kSlower : Verdict::kFaster;
    return MarkLargerDoubts(analysis);
  }
  if (analysis.why_inconclusive.empty()) SayWhyUnsettled(analysis);
  analysis.verdict = analysis.why_inconclusive.empty() ? Verdict::kSame : Verdict::kInconclusive;
}

}  // namespace fpprobe::analyzer
