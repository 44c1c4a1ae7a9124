#include "analyzer/attribute/job.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analyzer/attribute/gpu_work.h"
#include "analyzer/compare/resolution.h"
#include "analyzer/match/owner.h"

namespace fpprobe::analyzer {
namespace {

double CauseSize(const Attribution& cause) { return std::abs(cause.delta_ns); }

template <typename Item>
void AddMissing(const std::vector<Item>& more, std::vector<Item>& items) {
  for (const Item& item : more) {
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
}

// In a short run, one miss in a compiler's cache can outweigh steps that are five times slower.
bool StepsChangedMuch(const Parts& parts) {
  if (!parts.step) return false;
  const auto [fast_ns, slow_ns] = std::ranges::minmax(parts.step->EvenNs());
  return slow_ns > (1 + kLargestUnseenShare) * fast_ns;
}

// A cause that cost time in several parts is told once, as in the part where it cost most.
std::vector<Attribution> MergeAcrossParts(std::vector<Attribution> causes) {
  std::ranges::stable_sort(causes, std::greater(), CauseSize);
  std::map<std::tuple<CauseId, std::optional<size_t>, bool, Symptom>, size_t> places;
  std::vector<Attribution> merged;
  for (Attribution& cause : causes) {
    const auto [place, is_new] = places.try_emplace(
        {cause.id, cause.kernel, cause.delta_ns > 0, cause.diagnosis.Apart()}, merged.size());
    if (is_new) {
      merged.push_back(std::move(cause));
      continue;
    }
    merged[place->second].delta_ns += cause.delta_ns;
    merged[place->second].leads |= cause.leads;
    Diagnosis& first = merged[place->second].diagnosis;
    if (first.source.empty()) first.source = cause.diagnosis.source;
    if (first.callers.empty()) first.callers = cause.diagnosis.callers;
    // Figures for another stretch of the run would read as this one's.
    if (first.when == cause.diagnosis.when) AddMissing(cause.diagnosis.facts, first.facts);
    AddMissing(cause.diagnosis.remedies, first.remedies);
  }
  return merged;
}

// Kernels that only the slower side runs must be loaded too, which is an effect of whatever made a
// library run them. Returns whether a cause took the time.
bool AbsorbLoading(const JobCase& job, double delta_ns, std::vector<Attribution>& causes) {
  const size_t slow = delta_ns > 0 ? 1 : 0;
  const auto is_new = [&](size_t entry) {
    const KernelEntry& kernel = job.kernels[entry];
    return (kernel.swapped || !kernel.sides[1 - slow]) && kernel.sides[slow] &&
           OwnerOf(kernel.sides[slow]->kernel()) == Owner::kLibrary;
  };
  const auto weight = [&](const Attribution& cause) {
    const bool brings =
        cause.kernel ? is_new(*cause.kernel)
                     : cause.id == CauseId::kLaunchCount || cause.diagnosis.is_framework_change;
    return brings && cause.delta_ns * delta_ns > 0 ? CauseSize(cause) : 0;
  };
  const auto root = std::ranges::max_element(causes, {}, weight);
  if (root == causes.end() || weight(*root) == 0 || std::ranges::none_of(job.entries, is_new)) {
    return false;
  }
  root->delta_ns += delta_ns;
  root->diagnosis.facts.emplace_back(Fact{Metric::kLoadingTime}).values[slow] = std::abs(delta_ns);
  return true;
}

// Whether the added steps, at the price of the other side's, account for a part's change.
bool IsMoreSteps(const JobCase& job, const PartTimes& part) {
  const Parts& parts = *job.comparison.parts;
  // With another kernel in it, a step needn't be the same work.
  const auto is_swapped = [&](size_t entry) { return job.kernels[entry].swapped; };
  if (!parts.step || parts.fixed_time || !part.steady ||
      std::ranges::any_of(job.entries, is_swapped))
    return false;
  const auto [fewer, more] = std::ranges::minmax(parts.step->count);
  const size_t few = parts.step->count[0] == fewer ? 0 : 1;
  const double added_ns = part.difference.ns[few] * (more / fewer - 1);
  return std::abs((few == 0 ? added_ns : -added_ns) / part.difference.delta_ns() - 1) <=
         job.rules.tuning.minor_share;
}

void ExplainPart(const JobCase& job, Part part, Explanation& result) {
  const Parts& parts = *job.comparison.parts;
  const Difference& time = parts[part].difference;
  const double delta_ns = time.delta_ns();
  if (parts.MayHoldUnreportedWork(part)) {
    result.remainders.push_back({delta_ns, Where::kGaps, part});
    return;
  }
  const size_t slow = delta_ns > 0 ? 1 : 0;
  const bool is_work = part == Part::kGpuWork || part == Part::kSetUpWork;
  const bool is_copies = part == Part::kCopies || part == Part::kSetUpCopies;
  LossSettler settler(job.comparison,
                      is_work     ? Part::kGpuWork
                      : is_copies ? Part::kCopies
                                  : part,
                      job.rules, job.sites, job.callers, result);
  if (part == Part::kGpuWork && job.job.rebalanced) {
    const std::vector<Straggler>& stragglers = job.job.stragglers;
    const auto own = std::ranges::find(stragglers, slow, &Straggler::side);
    settler.loss(slow).straggler = own != stragglers.end() ? &*own : stragglers.data();
    return settler.Settle(Where::kOthersWork, delta_ns, delta_ns);
  }
  if (IsMoreSteps(job, parts[part])) {
    return settler.Settle(Where::kMoreSteps, delta_ns, delta_ns);
  }
  if (is_work) return ExplainGpuWork(job, part, settler, result);

  const size_t first = result.causes.size();
  const bool is_loading = part == Part::kCodeLoading;
  settler.Settle(is_loading  ? Where::kCodeLoading
                 : is_copies ? Where::kCopies
                             : Where::kGaps,
                 delta_ns, delta_ns);
  if (is_loading && result.causes.size() == first && AbsorbLoading(job, delta_ns, result.causes)) {
    result.remainders.pop_back();
  }
  // A change that barely clears the noise, and that no count supports, may still be noise.
  if (std::abs(delta_ns) >= 2 * time.noise_ns() || settler.loss(slow).habits.Any()) return;
  for (Attribution& cause : std::span(result.causes).subspan(first)) {
    cause.confidence = std::min(cause.confidence, Confidence::kMedium);
  }
}

}  // namespace

void ExplainJob(const JobCase& job, const Parts& whole, Explanation& result) {
  std::vector<Attribution> others = std::exchange(result.causes, {});
  for (const PartKind& kind : PartKinds()) {
    if (whole[kind.part].Counts() && (*job.comparison.parts)[kind.part].Changed()) {
      const size_t first = result.causes.size();
      ExplainPart(job, kind.part, result);
      for (Attribution& cause : std::span(result.causes).subspan(first)) {
        cause.leads = whole[kind.part].steady && StepsChangedMuch(whole);
      }
    }
  }
  std::ranges::move(MergeAcrossParts(std::move(result.causes)), std::back_inserter(others));
  result.causes = std::move(others);
}

}  // namespace fpprobe::analyzer
