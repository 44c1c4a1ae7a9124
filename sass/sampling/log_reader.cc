#include "sass/sampling/log_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sass/sampling/snapshot_reader.h"

namespace fpprobe::sass {
namespace {

uint64_t Whole(double amount) { return static_cast<uint64_t>(std::llround(amount)); }

uint32_t CountOf(SampleMap::Counter counter, std::span<const uint32_t> page) {
  if (counter.bits == 0) return 1;
  return page[counter.word] >> counter.shift & UINT32_MAX >> (32 - counter.bits);
}

// The total of one amount over the launch's warps. Followed warps come in the order of their
// numbers, so the differences between neighbours show the scatter and leave any trend out.
class Total {
 public:
  void Add(double amount, double weight, bool has_neighbour) {
    sum += amount * weight;
    if (has_neighbour) squares_ += (amount - last_) * (amount - last_) / 2;
    last_ = amount;
  }
  double Error(double variance_per_square) const {
    return std::sqrt(squares_ * variance_per_square);
  }

  double sum = 0;

 private:
  double last_ = 0;
  double squares_ = 0;
};

class LogReader {
 public:
  LogReader(const SampleMap& map, const SampledLaunch& launch)
      : map_(map),
        launch_(launch),
        uncounted_runs_(std::ranges::count_if(
            map.runs, [](const SampleMap::Run& run) { return !run.counter && run.ticks != 0; })),
        warps_(map.runs.size()),
        sums_(map.snapshots.size()) {}

  bool Read(std::span<const uint32_t> log) {
    const std::vector<FollowedWarp> followed = launch_.Followed();
    // Warps in one place of their blocks often have a job of their own, so each stands for those.
    std::vector<double> in_place(launch_.block_warps);
    for (const FollowedWarp& warp : followed) ++in_place[warp.place];
    const size_t page_words = launch_.request.page_bytes / log_page::kWordBytes;
    double pairs = 0;
    double spread = 0;
    for (size_t i = 0; i < followed.size(); ++i) {
      const auto page = log.subspan(followed[i].page * page_words, page_words);
      if (!IsWhole(followed[i], page)) return false;
      const double weight = launch_.request.blocks / in_place[followed[i].place];
      const bool has_neighbour = i != 0 && followed[i - 1].place == followed[i].place;
      pairs += has_neighbour ? 1 : 0;
      spread += weight * (weight - 1);
      AddWarp(followed[i], page, weight, has_neighbour);
    }
    variance_per_square_ = spread / std::max(pairs, 1.0);
    estimate_.followed_warps = followed.size();
    return !followed.empty();
  }

  EstimatedCounts Estimate() && {
    estimate_.counts.values_checked = true;
    std::vector<const SnapshotSums*> sums_of(map_.runs.size());
    for (size_t i = 0; i < sums_.size(); ++i) {
      const uint32_t run = map_.snapshots[i].run;
      sums_of[run] = &sums_[i];
      if (map_.runs[run].counter) continue;
      uncounted_weight_ += sums_[i].weight;
      uncounted_snapshots_ += static_cast<double>(sums_[i].snapshots);
    }
    divergence_ = Divergence();
    for (size_t run = 0; run < map_.runs.size(); ++run) AddRun(run, sums_of[run]);

    const double counted_ticks = std::max(ticks_ - shared_ticks_, 1.0);
    const double unsure = issues_.sum * shared_ticks_ / counted_ticks;
    estimate_.issues_error =
        Whole(std::hypot(issues_.Error(variance_per_square_),
                         unsure / std::sqrt(uncounted_snapshots_ + 1), assumed_issues_error_));
    return std::move(estimate_);
  }

 private:
  // The share of lanes that snapshots found idle, against the run in which most were active.
  double Divergence() const {
    double threads = 0;
    double weight = 0;
    double most_lanes = 0;
    for (const SnapshotSums& sums : sums_) {
      if (sums.snapshots == 0) continue;
      threads += sums.threads;
      weight += sums.weight;
      most_lanes = std::max(most_lanes, sums.threads / sums.weight);
    }
    return threads > 0 ? std::max(1 - threads / weight / most_lanes, 0.0) : 0;
  }

  // The interval doubles with each snapshot. If it has overflowed, the ticks are unknown.
  bool IsWhole(const FollowedWarp& warp, std::span<const uint32_t> page) const {
    const uint32_t interval = 0U - page[log_page::kInterval];
    const uint32_t first_interval = warp.first_wait + launch_.request.period;
    if (!launch_.HasSnapshots()) return interval == first_interval;
    return interval != 0 &&
           (uncounted_runs_ == 0 ||
            (interval % first_interval == 0 && std::has_single_bit(interval / first_interval)));
  }

  void AddWarp(const FollowedWarp& warp, std::span<const uint32_t> page, double weight,
               bool has_neighbour) {
    // The countdown has been set back by every interval but the last.
    const double first_interval = 1.0 * warp.first_wait + launch_.request.period;
    const double interval = std::max<double>(0U - page[log_page::kInterval], first_interval);
    const double ticks = warp.first_wait + interval - first_interval - map_.first_ticks +
                         static_cast<int32_t>(page[log_page::kCountdown]);
    double left = ticks;
    for (const SampleMap::Run& run : map_.runs) {
      if (run.counter) left -= 1.0 * CountOf(*run.counter, page) * run.ticks;
    }
    left = std::max(left, 0.0);
    ticks_ += weight * ticks;
    if (uncounted_runs_ > 1) shared_ticks_ += weight * left;

    double issues = 0;
    for (size_t i = 0; i < map_.runs.size(); ++i) {
      const SampleMap::Run& run = map_.runs[i];
      double count = run.counter ? CountOf(*run.counter, page) : 0;
      if (!run.counter && run.ticks != 0 && uncounted_runs_ == 1) count = left / run.ticks;
      warps_[i].Add(count, weight, has_neighbour);
      issues += count * run.instructions;
    }
    issues_.Add(issues, weight, has_neighbour);

    for (uint32_t which = 0; which < log_page::kSnapshots && launch_.HasSnapshots(); ++which) {
      const auto words = page.subspan(size_t{which} * kWarpLanes);
      const uint32_t index = HeadOf(words, log_page::kNumber) - 1;
      if (index >= sums_.size()) continue;
      // The more a warp has taken, the more of its life each that is left stands for.
      sums_[index].Add(map_.snapshots[index], words, weight * interval / first_interval);
    }
  }

  void AddRun(size_t index, const SnapshotSums* sums) {
    const SampleMap::Run& run = map_.runs[index];
    const uint64_t snapshots = sums != nullptr ? sums->snapshots : 0;
    double warps = warps_[index].sum;
    double error = warps_[index].Error(variance_per_square_);
    if (!run.counter && snapshots != 0 && uncounted_runs_ > 1) {
      // The countdown tells how many ticks no counter explains, and snapshots tell whose they are.
      warps = shared_ticks_ * sums->weight / uncounted_weight_ / run.ticks;
      error = warps / std::sqrt(snapshots);
    }
    if (run.assumes_convergence) {
      // Following more warps doesn't make this error smaller, and all such runs may share it.
      const double assumed_error = warps * divergence_ / 2;
      error = std::hypot(error, assumed_error);
      assumed_issues_error_ += assumed_error * run.instructions;
    }
    if (Whole(warps) == 0 && snapshots == 0) return;
    warps = std::max(std::round(warps), 1.0);
    estimate_.runs.push_back({Whole(error), snapshots});
    estimate_.counts.runs.push_back({run.address, run.instructions, Whole(warps), 0});
    if (snapshots != 0) AddSnapshots(map_.snapshots[sums - sums_.data()], *sums, warps);
  }

  void AddSnapshots(const SampleMap::Snapshot& layout, const SnapshotSums& sums, double warps) {
    ExecutedCounts& counts = estimate_.counts;
    // What was seen at all is never rounded away.
    const auto scaled = [&](double sum) {
      return sum > 0 ? std::max<uint64_t>(Whole(sum / sums.weight * warps), 1) : 0;
    };
    estimate_.sampled_operations += sums.operations;
    estimate_.subnormal_snapshots += sums.subnormal_snapshots;
    counts.runs.back().threads = scaled(sums.threads);
    for (size_t i = 0; i < sums.guards.size(); ++i) {
      counts.guards.push_back({layout.guards[i].address, scaled(sums.guards[i])});
    }
    for (size_t i = 0; i < sums.values.size(); ++i) {
      ByEvent<uint64_t> events{};
      std::ranges::transform(sums.values[i], events.begin(), scaled);
      if (events == ByEvent<uint64_t>{}) continue;
      counts.values.push_back({layout.sites[i].address, events, layout.sites[i].kept_only});
    }
    for (size_t i = 0; i < sums.accesses.size(); ++i) {
      const auto [requests, weight, threads, spread] = sums.accesses[i];
      if (requests == 0) continue;
      const double scale = static_cast<double>(requests) / weight;
      counts.accesses.push_back(
          {layout.accesses[i].address, requests, Whole(threads * scale), Whole(spread * scale)});
    }
  }

  const SampleMap& map_;
  const SampledLaunch& launch_;
  const int64_t uncounted_runs_;
  std::vector<Total> warps_;  // For each run.
  Total issues_;
  double variance_per_square_ = 0;
  std::vector<SnapshotSums> sums_;
  double ticks_ = 0;
  double shared_ticks_ = 0;  // Those of several runs without counters.
  double uncounted_weight_ = 0;
  double uncounted_snapshots_ = 0;
  double divergence_ = 0;
  double assumed_issues_error_ = 0;
  EstimatedCounts estimate_;
};

}  // namespace

std::optional<EstimatedCounts> ReadLog(const SampleMap& map, const SampledLaunch& launch,
                                       std::span<const uint32_t> log) {
  LogReader reader(map, launch);
  if (!reader.Read(log)) return std::nullopt;
  EstimatedCounts estimate = std::move(reader).Estimate();
  estimate.times = ReadClocks(map, launch, estimate.counts, log);
  return estimate;
}

}  // namespace fpprobe::sass
