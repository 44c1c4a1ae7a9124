#include "analyzer/compare/ranks.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "analyzer/load/order_statistics.h"
#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

// Ranks that wait for each other finish within this share of each other.
constexpr double kTiedShare = 0.05;
constexpr double kStragglerRatio = 1.15;

struct RankTimes {
  size_t comparison = 0;
  Sides<double> total_ns = {};  // In GPU work, and in the parts that changed in any rank.
  Sides<double> waiting_ns = {};
  Sides<double> work_ns = {};
};

std::vector<RankTimes> TimeRanks(const std::vector<ProcessComparison>& comparisons,
                                 const std::vector<size_t>& members) {
  std::vector<Part> counted;
  for (const PartKind& kind : PartKinds()) {
    if (kind.part == Part::kGpuWork || std::ranges::any_of(members, [&](size_t member) {
          return (*comparisons[member].parts)[kind.part].Changed();
        })) {
      counted.push_back(kind.part);
    }
  }
  std::vector<RankTimes> ranks;
  for (const size_t member : members) {
    RankTimes& rank = ranks.emplace_back(RankTimes{member});
    const Parts& parts = *comparisons[member].parts;
    for (size_t side = 0; side < rank.total_ns.size(); ++side) {
      for (const Part part : counted) rank.total_ns[side] += parts[part].difference.ns[side];
      for (const KernelMatch& match : comparisons[member].kernels) {
        const std::optional<KernelRecord>& record = match.sides[side];
        if (record && FamilyOf(record->run.kernel->name) == Family::kCommunication) {
          rank.waiting_ns[side] += record->run.times.total_ns;
        }
      }
      rank.work_ns[side] =
          std::max(0.0, parts[Part::kGpuWork].difference.ns[side] +
                            parts[Part::kCopies].difference.ns[side] - rank.waiting_ns[side]);
    }
  }
  return ranks;
}

double LongestTotalNs(const std::vector<RankTimes>& ranks, size_t side) {
  double ns = 0;
  for (const RankTimes& rank : ranks) ns = std::max(ns, rank.total_ns[side]);
  return ns;
}

// Of the ranks that took longest, the one that waited least: for the others, or on the host.
const RankTimes& SlowestRank(const std::vector<RankTimes>& ranks, size_t side) {
  const double longest_ns = LongestTotalNs(ranks, side);
  return *std::ranges::max_element(ranks, {}, [&](const RankTimes& rank) {
    return std::pair(rank.total_ns[side] >= (1 - kTiedShare) * longest_ns,
                     rank.total_ns[side] - rank.waiting_ns[side] + rank.work_ns[side]);
  });
}

std::optional<Straggler> FindStraggler(const std::vector<RankTimes>& ranks, size_t side,
                                       const std::vector<ProcessComparison>& comparisons) {
  const RankTimes& slowest = SlowestRank(ranks, side);
  std::vector<double> work_ns;
  std::vector<double> waiting_ns;
  std::vector<double> own_ns;
  for (const RankTimes& rank : ranks) {
    if (&rank == &slowest) continue;
    work_ns.push_back(rank.work_ns[side]);
    waiting_ns.push_back(rank.waiting_ns[side]);
    own_ns.push_back(rank.total_ns[side] - rank.waiting_ns[side]);
  }
  const ProcessComparison& comparison = comparisons[slowest.comparison];
  const double noise_ns = (*comparison.parts)[Part::kGpuWork].difference.noise_ns();
  const auto lags = [&](double ns, const std::vector<double>& others_ns) {
    return ns > kStragglerRatio * Median(others_ns).value_or(0) + noise_ns;
  };
  if (!lags(slowest.work_ns[side], work_ns) &&
      !lags(slowest.total_ns[side] - slowest.waiting_ns[side], own_ns)) {
    return std::nullopt;
  }
  return Straggler{side, comparison.processes[side].name, slowest.work_ns[side],
                   Median(work_ns).value_or(0), Median(waiting_ns).value_or(0)};
}

Job JobOfRanks(const std::vector<size_t>& members, std::vector<ProcessComparison>& comparisons,
               bool comparing, bool kernels_only) {
  if (members.size() == 1) return {members.front()};
  const std::vector<RankTimes> ranks = TimeRanks(comparisons, members);
  const size_t slow = LongestTotalNs(ranks, 1) > LongestTotalNs(ranks, 0) ? 1 : 0;
  const size_t fast = 1 - slow;
  const RankTimes& slowest = SlowestRank(ranks, slow);
  Job job{slowest.comparison};
  for (size_t side = 0; side < (comparing ? 2 : 1); ++side) {
    if (auto found = FindStraggler(ranks, side, comparisons)) job.stragglers.push_back(*found);
  }
  if (!comparing) return job;

  double more_work_ns = 0;
  for (const RankTimes& rank : ranks) more_work_ns += rank.work_ns[slow] - rank.work_ns[fast];
  job.rebalanced = std::ranges::count(job.stragglers, slow, &Straggler::side) > 0 &&
                   std::abs(more_work_ns) < (slowest.work_ns[slow] - slowest.work_ns[fast]) / 4;

  if (slowest.total_ns[fast] < (1 - 2 * kTiedShare) * LongestTotalNs(ranks, fast)) {
    ProcessComparison& decisive = comparisons[job.decisive];
    ProcessComparison& other = comparisons[SlowestRank(ranks, fast).comparison];
    std::swap(decisive.processes[fast], other.processes[fast]);
    decisive = CompareProcesses(Sides<Process>(decisive.processes), kernels_only);
    other = CompareProcesses(Sides<Process>(other.processes), kernels_only);
    decisive.warnings.push_back(
        absl::StrFormat("the slowest rank is '%s' in a and '%s' in b, so those two were compared",
                        decisive.processes[0].name, decisive.processes[1].name));
  }
  return job;
}

}  // namespace

std::vector<Job> FindJobs(std::vector<ProcessComparison>& comparisons, bool comparing,
                          bool kernels_only) {
  std::vector<Job> jobs;
  std::map<std::string, std::vector<size_t>> ranks_by_job;
  for (size_t i = 0; i < comparisons.size(); ++i) {
    if (!comparisons[i].parts) continue;
    const std::string& job = comparisons[i].processes[1].job;
    if (job.empty()) {
      jobs.push_back({i});
    } else {
      ranks_by_job[job].push_back(i);
    }
  }
  for (const auto& [name, members] : ranks_by_job) {
    jobs.push_back(JobOfRanks(members, comparisons, comparing, kernels_only));
  }
  return jobs;
}

}  // namespace fpprobe::analyzer
