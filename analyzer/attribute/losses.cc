#include "analyzer/attribute/losses.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/attribute/differences.h"
#include "analyzer/attribute/resolver.h"
#include "analyzer/attribute/undoing.h"
#include "analyzer/cost/prices.h"
#include "analyzer/cost/wait_change.h"
#include "analyzer/match/aligned_lines.h"

namespace fpprobe::analyzer {
namespace {

// The best basis that both have. Null for both if either lacks its code.
Sides<const Workload*> CommonWorkloads(const KernelProfile& fast, const KernelProfile& slow) {
  if (!fast.code || !slow.code) return {};
  const CodeProfile& x = *fast.code;
  const CodeProfile& y = *slow.code;
  if (x.executed_work && y.executed_work && x.executed_work->scaled == y.executed_work->scaled) {
    return {&*x.executed_work, &*y.executed_work};
  }
  if (x.sampled_work && y.sampled_work) return {x.sampled_work.get(), y.sampled_work.get()};
  return {&x.estimated_work, &y.estimated_work};
}

// PTX probes count the operands of slow paths themselves, and a rewrite shows in the code alone.
bool RestsOnPtxEstimates(const Bid& bid, const KernelChange& change) {
  return change.slow.work != nullptr && change.slow.work->scaled && !bid.is_tested &&
         !bid.claim.rewrites && bid.id != CauseId::kSubnormalSlowPath &&
         bid.id != CauseId::kMathSlowPath;
}

// The slow build's sampled launches were heavier ones than the fast build's, or the change lies
// mostly in them. Either way their counts may show what the other launches never did.
bool RestsOnUnlikeLaunches(const Bid& bid, const KernelChange& change) {
  return change.tuning.MuchMore(change.counted_excess, 1) && !bid.is_tested && !bid.claim.rewrites;
}

// Counts explain the time of the launches that they are from. So where those were longer or shorter
// than the average, the loss is taken as fewer or more launches of their kind.
void FitToCountedLaunches(KernelChange& change) {
  if (change.slow.work == nullptr || !change.slow.work->executed()) return;
  const KernelProfile& fast = *change.fast.profile;
  change.counted_excess =
      change.slow.profile->SampledFactor(change.slow_ns / change.slow.launches) /
      fast.SampledFactor(change.fast_ns);
  const double factor = fast.UnevenFactor(change.fast_ns);
  change.fast_ns *= factor;
  change.slow_ns *= factor;
  change.launches /= factor;
}

// Kernels that were launched a different number of times are compared by the work of one launch of
// the fast one. `scaled` then holds the slow one's workload.
KernelChange ChangeOf(const Loss& loss, const Sides<Shape>& shapes,
                      std::optional<Workload>& scaled) {
  const KernelShare& fast = loss.fast.kernels[0];
  const KernelShare& slow = loss.slow.kernels[0];
  const Sides<const Workload*> work = CommonWorkloads(*fast.profile, *slow.profile);
  const auto build = [&](const KernelProfile& profile, size_t side) {
    return Build{&profile, shapes[side],
                 ResidencyOf(profile.kernel(), shapes[side], profile.run.gpu), work[side]};
  };
  KernelChange change{build(*fast.profile, 0), build(*slow.profile, 1), fast.ns / fast.launches,
                      loss.tuning};
  for (const auto& [lines, mix] : AlignLines({fast.profile, slow.profile}, Basis::kStatic)) {
    if (lines[0] && lines[1]) change.former_lines[*lines[1]] = *lines[0];
  }
  change.slow_ns = slow.ns / fast.launches;
  change.slow.launches = slow.launches / fast.launches;
  if (work[1] != nullptr && change.slow.launches != 1) {
    change.slow.work = &scaled.emplace(work[1]->Times(change.slow.launches));
  }
  return change;
}

bool CanJudge(const Detector& detector, const KernelChange& change) {
  return !detector.needs_code || change.slow.work != nullptr;
}

// Of usual suspects, and of claims that came to next to nothing.
std::vector<Acquittal> Acquit(const Loss& loss, const KernelChange* change,
                              const std::vector<Bid>& bids) {
  std::vector<Acquittal> acquittals;
  const bool rewritten =
      std::ranges::any_of(bids, [](const Bid& bid) { return bid.claim.rewrites; });
  double given_ns = 0;
  for (const Bid& bid : bids) given_ns += bid.given_ns;
  const bool is_explained = given_ns > (1 - loss.tuning.least_share) * loss.ns;
  for (const CauseId id : AllCauses()) {
    const Detector& detector = DetectorOf(id);
    const auto bid = std::ranges::find(bids, id, &Bid::id);
    const bool claimed = bid != bids.end();
    if (claimed && bid->given_ns > 0 && detector.acquit_run != nullptr) {
      std::ranges::move(detector.acquit_run(loss), std::back_inserter(acquittals));
    }
    if (change == nullptr || rewritten || (claimed && (bid->given_ns > 0 || bid->root))) continue;
    if (claimed && bid->test && bid->test->most_ns < loss.tuning.minor_share * loss.ns) {
      using enum Acquittal::Reason;
      acquittals.push_back(
          {bid->claim.diagnosis.symptom, bid->test->most_ns == 0 ? kNoGain : kLittleGain});
    } else if (claimed && bid->own_price_ns > 0 && !bid->claim.forecast_ns) {
      // The price may be why time is left unexplained, so it must be slight at its very worst,
      // and be of launches that show the change.
      const Spending& spending = bid->claim.spending;
      if (!is_explained &&
          (change->tuning.MuchMore(1, change->counted_excess) || spending.cycles <= 0 ||
           !change->slow.work->IsAmount(spending) ||
           MostNs(*change, spending) * change->launches > loss.tuning.minor_share * loss.ns)) {
        continue;
      }
      acquittals.push_back({bid->claim.diagnosis.symptom, Acquittal::Reason::kTooLittle});
    } else if (detector.acquit != nullptr && CanJudge(detector, *change)) {
      if (auto acquittal = detector.acquit(*change)) acquittals.push_back(*std::move(acquittal));
    }
  }
  std::ranges::stable_sort(acquittals, {}, [](const Acquittal& acquittal) {
    return std::pair(acquittal.reason < Acquittal::Reason::kNoGain, acquittal.symptom);
  });
  return acquittals;
}

void Propose(const Loss& loss, size_t slow, const KernelChange& change,
             const std::vector<Bid>& bids, std::vector<Proposal>& proposals) {
  const ReplayNeeds needs = NeedsOf(bids, change);
  if (needs.edits.empty()) return;
  const bool is_tested =
      std::ranges::any_of(bids, [](const Bid& bid) { return bid.test.has_value(); });
  proposals.push_back({loss.slow.kernels[0].entry, slow, needs.edits, is_tested});
  if (needs.in_fast_build) proposals.push_back({loss.fast.kernels[0].entry, 1 - slow, {}, true});
}

}  // namespace

ProcessView ViewOf(const ProcessComparison& comparison, size_t side, Part part,
                   SiteResolver& sites) {
  ProcessView view{comparison.TypicalRun(side, part), &sites};
  const Process& process = comparison.processes[side];
  if (process.cold != nullptr) view.coldest_jit_ns = process.cold->jit.compile_ns;
  for (const Run* run : process.timed) {
    view.coldest_jit_ns = std::max(view.coldest_jit_ns, run->jit.compile_ns);
  }
  if (comparison.parts->step) view.steps = comparison.parts->step->count[side];
  return view;
}

LossSettler::LossSettler(const ProcessComparison& comparison, Part part, const Rules& rules,
                         SiteResolver& sites, const JobCallers& callers, Explanation& result)
    : rules_(rules), callers_(callers), result_(result) {
  const Sides<ProcessView> views = {ViewOf(comparison, 0, part, sites),
                                    ViewOf(comparison, 1, part, sites)};
  for (size_t slow = 0; slow < views.size(); ++slow) {
    losses_[slow] = {.part = part,
                     .fast = views[1 - slow],
                     .slow = views[slow],
                     .habits = HabitsOf(views[slow], views[1 - slow]),
                     .tuning = rules.tuning};
  }
}

void LossSettler::Settle(Where where, double delta_ns, double whole_ns, Shares kernels,
                         const std::optional<KernelPair>& pair) {
  if (delta_ns == 0) return;
  const size_t slow = delta_ns > 0 ? 1 : 0;
  Loss& loss = losses_[slow];
  loss.where = where;
  loss.told = callers_.told(slow);
  loss.ns = std::abs(delta_ns);
  loss.slow.kernels = std::move(kernels[slow]);
  loss.fast.kernels = std::move(kernels[1 - slow]);
  std::optional<Workload> scaled;
  std::optional<KernelChange> change;
  std::optional<size_t> kernel;
  if (pair) {
    change = ChangeOf(loss, {pair->shapes[1 - slow], pair->shapes[slow]}, scaled);
    change->launches = loss.fast.kernels[0].launches * pair->weight;
    FitToCountedLaunches(*change);
    kernel = loss.slow.kernels[0].entry;
  }

  std::vector<Bid> bids;
  for (const CauseId id : rules_.causes) {
    const Detector& detector = DetectorOf(id);
    std::optional<Claim> claim;
    if (detector.claim_run != nullptr) claim = detector.claim_run(loss);
    if (detector.claim != nullptr && change && CanJudge(detector, *change)) {
      claim = detector.claim(*change);
      if (!claim || (pair->roughly && !claim->rewrites)) continue;
      if (pair->by_position && !claim->rewrites) claim->confidence = Confidence::kLow;
      const double launches = change->launches;
      for (double* ns : {&claim->price_ns, &claim->bound_ns, &claim->guess_ns, &claim->reach_ns}) {
        *ns *= launches;
      }
      if (claim->forecast_ns) *claim->forecast_ns *= launches;
    }
    if (claim) bids.push_back({id, *std::move(claim)});
  }
  const KernelChange* exact = change && !pair->roughly ? &*change : nullptr;
  if (exact != nullptr && !pair->by_position) {
    TestBids(*exact, loss.ns, bids);
    Propose(loss, slow, *exact, bids, result_.proposals);
  }
  Resolve(bids, loss.ns, exact, rules_.tuning, rules_.effects);

  if (loss.ns > std::abs(result_.largest_loss_ns)) {
    result_.largest_loss_ns = delta_ns;
    result_.acquittals = Acquit(loss, exact, bids);
    result_.acquitted_in = kernel;
    for (Acquittal& acquittal : result_.acquittals) Orient(slow, acquittal.facts);
  }
  std::vector<Fact> differences = exact != nullptr ? DifferencesOf(*exact) : std::vector<Fact>();
  double rest_ns = delta_ns;
  const double sign = std::copysign(1, delta_ns);
  const auto largest = std::ranges::max_element(bids, {}, &Bid::given_ns);
  for (Bid& bid : bids) {
    result_.rulings.push_back({bid.id, kernel, sign * bid.own_price_ns, sign * bid.claim.price_ns,
                               sign * bid.given_ns, bid.root});
    if (bid.given_ns == 0) continue;
    Diagnosis& diagnosis = bid.claim.diagnosis;
    const bool in_code = DetectorOf(bid.id).claim != nullptr;
    const bool is_of_kernel = bid.id != CauseId::kEnvironment &&
                              (where == Where::kKernel || in_code || bid.claim.rewrites);
    if (in_code && &bid == &*largest) AddContext(*change, diagnosis.facts);
    if (in_code && exact != nullptr && diagnosis.source.empty()) {
      diagnosis.source = HeaviestLines(SlowerLines(*change, kEveryWait));
    }
    if (in_code && RestsOnPtxEstimates(bid, *change)) {
      bid.claim.confidence = std::min(bid.claim.confidence, Confidence::kMedium);
    }
    if (in_code && RestsOnUnlikeLaunches(bid, *change)) bid.claim.confidence = Confidence::kLow;
    if (bid.id != CauseId::kEnvironment) callers_.Name(loss, slow, diagnosis);
    Orient(slow, diagnosis.facts);
    result_.causes.push_back({bid.id, sign * bid.given_ns, bid.claim.confidence,
                              std::move(diagnosis), is_of_kernel ? kernel : std::nullopt, bid.test,
                              bid.is_tested});
    rest_ns -= sign * bid.given_ns;
  }
  Orient(slow, differences);
  for (Fact& fact : differences) result_.differences.push_back({*kernel, std::move(fact)});
  // A smaller part of a change needs no comment.
  constexpr double kNotableRemainder = 0.1;
  if (std::abs(rest_ns) <= kNotableRemainder * std::abs(whole_ns)) return;
  Remainder& remainder = result_.remainders.emplace_back(Remainder{rest_ns, where, loss.part});
  remainder.callers = callers_.CallersOf(loss, slow);
  if (exact == nullptr) return;
  remainder.kernel = kernel;
  remainder.is_timed = AddedNs(*exact, kEveryWait).has_value();
  if (exact->slow.work != nullptr) remainder.basis = exact->slow.work->basis;
}

}  // namespace fpprobe::analyzer
