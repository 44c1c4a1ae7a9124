#include "analyzer/explain/gpu_work.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>

#include "analyzer/explain/figures.h"
#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

using Shares = Sides<std::vector<KernelShare>>;

// A smaller part of the change isn't looked into, unless a kernel's own noise vouches for it.
constexpr double kLeastTermShare = 0.02;

double SharesDeltaNs(const Shares& shares) {
  double ns = 0;
  for (const KernelShare& share : shares[1]) ns += share.ns;
  for (const KernelShare& share : shares[0]) ns -= share.ns;
  return ns;
}

void AppendShares(const Shares& more, Shares& shares) {
  for (size_t side = 0; side < shares.size(); ++side) {
    shares[side].insert(shares[side].end(), more[side].begin(), more[side].end());
  }
}

// These say why another kernel was picked. Any other difference in code only follows from that.
bool ExplainsASwap(const Attribution& cause) {
  const std::string_view id = cause.id;
  // Short of that, tensor cores are used in both, and the older kernel is a library's fallback.
  return (id == "tensor-cores" && cause.confidence == Confidence::kHigh) ||
         id == "fp64-promotion" || id == "debug-build";
}

class GpuWorkExplainer {
 public:
  GpuWorkExplainer(const ProcessComparison& comparison, Part part, std::span<const size_t> entries,
                   std::span<const KernelEntry> kernels, SiteResolver& sites)
      : comparison_(comparison),
        entries_(entries),
        kernels_(kernels),
        settler_(comparison, Part::kGpuWork, sites, result_),
        work_((*comparison.parts)[part].difference) {}

  PartExplanation ExplainSetUp() {
    Shares shares;
    for (const size_t entry : entries_) {
      const KernelEntry& kernel = kernels_[entry];
      for (size_t side = 0; side < shares.size(); ++side) {
        const LaunchTimes& times = kernel.set_up[side];
        if (times.launches == 0) continue;
        shares[side].push_back({entry, &*kernel.sides[side], times.launches, times.total_ns,
                                !kernel.sides[1 - side] || kernel.swapped});
      }
    }
    weight_ = SharesDeltaNs(shares) != 0 ? work_.delta_ns() / SharesDeltaNs(shares) : 0;
    if (weight_ > 0) ExplainOthers(shares);
    return std::move(result_);
  }

  PartExplanation Explain() {
    const bool shared_only =
        comparison_.parts->shared_launches_only || comparison_.parts->fixed_time;
    const Sides<double> transfers_ns = {DeviceTransfersNs(0), DeviceTransfersNs(1)};
    const bool overlap_changed = MeasureOverlap(transfers_ns);
    std::map<Family, Shares> others;
    for (const size_t entry : entries_) {
      const KernelEntry& kernel = kernels_[entry];
      // Kernels that share the GPU slow each other down, so their own times follow the overlap.
      if (overlap_changed && kernel.times && !kernel.times->rebuilt) {
        overlap_ns_ += weight_ * kernel.times->difference.delta_ns();
      } else if (kernel.Changed() || (kernel.times && IsMuchOfChange(*kernel.times))) {
        ExplainShared(entry);
      }
      // Framework kernels and a program's own are fused into each other.
      const Family family = FamilyOf(kernel.any().kernel().name);
      AppendShares(Surplus(entry), others[family == Family::kFramework ? Family::kOwn : family]);
    }
    if (overlap_changed) SettleTerm(Where::kOverlap, overlap_ns_, {}, "how kernels overlap");
    ExplainUnchanged();
    if (shared_only) return std::move(result_);
    MergeOpposedGroups(others);
    for (const auto& [family, shares] : others) ExplainOthers(shares);
    SettleTerm(Where::kDeviceTransfers, weight_ * (transfers_ns[1] - transfers_ns[0]), {},
               "memsets and copies within the GPU");
    return std::move(result_);
  }

 private:
  double DeviceTransfersNs(size_t side) const {
    return comparison_.TypicalRun(side, Part::kGpuWork).activity.DeviceTransfers().ns;
  }

  // GPU work is the sum of all durations times a weight, which is under 1 where they overlap.
  bool MeasureOverlap(Sides<double> sum_ns) {
    constexpr double kLeastChange = 0.05;
    if (comparison_.parts->shared_launches_only) return false;
    Sides<double> weights = {1, 1};
    for (size_t side = 0; side < sum_ns.size(); ++side) {
      for (const size_t entry : entries_) {
        const KernelEntry& kernel = kernels_[entry];
        if (comparison_.parts->fixed_time && kernel.times) {
          sum_ns[side] += kernel.times->difference.ns[side];
        } else if (kernel.sides[side]) {
          sum_ns[side] += kernel.sides[side]->run.times.total_ns - kernel.set_up[side].total_ns;
        }
      }
      if (sum_ns[side] > work_.ns[side]) weights[side] = work_.ns[side] / sum_ns[side];
    }
    const Habits& habits = settler_.habits(weights[1] > weights[0] ? 1 : 0);
    const bool any_rebuilt = std::ranges::any_of(entries_, [&](size_t entry) {
      return kernels_[entry].Changed() && kernels_[entry].times->rebuilt;
    });
    if (std::abs(weights[1] - weights[0]) >= kLeastChange &&
        (habits.waits || habits.fewer_streams || habits.launch_blocking || !any_rebuilt)) {
      weight_ = (weights[0] + weights[1]) / 2;
      overlap_ns_ = (weights[1] - weights[0]) * (sum_ns[0] + sum_ns[1]) / 2;
      return true;
    }
    // Otherwise the overlap changed, if at all, because the kernels did.
    const double fit = work_.delta_ns() / (sum_ns[1] - sum_ns[0]);
    constexpr double kLargestFit = 2;
    weight_ = std::ranges::min(weights) < 1 - kLeastChange && fit > 0 && fit < kLargestFit
                  ? fit
                  : (weights[0] + weights[1]) / 2;
    return false;
  }

  Shares Shared(size_t entry) const {
    const KernelEntry& kernel = kernels_[entry];
    Shares shares;
    for (size_t side = 0; side < shares.size(); ++side) {
      shares[side].push_back({entry, &*kernel.sides[side], kernel.times->launches,
                              kernel.times->difference.ns[side], kernel.swapped});
    }
    return shares;
  }

  Shares Surplus(size_t entry) const {
    const KernelEntry& kernel = kernels_[entry];
    Shares shares;
    for (size_t side = 0; side < shares.size(); ++side) {
      if (!kernel.sides[side]) continue;
      const LaunchTimes& times = kernel.sides[side]->run.times;
      const double launches = times.launches - kernel.set_up[side].launches -
                              (kernel.times ? kernel.times->launches : 0);
      const double ns = times.total_ns - kernel.set_up[side].total_ns -
                        (kernel.times ? kernel.times->difference.ns[side] : 0);
      if (launches <= 0 || ns <= 0) continue;
      shares[side].push_back(
          {entry, &*kernel.sides[side], launches, ns, !kernel.sides[1 - side] || kernel.swapped});
    }
    return shares;
  }

  // A group that one side lacks, and another that the other lacks, are work that moved: from a
  // library to the program's own kernels, say.
  static void MergeOpposedGroups(std::map<Family, Shares>& groups) {
    Shares& library = groups[Family::kMathLibrary];
    Shares& own = groups[Family::kOwn];
    if ((library[0].empty() || library[1].empty()) &&
        SharesDeltaNs(library) * SharesDeltaNs(own) < 0) {
      AppendShares(std::exchange(library, {}), own);
    }
  }

  // Launches that differ within a step hide a kernel's change, where the steps don't hide the
  // whole.
  bool IsMuchOfChange(const KernelTimes& times) const {
    constexpr double kMuch = 0.25;
    return weight_ * times.difference.delta_ns() / work_.delta_ns() > kMuch;
  }

  bool IsTerm(double ns) const {
    return std::abs(ns) > kLeastTermShare * std::abs(work_.delta_ns());
  }

  void NoteRest(double ns, const std::string& place) {
    if (std::abs(ns) <= kNotableRemainder * std::abs(work_.delta_ns())) return;
    result_.notes.push_back(absl::StrFormat("%s in %s", FormatTimeChange(ns), place));
  }

  void SettleTerm(Where where, double ns, const Shares& shares, const std::string& place) {
    if (IsTerm(ns)) NoteRest(ns - settler_.Settle(where, ns, shares), place);
  }

  void ExplainShared(size_t entry) {
    const KernelEntry& kernel = kernels_[entry];
    const Shares shares = Shared(entry);
    const double delta_ns = weight_ * SharesDeltaNs(shares);
    const size_t first_cause = result_.causes.size();
    double rest_ns = delta_ns - settler_.Settle(Where::kKernel, delta_ns, shares);
    for (size_t i = first_cause; i < result_.causes.size(); ++i) result_.causes[i].kernel = entry;
    if (kernel.swapped && result_.causes.size() > first_cause) {
      return LookBeneathSwap(shares, *kernel.times, &kernel);
    }
    if (std::abs(rest_ns) <= kNotableRemainder * std::abs(delta_ns)) return;

    KernelExplanation found = ExplainKernel({&*kernel.sides[0], &*kernel.sides[1]}, *kernel.times);
    if (std::abs(rest_ns) > largest_ns_) {
      largest_ns_ = std::abs(rest_ns);
      result_.ruled_out = std::move(found.ruled_out);
      result_.ruled_out_in = entry;
    }
    const double scale = rest_ns / kernel.times->difference.delta_ns();
    for (Attribution& cause : found.causes) {
      cause.kernel = entry;
      cause.delta_ns *= scale;
      rest_ns -= cause.delta_ns;
      result_.causes.push_back(std::move(cause));
    }
    const std::string place =
        absl::StrFormat("%s: %s", kernel.any().short_name, found.why_unexplained);
    if (found.causes.empty() && !kernel.times->rebuilt) {
      AppendShares(shares, unchanged_);
      unchanged_rests_.emplace_back(rest_ns, place);
    } else {
      NoteRest(rest_ns, place);
    }
  }

  // The last cause is the swap. What the kernels' code says either replaces it or supports it.
  void LookBeneathSwap(const Shares& shares, const KernelTimes& times, const KernelEntry* pair) {
    constexpr double kMostOfIt = 0.75;
    Attribution& swap = result_.causes.back();
    if (std::string_view(swap.id) != "kernel-swapped") return;
    KernelExplanation found = ExplainKernel({shares[0][0].profile, shares[1][0].profile}, times);
    std::ranges::stable_sort(found.causes, std::greater(),
                             [](const Attribution& cause) { return std::abs(cause.delta_ns); });
    if (found.causes.empty()) return;
    Attribution& root = found.causes.front();
    // The program's own kernel under a new name, launched as before.
    const bool renamed = pair != nullptr && times.shapes[0] == times.shapes[1] &&
                         FamilyOf(pair->any().kernel().name) == Family::kOwn &&
                         root.confidence > Confidence::kLow;
    if (root.delta_ns / times.difference.delta_ns() >= (ExplainsASwap(root) ? 0.5 : kMostOfIt) &&
        (ExplainsASwap(root) || renamed)) {
      std::ranges::move(swap.account.evidence, std::back_inserter(root.account.evidence));
      swap.id = root.id;
      swap.account = std::move(root.account);
      swap.confidence =
          pair != nullptr && pair->by_position && renamed ? Confidence::kLow : root.confidence;
      return;
    }
    std::vector<std::string> titles;
    titles.reserve(found.causes.size());
    for (const Attribution& cause : found.causes) titles.push_back(cause.account.title);
    swap.account.evidence.push_back("the slower kernel's code shows: " +
                                    absl::StrJoin(titles, "; "));
  }

  // Only where they make up most of the change: beside another cause, they are its side effects.
  void ExplainUnchanged() {
    double ns = 0;
    for (const auto& [rest_ns, place] : unchanged_rests_) ns += rest_ns;
    if (ns / work_.delta_ns() > 0.5 &&
        settler_.Settle(Where::kUnchangedKernels, ns, unchanged_) != 0) {
      return;
    }
    for (const auto& [rest_ns, place] : unchanged_rests_) NoteRest(rest_ns, place);
  }

  void ExplainOthers(Shares shares) {
    const double delta_ns = SharesDeltaNs(shares);
    if (!IsTerm(weight_ * delta_ns)) return;
    const size_t causes = result_.causes.size();
    SettleTerm(Where::kOtherLaunches, weight_ * delta_ns, shares,
               "launches that only one side made");
    if (result_.causes.size() == causes || shares[0].empty() || shares[1].empty() ||
        std::string_view(result_.causes.back().id) != "kernel-swapped") {
      return;
    }
    // The longest kernel of each side stands for its group.
    KernelTimes times{.rebuilt = true};
    for (size_t side = 0; side < shares.size(); ++side) {
      std::ranges::stable_sort(shares[side], std::greater(), &KernelShare::ns);
      for (const KernelShare& share : shares[side]) times.difference.ns[side] += share.ns;
      times.shapes[side] = shares[side][0].profile->main_shape.value_or(Shape{});
    }
    const KernelShare& longest = shares[delta_ns > 0 ? 1 : 0][0];
    times.launches = longest.launches;
    result_.causes.back().kernel = longest.entry;
    LookBeneathSwap(shares, times, nullptr);
  }

  const ProcessComparison& comparison_;
  std::span<const size_t> entries_;
  std::span<const KernelEntry> kernels_;
  PartExplanation result_;
  LossSettler settler_;
  const Difference& work_;
  double weight_ = 1;
  double overlap_ns_ = 0;
  double largest_ns_ = 0;
  // Kernels whose time changed although their code and shapes didn't, for no reason found.
  Shares unchanged_;
  std::vector<std::pair<double, std::string>> unchanged_rests_;
};

}  // namespace

PartExplanation ExplainGpuWork(const ProcessComparison& comparison, Part part,
                               std::span<const size_t> entries,
                               std::span<const KernelEntry> kernels, SiteResolver& sites) {
  GpuWorkExplainer explainer(comparison, part, entries, kernels, sites);
  return part == Part::kSetUpWork ? explainer.ExplainSetUp() : explainer.Explain();
}

}  // namespace fpprobe::analyzer
