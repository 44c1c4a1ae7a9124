#include "analyzer/explain/verdict.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <tuple>

#include "analyzer/compare/resolution.h"
#include "analyzer/explain/figures.h"
#include "analyzer/explain/gpu_work.h"
#include "analyzer/explain/losses.h"
#include "analyzer/explain/stragglers.h"

namespace fpprobe::analyzer {
namespace {

double CauseSize(const Attribution& cause) { return std::abs(cause.delta_ns); }

// A cause that cost time in several parts is told once, as in the part where it cost most.
std::vector<Attribution> MergeAcrossParts(std::vector<Attribution> causes) {
  std::ranges::stable_sort(causes, std::greater(), CauseSize);
  std::map<std::tuple<std::string_view, std::optional<size_t>, bool>, size_t> places;
  std::vector<Attribution> merged;
  for (Attribution& cause : causes) {
    const auto [place, is_new] =
        places.try_emplace({cause.id, cause.kernel, cause.delta_ns > 0}, merged.size());
    if (is_new) {
      merged.push_back(std::move(cause));
      continue;
    }
    Attribution& first = merged[place->second];
    first.delta_ns += cause.delta_ns;
    if (first.account.source.empty()) first.account.source = cause.account.source;
    for (std::string& line : cause.account.evidence) {
      if (std::ranges::count(first.account.evidence, line) > 0) continue;
      first.account.evidence.push_back(std::move(line));
    }
  }
  return merged;
}

// The slowest rank's kernels took longer only because it was given the others' work.
Attribution AbsorbIntoImbalance(const Job& job, double delta_ns) {
  const size_t slow = delta_ns > 0 ? 1 : 0;
  const auto straggler = std::ranges::find(job.stragglers, slow, &Straggler::side);
  Account account =
      AccountOfStraggler(straggler != job.stragglers.end() ? *straggler : job.stragglers[0]);
  account.evidence.emplace_back("all ranks together did as much GPU work on both sides");
  return {kCommunicationId, delta_ns, Confidence::kHigh, std::move(account)};
}

// Kernels that only the slower side runs must be loaded too, which is an effect of whatever brought
// them. Returns whether a cause took the time.
bool AbsorbLoading(double delta_ns, const std::vector<size_t>& entries, const Analysis& analysis,
                   std::vector<Attribution>& causes) {
  const size_t slow = delta_ns > 0 ? 1 : 0;
  const auto is_new = [&](size_t entry) {
    const KernelEntry& kernel = analysis.kernels[entry];
    return kernel.swapped || !kernel.sides[1 - slow];
  };
  const auto weight = [&](const Attribution& cause) {
    const bool brings =
        cause.kernel ? is_new(*cause.kernel) : std::string_view(cause.id) == "launch-count";
    return brings && cause.delta_ns * delta_ns > 0 ? CauseSize(cause) : 0;
  };
  const auto root = std::ranges::max_element(causes, {}, weight);
  if (root == causes.end() || weight(*root) == 0 || std::ranges::none_of(entries, is_new))
    return false;
  root->delta_ns += delta_ns;
  root->account.evidence.push_back(absl::StrFormat("with %s for loading the code that only %s runs",
                                                   FormatTime(std::abs(delta_ns)),
                                                   kSideNames[slow]));
  return true;
}

// What the added steps cost at the price of the other side's, in every steady part.
double MoreStepsShare(const ProcessComparison& comparison, const PartTimes& part) {
  const Parts& parts = *comparison.parts;
  if (!parts.step || parts.fixed_time || !part.steady) return 0;
  const auto [fewer, more] = std::ranges::minmax(parts.step->count);
  const size_t few = parts.step->count[0] == fewer ? 0 : 1;
  const double added_ns = part.difference.ns[few] * (more / fewer - 1);
  return (few == 0 ? added_ns : -added_ns) / part.difference.delta_ns();
}

// Where the steps' number accounts for a part's change, nothing else in the part needs explaining.
std::optional<Attribution> AttributeToSteps(const ProcessComparison& comparison,
                                            const PartTimes& part) {
  constexpr double kLeftOver = 0.25;
  if (std::abs(MoreStepsShare(comparison, part) - 1) > kLeftOver) return std::nullopt;
  const Sides<double>& count = comparison.parts->step->count;
  return Attribution{
      "launch-count",
      part.difference.delta_ns(),
      Confidence::kHigh,
      {.title = "more steps",
       .evidence = {absl::StrFormat("%s → %s steps, each of which takes about as long",
                                    FormatCount(count[0]), FormatCount(count[1]))},
       .advice = "check that both sides were given the same problem; if so, look at what decides "
                 "when the loop ends, such as a tolerance or the precision"}};
}

void ExplainJob(const Job& job, const Comparisons& comparisons, double& largest_ns,
                Analysis& analysis) {
  const ProcessComparison& comparison = comparisons.processes[job.decisive];
  std::vector<Attribution> causes;
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = (*comparison.parts)[kind.part];
    if (!analysis.parts[kind.part].Counts() || !part.Changed()) continue;
    const double delta_ns = part.difference.delta_ns();
    if (kind.part == Part::kGpuWork && job.rebalanced) {
      causes.push_back(AbsorbIntoImbalance(job, delta_ns));
      continue;
    }
    if (std::optional<Attribution> steps = AttributeToSteps(comparison, part)) {
      causes.push_back(*std::move(steps));
      continue;
    }
    PartExplanation found =
        kind.part == Part::kGpuWork || kind.part == Part::kSetUpWork
            ? ExplainGpuWork(comparison, kind.part, comparisons.entries[job.decisive],
                             analysis.kernels, *analysis.sites)
            : ExplainHostPart(comparison, kind, *analysis.sites);
    if (kind.part == Part::kCodeLoading && found.causes.empty() &&
        AbsorbLoading(delta_ns, comparisons.entries[job.decisive], analysis, causes)) {
      continue;
    }
    std::ranges::move(found.causes, std::back_inserter(causes));
    std::ranges::move(found.notes, std::back_inserter(analysis.unexplained_notes));
    if (std::abs(delta_ns) > largest_ns) {
      largest_ns = std::abs(delta_ns);
      analysis.ruled_out = std::move(found.ruled_out);
      analysis.most_changed_kernel = found.ruled_out_in;
    }
  }
  for (Attribution& cause : MergeAcrossParts(std::move(causes))) {
    if (comparisons.processes.size() > 1) {
      cause.account.evidence.push_back(
          absl::StrFormat("in '%s'", comparison.processes[cause.delta_ns > 0 ? 1 : 0].name));
    }
    analysis.causes.push_back(std::move(cause));
  }
}

std::string WhyUnsettled(const Parts& parts, const Reach& reach, size_t runs) {
  const PartKind& kind = *reach.noisiest;
  const Difference& time = parts[kind.part].difference;
  std::string text =
      absl::StrFormat("%s went from %s to %s, which its noise can neither confirm nor rule out",
                      kind.title, FormatTime(time.ns[0]), FormatTime(time.ns[1]));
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

void SayWhyUnsettled(Analysis& analysis) {
  if (!analysis.timed) {
    analysis.why_inconclusive = "no process was timed on both sides (a count trace has no times)";
  } else if (!analysis.parts[Part::kGpuWork].judged ||
             (analysis.parts.shared_launches_only && analysis.kernels.empty())) {
    analysis.why_inconclusive = "the traces have no timed launch in common";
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

void ReachVerdict(const Comparisons& comparisons, Analysis& analysis) {
  SetOpposedPartsApart(analysis.parts);
  analysis.resolution = ResolutionOf(analysis.parts);
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    if (!part.Counts()) continue;
    analysis.delta_ns += std::round(part.difference.ns[1]) - std::round(part.difference.ns[0]);
    analysis.spread_ns = std::hypot(analysis.spread_ns, part.difference.spread_ns());
  }
  double largest_ns = 0;
  for (const Job& job : comparisons.jobs) ExplainJob(job, comparisons, largest_ns, analysis);
  analysis.unexplained_ns = analysis.delta_ns;
  for (Attribution& cause : analysis.causes) {
    cause.delta_ns = std::round(cause.delta_ns);
    analysis.unexplained_ns -= cause.delta_ns;
  }
  std::ranges::stable_sort(analysis.causes, std::greater(), CauseSize);

  if (analysis.delta_ns != 0) {
    analysis.verdict = analysis.delta_ns > 0 ? Verdict::kSlower : Verdict::kFaster;
    return;
  }
  if (analysis.why_inconclusive.empty()) SayWhyUnsettled(analysis);
  analysis.verdict = analysis.why_inconclusive.empty() ? Verdict::kSame : Verdict::kInconclusive;
}

}  // namespace fpprobe::analyzer
