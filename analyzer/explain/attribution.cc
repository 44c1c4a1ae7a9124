#include "analyzer/explain/attribution.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <string_view>
#include <utility>

#include "analyzer/explain/blind_spots.h"
#include "analyzer/explain/stall_evidence.h"

namespace fpprobe::analyzer {
namespace {

// A smaller part of a change is within the model's error, and is not called a cause.
constexpr double kLeastCauseShare = 0.03;
// A smaller part may be there only because the main cause was priced too low.
constexpr double kLeastConfidentShare = 0.5;
// A claim that must be stretched or shrunk by more than this to fit is less to be trusted.
constexpr double kFairMisfit = 4;

struct KernelBid {
  const Cause* cause = nullptr;
  Claim claim;
  std::vector<std::string> effects;
};

std::vector<KernelBid> CollectBids(KernelChange& change) {
  std::vector<KernelBid> bids;
  for (const Cause* cause : Catalogue()) {
    std::optional<Claim> claim = cause->claim(change);
    if (!claim) continue;
    change.claimed.Add(claim->spending);
    change.claimants.emplace_back(cause->id);
    if (claim->side_effect_under == 0) change.sure_claimants.emplace_back(cause->id);
    bids.push_back({cause, *std::move(claim)});
  }
  return bids;
}

// Gives each effect to its root, from the broadest cause back, so that chains are followed.
void AbsorbEffects(std::vector<KernelBid>& bids, double lost_ns) {
  constexpr double kNotableEffect = 0.05;
  const auto whole = std::ranges::find(bids, Claim::Kind::kRoot,
                                       [](const KernelBid& bid) { return bid.claim.kind; });
  const std::string_view root_of_all = whole == bids.end() ? "" : whole->cause->id;
  for (size_t index = bids.size(); index-- > 0;) {
    const KernelBid effect = bids[index];
    std::vector<std::string_view> roots = effect.claim.effect_of;
    roots.insert(roots.begin(), root_of_all);
    for (const std::string_view id : roots) {
      const auto root =
          std::ranges::find_if(bids, [&](const KernelBid& bid) { return bid.cause->id == id; });
      if (root == bids.end()) continue;
      if (root->cause == effect.cause) break;
      root->claim.expected_ns += effect.claim.expected_ns;
      root->claim.at_most_ns += effect.claim.at_most_ns;
      std::ranges::copy(effect.effects, std::back_inserter(root->effects));
      if (effect.claim.expected_ns > kNotableEffect * lost_ns) {
        const Account& told = effect.claim.account;
        root->effects.push_back(
            told.title + (effect.claim.in_brief.empty() ? "" : " (" + effect.claim.in_brief + ")"));
      }
      bids.erase(bids.begin() + static_cast<std::ptrdiff_t>(index));
      break;
    }
  }
}

void DropSideEffects(std::vector<KernelBid>& bids) {
  double firm_ns = 0;
  for (const KernelBid& bid : bids) {
    if (bid.claim.side_effect_under == 0) firm_ns += bid.claim.expected_ns;
  }
  std::erase_if(bids, [&](const KernelBid& bid) {
    return bid.claim.expected_ns < bid.claim.side_effect_under * firm_ns;
  });
}

Confidence ConfidenceIn(const Claim& claim, double given_ns, double lost_ns) {
  if (claim.kind == Claim::Kind::kRoot) return claim.confidence;
  // What is only bounded is sure only when it stands alone.
  const bool fits = claim.kind == Claim::Kind::kElastic
                        ? given_ns > 0.75 * lost_ns
                        : given_ns < kFairMisfit * claim.expected_ns &&
                              given_ns * kFairMisfit > claim.expected_ns;
  if (claim.confidence != Confidence::kHigh) return fits ? claim.confidence : Confidence::kLow;
  return fits && given_ns > kLeastConfidentShare * lost_ns ? Confidence::kHigh
                                                           : Confidence::kMedium;
}

// In the direction of the loss: every `delta_ns` is positive.
KernelExplanation Settle(std::vector<KernelBid> bids, double lost_ns) {
  std::vector<Claim> claims(bids.size());
  std::ranges::transform(bids, claims.begin(), &KernelBid::claim);
  const std::vector<double> given = ShareOut(claims, lost_ns);
  KernelExplanation result;
  for (size_t i = 0; i < bids.size(); ++i) {
    Claim& claim = bids[i].claim;
    const double given_ns = claim.kind == Claim::Kind::kRoot ? lost_ns : given[i];
    if (given_ns < kLeastCauseShare * lost_ns) {
      if (bids[i].cause->rule_out == nullptr) {
        result.ruled_out.push_back(claim.account.title + " (too little to matter)");
      }
      continue;
    }
    if (!bids[i].effects.empty()) {
      std::ranges::reverse(bids[i].effects);
      claim.account.evidence.push_back("its effects: " + absl::StrJoin(bids[i].effects, "; "));
    }
    result.causes.push_back(
        {bids[i].cause->id, given_ns, ConfidenceIn(claim, given_ns, lost_ns), claim.account});
  }
  return result;
}

// The best basis that both have. Null for both if either lacks its code.
Sides<const Workload*> CommonWorkloads(const Sides<const KernelProfile*>& profiles) {
  if (!profiles[0]->code || !profiles[1]->code) return {};
  const CodeProfile& a = *profiles[0]->code;
  const CodeProfile& b = *profiles[1]->code;
  if (a.executed_work && b.executed_work) return {&*a.executed_work, &*b.executed_work};
  if (a.sampled_work && b.sampled_work) return {a.sampled_work.get(), b.sampled_work.get()};
  return {&a.estimated_work, &b.estimated_work};
}

KernelChange Orient(const Sides<const KernelProfile*>& profiles, const KernelTimes& times) {
  const Sides<const Workload*> workloads = CommonWorkloads(profiles);
  const auto build = [&](size_t side) {
    const KernelProfile& profile = *profiles[side];
    return Build{kSideNames[side],
                 &profile,
                 times.difference.ns[side] / times.launches,
                 times.shapes[side],
                 ResidencyOf(profile.kernel(), times.shapes[side], profile.run.gpu),
                 workloads[side]};
  };
  const size_t slow = times.difference.delta_ns() > 0 ? 1 : 0;
  return {build(1 - slow), build(slow)};
}

}  // namespace

std::vector<double> ShareOut(const std::vector<Claim>& claims, double lost_ns) {
  std::vector<double> given(claims.size());
  const auto grant = [&](auto wanted_by) {
    std::vector<double> wanted(claims.size());
    for (size_t i = 0; i < claims.size(); ++i) {
      wanted[i] = std::max(0.0, wanted_by(claims[i]) - given[i]);
    }
    const double sum = std::reduce(wanted.begin(), wanted.end());
    if (!(sum > 0) || !std::isfinite(sum)) return;
    const double granted = std::min(sum, lost_ns);
    for (size_t i = 0; i < claims.size(); ++i) given[i] += wanted[i] / sum * granted;
    lost_ns -= granted;
  };
  grant([](const Claim& c) { return c.kind == Claim::Kind::kFirm ? c.expected_ns : 0; });
  grant([](const Claim& c) { return c.expected_ns; });
  for (const double stretch : {2, 4, 8, 16}) {
    grant([&](const Claim& c) { return std::min(c.at_most_ns, stretch * c.expected_ns); });
  }
  grant([](const Claim& c) { return c.at_most_ns; });
  return given;
}

KernelExplanation ExplainKernel(const Sides<const KernelProfile*>& profiles,
                                const KernelTimes& times) {
  KernelChange change = Orient(profiles, times);
  const double lost_ns = change.slow.launch_ns - change.fast.launch_ns;
  std::vector<KernelBid> bids = CollectBids(change);
  AbsorbEffects(bids, lost_ns);
  const bool has_root = !bids.empty() && bids[0].claim.kind == Claim::Kind::kRoot;
  // Two different kernels differ in everything, and a list of that tells nothing.
  if (has_root && profiles[0]->kernel().name.qualified != profiles[1]->kernel().name.qualified)
    bids[0].effects.clear();
  // What was taken for another cause's effect is not ruled out.
  std::vector<std::string_view> blamed = change.claimants;
  for (const KernelBid& bid : bids) std::erase(blamed, bid.cause->id);
  DropSideEffects(bids);

  KernelExplanation result = Settle(std::move(bids), lost_ns);
  result.why_unexplained = WhatIsUnseen(change);
  if (const std::string stalls = StallChange(change); !stalls.empty()) {
    const auto largest = std::ranges::max_element(result.causes, {}, &Attribution::delta_ns);
    if (largest != result.causes.end()) largest->account.evidence.push_back(stalls);
    if (largest == result.causes.end()) result.why_unexplained += "; " + stalls;
  }
  for (Attribution& cause : result.causes) {
    cause.delta_ns *= std::copysign(times.launches, times.difference.delta_ns());
    blamed.emplace_back(cause.id);
  }
  for (const Cause* cause : Catalogue()) {
    if (has_root || cause->rule_out == nullptr || std::ranges::count(blamed, cause->id) > 0) {
      continue;
    }
    if (auto words = cause->rule_out(change)) result.ruled_out.push_back(*std::move(words));
  }
  return result;
}

}  // namespace fpprobe::analyzer
