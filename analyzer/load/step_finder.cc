#include "analyzer/load/step_finder.h"

#include <algorithm>
#include <functional>
#include <span>

#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostStretches = 64;
constexpr uint64_t kFewestSteps = 5;
constexpr size_t kMostCandidates = 256;
// A regular step has within this factor of the usual number of launches. A solver's inner loop
// varies, and so does the order in which streams take turns.
constexpr double kRegularFactor = 2;
constexpr double kLeastRegularShare = 0.8;

struct Candidate {
  StepPlan plan;
  double score = 0;
};

// For each stretch, by how much `figure` grows in a step.
template <typename Figure>
std::vector<double> PerStep(std::span<const StepMark> marks, Figure StepMark::*figure) {
  std::vector<double> rates;
  for (size_t i = 1; i < marks.size(); ++i) {
    rates.push_back(static_cast<double>(marks[i].*figure - marks[i - 1].*figure) /
                    static_cast<double>(marks[i].step - marks[i - 1].step));
  }
  return rates;
}

// Without the irregular stretches at either end.
std::optional<StepPlan> PlanOf(const Anchor& anchor) {
  const std::vector<StepMark> marks = anchor.Marks();
  const std::vector<double> launches = PerStep(marks, &StepMark::launch);
  const double usual = Median(launches).value_or(0);
  const auto is_regular = [&](double count) {
    return count <= kRegularFactor * usual && kRegularFactor * count >= usual;
  };
  const auto first = std::ranges::find_if(launches, is_regular);
  const auto end = std::find_if(launches.rbegin(), launches.rend(), is_regular).base();
  if (first >= end || static_cast<double>(std::count_if(first, end, is_regular)) <
                          kLeastRegularShare * static_cast<double>(end - first)) {
    return std::nullopt;
  }
  StepPlan plan{
      static_cast<double>(anchor.count()),
      {marks.begin() + (first - launches.begin()), marks.begin() + (end - launches.begin()) + 1}};
  if (plan.marks.back().step - plan.marks.front().step + 1 < kFewestSteps) return std::nullopt;
  // A step with much else in it is a step all the same. Launches in quick succession are not.
  for (auto count = launches.begin(); count != launches.end(); ++count) {
    if ((count >= first && count < end) || *count > usual) continue;
    const auto i = static_cast<size_t>(count - launches.begin());
    plan.steps -= static_cast<double>(marks[i + 1].step - marks[i].step);
  }
  return plan;
}

double ScoreOf(const StepPlan& plan, std::span<const Anchor* const> anchors) {
  constexpr double kNearlyEveryStep = 0.9;
  const StepMark& first = plan.marks.front();
  const StepMark& last = plan.marks.back();
  const auto steps = static_cast<double>(last.step - first.step + 1);
  const uint64_t quarter = (last.launch - first.launch) / 4;
  const auto members = std::ranges::count_if(anchors, [&](const Anchor* other) {
    return static_cast<double>(other->count()) >= kNearlyEveryStep * steps &&
           other->first_launch() <= first.launch + quarter &&
           other->last_launch() + quarter >= last.launch;
  });
  return static_cast<double>(members) * steps *
         Median(PerStep<int64_t>(plan.marks, &StepMark::time_ns)).value_or(0);
}

}  // namespace

void Anchor::KeepLast() {
  marks_.push_back(last_);
  if (marks_.size() <= kMostStretches) return;
  stride_mask_ = 2 * stride_mask_ + 1;
  std::erase_if(marks_, [&](const StepMark& mark) { return (mark.step & stride_mask_) != 0; });
}

std::vector<StepMark> Anchor::Marks() const {
  std::vector<StepMark> marks = marks_;
  // The last stretch takes the steps that are left over.
  marks.back() = last_;
  return marks;
}

std::optional<StepPlan> FindSteps(const std::deque<Anchor>& anchors) {
  std::vector<const Anchor*> repeated;
  for (const Anchor& anchor : anchors) {
    if (anchor.count() >= kFewestSteps) repeated.push_back(&anchor);
  }
  // Those of the main loop are spread over most of the run. The latest stand for an autotuned one.
  std::ranges::stable_sort(repeated, std::greater(), &Anchor::last_launch);
  std::vector<const Anchor*> candidates = repeated;
  if (candidates.size() > kMostCandidates) {
    std::ranges::stable_sort(
        candidates.begin() + kMostCandidates / 2, candidates.end(), std::greater(),
        [](const Anchor* anchor) { return anchor->last_launch() - anchor->first_launch(); });
    candidates.resize(kMostCandidates);
  }
  // Of those that come equally often, the earliest has the start of the step.
  std::ranges::stable_sort(candidates, {}, &Anchor::first_launch);
  constexpr double kClearlyBetter = 1.05;
  std::optional<Candidate> best;
  for (const Anchor* anchor : candidates) {
    std::optional<StepPlan> plan = PlanOf(*anchor);
    const double score = plan ? ScoreOf(*plan, repeated) : 0;
    if (score > (best ? kClearlyBetter * best->score : 0)) best = {*std::move(plan), score};
  }
  return best ? std::optional(std::move(best->plan)) : std::nullopt;
}

}  // namespace fpprobe::analyzer
