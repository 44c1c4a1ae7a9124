#include "analyzer/explain/losses.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

// The host's times are too unsteady for a smaller part of a loss to be called a cause.
constexpr double kLeastBidShare = 0.05;
// Nor is a cause sure that has less than this, since it may be another's effect.
constexpr double kLeastSureShare = 0.25;

std::vector<double> GrantBids(const std::vector<std::pair<const SideCause*, Bid>>& bids,
                              double lost_ns) {
  double measured_ns = 0;
  for (const auto& [cause, bid] : bids) measured_ns += std::max(0.0, bid.measured_ns);
  const double scale = measured_ns > lost_ns ? lost_ns / measured_ns : 1;
  double rest_ns = lost_ns - measured_ns * scale;
  std::vector<double> granted;
  for (const auto& [cause, bid] : bids) {
    const double own_ns = std::max(0.0, bid.measured_ns) * scale;
    const double effects_ns = std::clamp(bid.at_most_ns - own_ns, 0.0, std::max(0.0, rest_ns));
    rest_ns -= effects_ns;
    granted.push_back(own_ns + effects_ns);
  }
  return granted;
}

}  // namespace

ProcessView ViewOf(const ProcessComparison& comparison, size_t side, Part part) {
  ProcessView view{comparison.TypicalRun(side, part), kSideNames[side]};
  const Process& process = comparison.processes[side];
  if (process.cold != nullptr) view.coldest_jit_ns = process.cold->jit.compile_ns;
  for (const Run* run : process.timed) {
    view.coldest_jit_ns = std::max(view.coldest_jit_ns, run->jit.compile_ns);
  }
  return view;
}

LossSettler::LossSettler(const ProcessComparison& comparison, Part part, SiteResolver& sites,
                         PartExplanation& result)
    : result_(result) {
  const Sides<ProcessView> views = {ViewOf(comparison, 0, part), ViewOf(comparison, 1, part)};
  for (size_t slow = 0; slow < views.size(); ++slow) {
    losses_[slow] = {.part = part,
                     .fast = views[1 - slow],
                     .slow = views[slow],
                     .habits = HabitsOf(views[slow], views[1 - slow]),
                     .sites = &sites};
  }
}

double LossSettler::Settle(Where where, double delta_ns, Sides<std::vector<KernelShare>> kernels) {
  if (delta_ns == 0) return 0;
  const size_t slow = delta_ns > 0 ? 1 : 0;
  for (std::vector<KernelShare>& shares : kernels) {
    std::ranges::stable_sort(shares, std::greater(), &KernelShare::ns);
  }
  Loss& loss = losses_[slow];
  loss.where = where;
  loss.ns = std::abs(delta_ns);
  loss.slow.kernels = std::move(kernels[slow]);
  loss.fast.kernels = std::move(kernels[1 - slow]);

  std::vector<std::pair<const SideCause*, Bid>> bids;
  for (const SideCause* cause : SideCatalogue()) {
    if (std::optional<Bid> bid = cause->bid(loss)) bids.emplace_back(cause, *std::move(bid));
  }
  const std::vector<double> granted = GrantBids(bids, loss.ns);
  double taken_ns = 0;
  for (size_t i = 0; i < bids.size(); ++i) {
    auto& [cause, bid] = bids[i];
    if (granted[i] < kLeastBidShare * loss.ns) continue;
    if (granted[i] < kLeastSureShare * loss.ns) {
      bid.confidence = std::min(bid.confidence, Confidence::kMedium);
    }
    result_.causes.push_back(
        {cause->id, std::copysign(granted[i], delta_ns), bid.confidence, std::move(bid.account)});
    taken_ns += result_.causes.back().delta_ns;
    std::ranges::move(bid.ruled_out, std::back_inserter(result_.ruled_out));
  }
  return taken_ns;
}

PartExplanation ExplainHostPart(const ProcessComparison& comparison, const PartKind& kind,
                                SiteResolver& sites) {
  Where where = Where::kGaps;
  if (kind.part == Part::kCopies || kind.part == Part::kSetUpCopies) where = Where::kCopies;
  if (kind.part == Part::kCodeLoading) where = Where::kCodeLoading;
  const double delta_ns = (*comparison.parts)[kind.part].difference.delta_ns();
  PartExplanation result;
  LossSettler settler(comparison, where == Where::kCopies ? Part::kCopies : kind.part, sites,
                      result);
  const double rest_ns = delta_ns - settler.Settle(where, delta_ns);
  // A change that barely clears the noise, and that no count supports, may still be noise.
  const double noise_ns = (*comparison.parts)[kind.part].difference.noise_ns();
  if (std::abs(delta_ns) < 2 * noise_ns && !settler.habits(delta_ns > 0 ? 1 : 0).Any()) {
    for (Attribution& cause : result.causes)
      cause.confidence = std::min(cause.confidence, Confidence::kMedium);
  }
  if (std::abs(rest_ns) > kNotableRemainder * std::abs(delta_ns)) {
    result.notes.push_back(
        absl::StrFormat("%s outside the kernels: %s", FormatTimeChange(rest_ns), kind.title));
  }
  return result;
}

}  // namespace fpprobe::analyzer
