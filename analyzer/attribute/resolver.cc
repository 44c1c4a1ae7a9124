#include "analyzer/attribute/resolver.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>

#include "analyzer/cost/wait_change.h"

namespace fpprobe::analyzer {
namespace {

bool IsAmong(CauseId id, const std::vector<CauseId>& ids) {
  return ids.empty() || std::ranges::count(ids, id) > 0;
}

double MostNsOf(const Bid& bid) { return bid.test ? bid.test->most_ns : HUGE_VAL; }

// A test has measured the effects of its cause too.
double PriceOf(const Bid& bid) {
  return std::isfinite(MostNsOf(bid)) && bid.test->least_ns > 0 ? bid.test->least_ns
                                                                : bid.claim.price_ns;
}

// Of the cycles that an effect adds, the part on lines where its root has instructions.
double ShareOnLinesOf(const Claim& root, const Claim& effect) {
  if (root.rewrites) return 1;
  double all = 0;
  double shared = 0;
  for (const auto& [line, cycles] : effect.spending.line_cycles) {
    const auto own = root.spending.line_cycles.find(line);
    all += std::max(0.0, cycles);
    if (line.known() && own != root.spending.line_cycles.end() && own->second > 0) {
      shared += std::max(0.0, cycles);
    }
  }
  // Lost warps are on no line.
  return effect.spending.line_cycles.empty() ? 1 : all > 0 ? shared / all : 0;
}

class Resolver {
 public:
  Resolver(std::vector<Bid>& bids, double lost_ns, const KernelChange* change, const Tuning& tuning)
      : bids_(bids),
        lost_ns_(lost_ns),
        before_ns_(change != nullptr ? change->fast_ns * change->launches : 0),
        left_ns_(lost_ns),
        change_(change),
        tuning_(tuning) {}

  // A claim on all added instructions keeps those that no other claim is for.
  void TakeOutOverlap() {
    double priced_ns = 0;
    double cycles = 0;
    for (const Bid& bid : bids_) {
      if (bid.claim.forecast_ns || bid.claim.spending.line_cycles.empty()) continue;
      priced_ns += std::max(bid.claim.price_ns, bid.claim.guess_ns);
      cycles += bid.claim.spending.cycles;
    }
    for (Bid& bid : bids_) {
      Claim& claim = bid.claim;
      if (claim.forecast_ns) {
        claim.spending.cycles -= cycles;
        claim.price_ns = SizeOf(claim) > tuning_.slight_share ? claim.price_ns - priced_ns : 0;
        claim.forecast_ns = std::max({0.0, claim.price_ns, *claim.forecast_ns - priced_ns});
      }
      bid.own_price_ns = claim.price_ns = std::max(0.0, claim.price_ns);
    }
  }

  // Where nearly all of the added time was spent waiting for memory, instructions that don't touch
  // it can have cost only the rest.
  void Veto() {
    if (change_ == nullptr || change_->slow.work == nullptr) return;
    const double waits_ns = AddedNs(*change_, kFarWaits).value_or(0) * change_->launches;
    if (waits_ns < (1 - tuning_.minor_share) * lost_ns_) return;
    for (Bid& bid : bids_) {
      Claim& claim = bid.claim;
      const Demand& demand = claim.spending.demand;
      const bool only_computes =
          claim.forecast_ns ? AsksNoMoreOfMemory(*change_)
                            : demand[Resource::kIssue] > 0 && demand[Resource::kSectors] == 0 &&
                                  demand[Resource::kRoundTrips] + demand[Resource::kLoadStore] == 0;
      if (!only_computes) continue;
      bid.own_price_ns = claim.price_ns = std::clamp(lost_ns_ - waits_ns, 0.0, claim.price_ns);
    }
  }

  void HeedTests() {
    for (Bid& bid : bids_) {
      if (!bid.test) continue;
      bid.own_price_ns = bid.claim.price_ns =
          std::clamp(bid.claim.price_ns, bid.test->least_ns, bid.test->most_ns);
    }
  }

  void Apply(const EffectRule& rule) {
    if (rule.if_change != nullptr && (change_ == nullptr || change_->slow.work == nullptr)) return;
    const bool needs_instructions =
        rule.sway == Sway::kByItsSize || rule.sway == Sway::kAsMuchAgain;
    for (Bid& effect : bids_) {
      if (effect.root || !IsAmong(effect.id, rule.effects) ||
          (rule.if_change != nullptr && !rule.if_change(*change_, effect.claim))) {
        continue;
      }
      std::vector<Bid*> roots;
      double roots_ns = 0;
      double roots_size = 0;
      for (Bid& root : bids_) {
        if (&root == &effect || root.root || !IsAmong(root.id, rule.roots) ||
            (rule.if_root != nullptr && !rule.if_root(root.claim)) ||
            (needs_instructions && SizeOf(root.claim) <= 0) || !CanHold(root, effect)) {
          continue;
        }
        roots.push_back(&root);
        roots_ns += root.own_price_ns;
        roots_size += SizeOf(root.claim);
        if (rule.sway == Sway::kUnpriced) {
          turns_[effect.id] = std::max(turns_[effect.id], turns_[root.id] + 1);
        }
      }
      const double most_ns = rule.sway == Sway::kAsMuchAgain ? roots_ns
                             : rule.sway == Sway::kByItsSize
                                 ? tuning_.sway * roots_size * (before_ns_ + lost_ns_)
                                 : HUGE_VAL;
      // Longer waits pass along only if the roots can account for those too.
      double ns = effect.claim.forecast_ns.value_or(effect.claim.price_ns);
      if (rule.sway == Sway::kByItsSize && std::min(ns, lost_ns_) > most_ns)
        ns = effect.claim.price_ns;
      if (roots.empty() || rule.sway == Sway::kUnpriced ||
          std::min(std::max(ns, effect.claim.reach_ns), lost_ns_) > most_ns) {
        continue;
      }
      for (Bid* root : roots) {
        const double part = roots_ns > 0 ? root->own_price_ns / roots_ns : 1.0 / roots.size();
        root->claim.price_ns += part * ns;
        root->claim.modelled |= effect.claim.modelled;
        off_lines_ns_[root->id] += part * ns * (1 - ShareOnLinesOf(root->claim, effect.claim));
      }
      TakeOver(**std::ranges::max_element(roots, {}, &Bid::own_price_ns), effect,
               rule.sway != Sway::kAsMuchAgain && ns > tuning_.least_share * lost_ns_);
    }
  }

  // Each of two causes hides a part of the other's cost, so undoing one alone gains too little.
  void AllowForMasking() {
    std::vector<CauseTest*> real;
    double left_ns = lost_ns_;
    for (Bid& bid : bids_) {
      if (bid.root || !bid.test || bid.test->least_ns < tuning_.least_share * lost_ns_) continue;
      real.push_back(&*bid.test);
      left_ns -= bid.test->least_ns;
    }
    if (real.size() < 2) return;
    for (CauseTest* test : real) test->most_ns = std::max(test->most_ns, test->least_ns + left_ns);
  }

  void Grant() {
    GrantTests();
    for (const bool timed : {true, false}) {
      Share([&](const Bid& bid) {
        return bid.claim.timed == timed ? PriceOf(bid) - bid.given_ns : 0;
      });
    }
    for (size_t turn = 0; turn < bids_.size(); ++turn) {
      Share([&](const Bid& bid) {
        return turns_[bid.id] == turn ? std::min(bid.claim.bound_ns, lost_ns_) - bid.given_ns : 0;
      });
    }
    const auto slack_ns = [&](const Bid& bid) {
      if (!bid.claim.modelled || bid.root) return 0.0;
      return std::min((tuning_.model_error - 1) * PriceOf(bid),
                      std::max(0.0, MostNsOf(bid) - bid.given_ns));
    };
    if (left_ns_ <= std::transform_reduce(bids_.begin(), bids_.end(), 0.0, std::plus(), slack_ns)) {
      Share(slack_ns);
    }
    Share([&](Bid& bid) {
      if (bid.root || left_ns_ <= 0 || std::isfinite(MostNsOf(bid)) ||
          !Fits(bid.claim.guess_ns, left_ns_, 1))
        return 0.0;
      Confidence& confidence = bid.claim.confidence;
      confidence = confidence == Confidence::kHigh ? Confidence::kMedium : Confidence::kLow;
      return left_ns_;
    });
    GrantReaches();
  }

  void Judge(Bid& bid) {
    Claim& claim = bid.claim;
    if (bid.given_ns < tuning_.least_share * lost_ns_) bid.given_ns = 0;
    bid.is_tested = bid.test && bid.test->least_ns > 0 && bid.given_ns > 0 &&
                    bid.test->least_ns >= (1 - tuning_.minor_share) * bid.given_ns;
    if (bid.is_tested) {
      claim.confidence = Confidence::kHigh;
      return;
    }
    const bool fits = bid.given_ns <= std::max(claim.bound_ns, claim.reach_ns) || !claim.modelled ||
                      Fits(claim.price_ns, bid.given_ns, 2);
    if (!fits || bid.given_ns < tuning_.sure_share * lost_ns_ ||
        off_lines_ns_[bid.id] > (1 - tuning_.sure_share) * claim.price_ns) {
      claim.confidence = std::min(claim.confidence, Confidence::kMedium);
    }
  }

 private:
  double LeewayNs(const Bid& bid) const {
    if (!bid.test || bid.root || bid.test->least_ns == 0) return 0;
    return bid.test->noise_ns + tuning_.replay_error * bid.test->least_ns;
  }

  // If the tests miss the loss by no more than their errors, nothing else is at work.
  void GrantTests() {
    const auto least_ns = [](const Bid& bid) { return bid.test ? bid.test->least_ns : 0; };
    Share(least_ns);
    double leeway_ns = 0;
    for (const Bid& bid : bids_) leeway_ns += LeewayNs(bid);
    if (left_ns_ > leeway_ns || leeway_ns == 0) return;
    for (Bid& bid : bids_) bid.given_ns += left_ns_ * (LeewayNs(bid) / leeway_ns);
    left_ns_ = 0;
  }

  // Undoing a root undoes its effects, so its test has measured them too.
  bool CanHold(const Bid& root, const Bid& effect) const {
    return MostNsOf(root) > 0 &&
           std::min(effect.claim.price_ns, lost_ns_) <= tuning_.model_error * MostNsOf(root);
  }

  // A change that nothing prices is likely to be the cause only if it is alone.
  void GrantReaches() {
    const double left_ns = left_ns_;
    const auto reaches = [](const Bid& bid) { return !bid.root && bid.claim.reach_ns > 0; };
    const bool has_rivals = std::ranges::count_if(bids_, reaches) > 1;
    Share([&](Bid& bid) {
      const double ns = std::min(left_ns, bid.claim.reach_ns - bid.given_ns);
      if (!reaches(bid) || ns <= bid.given_ns) return ns;
      const bool is_alone = !has_rivals && left_ns + bid.given_ns > tuning_.sure_share * lost_ns_;
      bid.claim.confidence =
          std::min(bid.claim.confidence, is_alone ? Confidence::kMedium : Confidence::kLow);
      return ns;
    });
  }

  // Its instructions' part of the slow kernel's cycles.
  double SizeOf(const Claim& claim) const {
    if (change_ == nullptr || change_->slow.work == nullptr) return 0;
    return claim.spending.cycles / change_->slow.work->total.cycles;
  }

  // Within the model's error, to that power.
  bool Fits(double expected_ns, double ns, int power) const {
    const auto [low, high] = std::minmax(expected_ns, ns);
    return high <= std::pow(tuning_.model_error, power) * low;
  }

  static void TakeOver(Bid& root, Bid& effect, bool is_notable) {
    effect.root = root.id;
    root.claim.bound_ns += effect.claim.bound_ns;
    root.claim.reach_ns = std::max(root.claim.reach_ns, effect.claim.reach_ns);
    const Diagnosis& told = effect.claim.diagnosis;
    std::vector<Symptom>& effects = root.claim.diagnosis.effects;
    if (is_notable) {
      effects.push_back(effect.claim.forecast_ns ? Symptom::kDisturbedCode : told.symptom);
    }
    for (const Symptom symptom : told.effects) {
      if (std::ranges::count(effects, symptom) == 0) effects.push_back(symptom);
    }
  }

  // Gives each what it wants, or as large a part of that as all can have.
  template <typename Wanted>
  void Share(Wanted wanted_ns) {
    std::vector<double> wanted;
    wanted.reserve(bids_.size());
    for (Bid& bid : bids_) {
      const double ns = bid.root ? 0 : std::min(wanted_ns(bid), MostNsOf(bid) - bid.given_ns);
      wanted.push_back(std::max(0.0, ns));
    }
    const double sum_ns = std::accumulate(wanted.begin(), wanted.end(), 0.0);
    if (!(sum_ns > 0) || !std::isfinite(sum_ns)) return;
    const double granted_ns = std::min(sum_ns, left_ns_);
    for (size_t i = 0; i < bids_.size(); ++i) bids_[i].given_ns += wanted[i] / sum_ns * granted_ns;
    left_ns_ -= granted_ns;
  }

  std::vector<Bid>& bids_;
  double lost_ns_;
  double before_ns_;  // What the fast kernel took for the same work.
  double left_ns_;
  const KernelChange* change_;
  const Tuning& tuning_;
  std::map<CauseId, size_t> turns_;         // In which each is served from the unpriced time.
  std::map<CauseId, double> off_lines_ns_;  // The part of its effects' prices on other lines.
};

}  // namespace

void Resolve(std::vector<Bid>& bids, double lost_ns, const KernelChange* change,
             const Tuning& tuning, std::span<const EffectRule> rules) {
  std::ranges::sort(bids, {}, [](const Bid& bid) { return std::string_view(NameOf(bid.id)); });
  Resolver resolver(bids, lost_ns, change, tuning);
  resolver.TakeOutOverlap();
  resolver.Veto();
  resolver.HeedTests();
  for (const EffectRule& rule : rules) resolver.Apply(rule);
  resolver.AllowForMasking();
  resolver.Grant();
  for (Bid& bid : bids) resolver.Judge(bid);
}

}  // namespace fpprobe::analyzer
