#include "analyzer/attribute/gpu_work.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analyzer/match/kernel_names.h"
#include "analyzer/match/owner.h"

namespace fpprobe::analyzer {
namespace {

double SharesNs(const std::vector<KernelShare>& shares) {
  double ns = 0;
  for (const KernelShare& share : shares) ns += share.ns;
  return ns;
}

double SharesDeltaNs(const Shares& shares) { return SharesNs(shares[1]) - SharesNs(shares[0]); }

void AppendShares(const Shares& more, Shares& shares) {
  for (size_t side = 0; side < shares.size(); ++side) {
    shares[side].insert(shares[side].end(), more[side].begin(), more[side].end());
  }
}

// A group that one side lacks, and another that the other lacks, are work that moved: from a
// library to the program's own kernels, say.
void MergeOpposedGroups(std::map<Family, Shares>& groups) {
  Shares& library = groups[Family::kMathLibrary];
  Shares& own = groups[Family::kOwn];
  if ((library[0].empty() || library[1].empty()) &&
      SharesDeltaNs(library) * SharesDeltaNs(own) < 0) {
    AppendShares(std::exchange(library, {}), own);
  }
}

class GpuWorkExplainer {
 public:
  GpuWorkExplainer(const JobCase& job, Part part, LossSettler& settler)
      : job_(job),
        parts_(*job.comparison.parts),
        tuning_(job.rules.tuning),
        settler_(settler),
        work_(parts_[part].difference) {}

  void ExplainSetUp() {
    Shares shares;
    for (const size_t entry : job_.entries) {
      AppendShares(SharesOf(entry, [&](size_t side) { return job_.kernels[entry].set_up[side]; }),
                   shares);
    }
    weight_ = SharesDeltaNs(shares) != 0 ? work_.delta_ns() / SharesDeltaNs(shares) : 0;
    if (weight_ > 0) ExplainOthers(shares);
  }

  void Explain(Explanation& result) {
    const Sides<double> transfers_ns = {DeviceTransfersNs(0), DeviceTransfersNs(1)};
    const bool overlap_changed = MeasureOverlap(transfers_ns);
    if (!parts_.shared_launches_only && !parts_.fixed_time) {
      job_.callers.TakeFrameworkChanges(weight_, work_.delta_ns(), result);
    }
    if (overlap_changed) AddUnchangedKernelsToOverlap();
    std::map<Family, Shares> others;
    for (const size_t entry : job_.entries) {
      const KernelEntry& kernel = job_.kernels[entry];
      if (const Sides<LaunchTimes>* taken = job_.callers.TakenOf(entry)) {
        ExplainRest(entry, *taken, others[GroupOf(kernel)]);
        continue;
      }
      if (IsCutAnew(kernel)) {
        ExplainOthers(SharesOf(entry, [&](size_t side) { return InLoop(kernel, side); }));
        continue;
      }
      if (kernel.times && (!overlap_changed || kernel.times->rebuilt)) ExplainKernel(entry);
      AppendShares(SharesOf(entry, [&](size_t side) { return WithoutCounterpart(kernel, side); }),
                   others[GroupOf(kernel)]);
    }
    if (!parts_.shared_launches_only && !parts_.fixed_time) {
      MergeOpposedGroups(others);
      for (const auto& [family, shares] : others) ExplainOthers(shares);
      SettleTerm(Where::kDeviceTransfers, weight_ * (transfers_ns[1] - transfers_ns[0]));
    }
    if (overlap_changed) SettleTerm(Where::kOverlap, overlap_ns_);
  }

 private:
  // Framework kernels and a program's own are fused into each other.
  static Family GroupOf(const KernelEntry& kernel) {
    const Family family = FamilyOf(kernel.any().kernel().name);
    return family == Family::kFramework ? Family::kOwn : family;
  }

  // Of a kernel, some of whose launches a change in the use of a framework has taken.
  void ExplainRest(size_t entry, const Sides<LaunchTimes>& taken, Shares& others) {
    const KernelEntry& kernel = job_.kernels[entry];
    Shares rest = SharesOf(entry, [&](size_t side) {
      const LaunchTimes all = InLoop(kernel, side);
      return LaunchTimes{.launches = std::round(all.launches - taken[side].launches),
                         .total_ns = all.total_ns - taken[side].total_ns};
    });
    if (!kernel.times || rest[0].empty() || rest[1].empty() ||
        rest[0][0].launches != rest[1][0].launches) {
      return AppendShares(rest, others);
    }
    const double delta_ns = SharesDeltaNs(rest);
    if (std::abs(delta_ns) <= kernel.times->difference.noise_ns()) return;
    // The kernel's counts are of the other launches too.
    SettleTerm(Where::kKernel, weight_ * delta_ns, std::move(rest),
               KernelPair{kernel.times->shapes, weight_, /*roughly=*/true, kernel.by_position});
  }

  double DeviceTransfersNs(size_t side) const {
    return settler_.loss(side).slow.activity.DeviceTransfers().ns;
  }

  // GPU work is the sum of all durations times a weight, which is under 1 where they overlap.
  bool MeasureOverlap(Sides<double> sum_ns) {
    if (parts_.shared_launches_only) return false;
    Sides<double> weights = {1, 1};
    for (size_t side = 0; side < sum_ns.size(); ++side) {
      for (const size_t entry : job_.entries) {
        const KernelEntry& kernel = job_.kernels[entry];
        if (parts_.fixed_time && kernel.times) {
          sum_ns[side] += kernel.times->difference.ns[side];
        } else if (kernel.sides[side]) {
          sum_ns[side] += kernel.sides[side]->run.times.total_ns - kernel.set_up[side].total_ns;
        }
      }
      if (sum_ns[side] > work_.ns[side]) weights[side] = work_.ns[side] / sum_ns[side];
    }
    const Habits& habits = settler_.loss(weights[1] > weights[0] ? 1 : 0).habits;
    const bool any_rebuilt = std::ranges::any_of(job_.entries, [&](size_t entry) {
      return job_.kernels[entry].Changed() && job_.kernels[entry].times->rebuilt;
    });
    weight_ = (weights[0] + weights[1]) / 2;
    if (std::abs(weights[1] - weights[0]) >= tuning_.least_share &&
        (habits.waits || habits.fewer_streams || habits.launch_blocking || !any_rebuilt)) {
      overlap_ns_ = (weights[1] - weights[0]) * (sum_ns[0] + sum_ns[1]) / 2;
      return true;
    }
    // Otherwise the overlap changed, if at all, because the kernels did.
    const double fit = work_.delta_ns() / (sum_ns[1] - sum_ns[0]);
    if (std::ranges::min(weights) < 1 - tuning_.least_share && fit > 0 &&
        fit < tuning_.model_error) {
      weight_ = fit;
    }
    return false;
  }

  // Kernels that share the GPU slow each other down, so their own times follow the overlap.
  void AddUnchangedKernelsToOverlap() {
    for (const size_t entry : job_.entries) {
      const KernelEntry& kernel = job_.kernels[entry];
      if (!kernel.times || kernel.times->rebuilt || IsCutAnew(kernel) ||
          job_.callers.TakenOf(entry) != nullptr)
        continue;
      unchanged_.Add(kernel.times->difference);
    }
    overlap_ns_ += weight_ * unchanged_.delta_ns();
  }

  // The other kernels are slowed down too, by a factor that nothing tells. What they lose where
  // they overlap, and the overlap's gain, may be one and the same, so the two cancel. Returns the
  // weight of what is left of their change.
  double CancelAgainstOverlap(const Shares& shares) {
    const double delta_ns = weight_ * SharesDeltaNs(shares);
    const size_t crowded = overlap_ns_ > 0 ? 0 : 1;
    const bool crowding_is_harmless =
        unchanged_.ns[crowded] > 0 &&
        !tuning_.ClearlyMore(unchanged_.ns[crowded], unchanged_.ns[1 - crowded]);
    if (delta_ns * overlap_ns_ >= 0 || crowding_is_harmless || shares[1 - crowded].empty())
      return weight_;
    const double cancelled = std::min(1.0, -overlap_ns_ / delta_ns);
    overlap_ns_ += cancelled * delta_ns;
    return (1 - cancelled) * weight_;
  }

  // The launches that both sides made.
  void ExplainKernel(size_t entry) {
    const KernelEntry& kernel = job_.kernels[entry];
    const Difference& difference = kernel.times->difference;
    Shares shares = SharesOf(entry, [&](size_t side) {
      return LaunchTimes{.launches = kernel.times->launches, .total_ns = difference.ns[side]};
    });
    const double weight = CancelAgainstOverlap(shares);
    const double delta_ns = weight * difference.delta_ns();
    // Launches that differ within a step hide a kernel's change, where the steps don't.
    if ((kernel.Changed() && IsTerm(delta_ns, tuning_.slight_share)) ||
        delta_ns / work_.delta_ns() > tuning_.minor_share) {
      settler_.Settle(Where::kKernel, delta_ns, work_.delta_ns(), std::move(shares),
                      KernelPair{kernel.times->shapes, weight, false, kernel.by_position});
    }
  }

  // A launch of a rewritten kernel needn't do what one of its predecessor did.
  bool IsCutAnew(const KernelEntry& kernel) const {
    if (!kernel.swapped || parts_.shared_launches_only || parts_.fixed_time) return false;
    const auto [fewer, more] =
        std::minmax({InLoop(kernel, 0).launches, InLoop(kernel, 1).launches});
    return OwnerOf(kernel.any().kernel()) != Owner::kLibrary && tuning_.ClearlyMore(more, fewer);
  }

  static LaunchTimes InLoop(const KernelEntry& kernel, size_t side) {
    const LaunchTimes& all = kernel.sides[side]->run.times;
    return {.launches = all.launches - kernel.set_up[side].launches,
            .total_ns = all.total_ns - kernel.set_up[side].total_ns};
  }

  static LaunchTimes WithoutCounterpart(const KernelEntry& kernel, size_t side) {
    LaunchTimes times = InLoop(kernel, side);
    if (!kernel.times) return times;
    times.launches -= kernel.times->launches;
    times.total_ns -= kernel.times->difference.ns[side];
    return times;
  }

  // `times_of` picks some of a side's launches.
  template <typename TimesOf>
  Shares SharesOf(size_t entry, TimesOf times_of) const {
    const KernelEntry& kernel = job_.kernels[entry];
    Shares shares;
    for (size_t side = 0; side < shares.size(); ++side) {
      const LaunchTimes times = kernel.sides[side] ? times_of(side) : LaunchTimes();
      if (times.launches <= 0 || times.total_ns <= 0) continue;
      shares[side].push_back({entry, &*kernel.sides[side], times.launches, times.total_ns,
                              !kernel.sides[1 - side] || kernel.swapped});
    }
    return shares;
  }

  bool IsTerm(double ns, double least_share) const {
    return std::abs(ns) > least_share * std::abs(work_.delta_ns());
  }

  void SettleTerm(Where where, double ns, Shares shares = {},
                  const std::optional<KernelPair>& pair = std::nullopt) {
    if (!IsTerm(ns, tuning_.slight_share)) return;
    settler_.Settle(where, ns, work_.delta_ns(), std::move(shares), pair);
  }

  // Where each side has a kernel that the other lacks, the longest of each stands for its group.
  void ExplainOthers(Shares shares) {
    const double weight = CancelAgainstOverlap(shares);
    const double delta_ns = weight * SharesDeltaNs(shares);
    std::optional<KernelPair> pair = KernelPair{.weight = weight};
    for (size_t side = 0; side < shares.size(); ++side) {
      std::ranges::stable_sort(shares[side], std::greater(), &KernelShare::ns);
      if (!pair || shares[side].empty() || !shares[side][0].alone) {
        pair.reset();
        continue;
      }
      const KernelShare& longest = shares[side][0];
      const bool is_slow = (delta_ns > 0) == (side == 1);
      pair->by_position |=
          job_.kernels[longest.entry].by_position || !job_.kernels[longest.entry].swapped;
      pair->shapes[side] = longest.profile->main_shape.value_or(Shape{});
      pair->roughly |= longest.ns < (1 - tuning_.minor_share) * SharesNs(shares[side]) ||
                       (is_slow && OwnerOf(longest.profile->kernel()) == Owner::kLibrary);
    }
    SettleTerm(Where::kOtherLaunches, delta_ns, std::move(shares), pair);
  }

  const JobCase& job_;
  const Parts& parts_;
  const Tuning& tuning_;
  LossSettler& settler_;
  const Difference& work_;
  double weight_ = 1;
  double overlap_ns_ = 0;
  Difference unchanged_;  // Of the launches whose change is put down to the overlap.
};

}  // namespace

void ExplainGpuWork(const JobCase& job, Part part, LossSettler& settler, Explanation& result) {
  GpuWorkExplainer explainer(job, part, settler);
  part == Part::kSetUpWork ? explainer.ExplainSetUp() : explainer.Explain(result);
}

}  // namespace fpprobe::analyzer
