#include "analyzer/callers/blame.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// A function holds nearly all of its caller's growth.
constexpr double kNearlyAll = 0.8;
// A smaller part of the growth is not worth naming.
constexpr double kWorthNaming = 0.1;

class Blamer {
 public:
  explicit Blamer(const Suspects& suspects) : suspects_(suspects), tree_(suspects.tree) {
    // Work that only moved is blamed on where it is now.
    const bool has_grown = suspects.Growth() > 0;
    if (has_grown) FindMoves();
    double unknown = 0;
    for (const size_t index : suspects.cells) {
      const CallerCell& cell = tree_.cells()[index];
      if (!has_grown && cell.side != suspects.side) continue;
      whole_ += GrowthIn(cell);
      if (!cell.path->known()) {
        unknown += GrowthIn(cell);
        continue;
      }
      cells_by_leaf_[cell.leaf].push_back(&cell);
      growth_[cell.leaf] += GrowthIn(cell);
    }
    for (const auto& [leaf, cells] : cells_by_leaf_) {
      for (size_t node = tree_[leaf].parent; node != CallerTree::kRoot; node = tree_[node].parent) {
        growth_[node] += growth_[leaf];
      }
    }
    growth_[CallerTree::kRoot] = whole_ - unknown;
    is_partial_ = 2 * unknown >= whole_;
    if (is_partial_ && !HasOneLineThatGrew()) cells_by_leaf_.clear();
    if (is_partial_) whole_ -= unknown;
  }

  // The functions that each hold nearly all of the growth in the one before, from the root.
  std::vector<size_t> Descent() const {
    std::map<size_t, size_t> largest_child;
    for (const auto& [node, growth] : growth_) {
      if (node == CallerTree::kRoot) continue;
      size_t& largest = largest_child.try_emplace(tree_[node].parent, node).first->second;
      if (growth > growth_.at(largest)) largest = node;
    }
    std::vector<size_t> nodes = {CallerTree::kRoot};
    for (auto next = largest_child.find(nodes.back());
         next != largest_child.end() && !tree_[next->second].is_leaf() &&
         growth_.at(next->second) >= kNearlyAll * growth_.at(nodes.back());
         next = largest_child.find(nodes.back())) {
      nodes.push_back(next->second);
    }
    return nodes;
  }

  // Those under that node which grew, most first.
  std::vector<Caller> LinesUnder(size_t top) const {
    std::vector<Caller> lines;
    for (const auto& [leaf, cells] : cells_by_leaf_) {
      size_t node = leaf;
      while (node > top) node = tree_[node].parent;
      if (node != top || growth_.at(leaf) <= 0) continue;
      const CallPath& path = PathThatGrew(cells);
      lines.push_back({Caller::Role::kLine, path.steps.empty() ? CallStep() : path.steps.back(),
                       &path, growth_.at(leaf) / whole_, is_partial_});
    }
    std::ranges::stable_sort(lines, std::greater(), &Caller::share);
    return lines;
  }

 private:
  bool HasOneLineThatGrew() const {
    return std::ranges::any_of(cells_by_leaf_, [&](const auto& entry) {
      double own = 0;
      for (const CallerCell* cell : entry.second) own += std::max(0.0, GrowthIn(*cell));
      const double growth = growth_.at(entry.first);
      const double known = growth_.at(CallerTree::kRoot);
      return known > 0 && growth > kWorthNaming * own && growth >= kNearlyAll * known;
    });
  }

  bool MayHaveMoved(const CallerCell& cell) const {
    return cell.kernel && cell.path->known() && !tree_[cell.leaf].is_shared();
  }

  // A kernel that each side launches from a line which the other lacks has only moved, as the
  // matrix products of a module do when it is compiled.
  void FindMoves() {
    for (const size_t index : suspects_.cells) {
      const CallerCell& cell = tree_.cells()[index];
      if (MayHaveMoved(cell))
        unmatched_[*cell.kernel][cell.side] += std::abs(suspects_.GrowthIn(cell));
    }
  }

  // Less what only moved.
  double GrowthIn(const CallerCell& cell) const {
    const auto found = MayHaveMoved(cell) ? unmatched_.find(*cell.kernel) : unmatched_.end();
    const double growth = suspects_.GrowthIn(cell);
    if (found == unmatched_.end() || growth == 0) return growth;
    return growth * (1 - std::ranges::min(found->second) / found->second[cell.side]);
  }

  // The heaviest of the operator that grew most. One of the forward pass stands for its backward
  // pass too, unless it hardly grew itself.
  const CallPath& PathThatGrew(const std::vector<const CallerCell*>& cells) const {
    std::map<std::string_view, double> by_operator;
    double all = 0;
    for (const CallerCell* cell : cells) {
      by_operator[cell->path->operation] += GrowthIn(*cell);
      all += GrowthIn(*cell);
    }
    const auto rank = [&](const CallerCell* cell) {
      const double growth = by_operator[cell->path->operation];
      return std::tuple(cell->side == suspects_.side,
                        !cell->path->is_backward && growth > kWorthNaming * all, growth,
                        GrowthIn(*cell));
    };
    return *std::ranges::max(cells, {}, rank)->path;
  }

  const Suspects& suspects_;
  const CallerTree& tree_;
  std::map<size_t, Sides<double>> unmatched_;  // By kernel.
  double whole_ = 0;
  bool is_partial_ = false;
  std::map<size_t, double> growth_;  // By node, of the cells whose callers are known.
  std::map<size_t, std::vector<const CallerCell*>> cells_by_leaf_;
};

// The step of the line's path that is in that function.
std::optional<Caller> CallerWithin(const CallerNode& function, const Caller& line, size_t side,
                                   Caller::Role role) {
  for (const CallStep& step : line.path->steps | std::views::reverse) {
    const CallStep* own = function.steps[side];
    if (own != nullptr && step.function == own->function && step.file == own->file) {
      return Caller{role, step, line.path, 0, line.is_partial};
    }
  }
  return std::nullopt;
}

}  // namespace

void AddCellsOf(const KernelEntry& kernel, size_t index, const Sides<double>& ns, PathFinder& paths,
                std::vector<CallerCell>& cells) {
  static const CallPath kUnknown;
  for (size_t side = 0; side < ns.size(); ++side) {
    if (!kernel.sides[side]) continue;
    const KernelRun& run = kernel.sides[side]->run;
    SiteTotals known;
    for (const SiteTotals& site : run.sites) {
      known.count += site.count;
      known.ns += site.ns;
      known.outside_count += site.outside_count;
      known.outside_ns += site.outside_ns;
    }
    const auto part = [](double some, double all) { return all > 0 ? some / all : 0; };
    const bool is_all_known = known.count >= run.times.launches;
    const double scale =
        part(ns[side], is_all_known ? known.ns : std::max(known.ns, run.times.total_ns));
    const LaunchTimes& set_up = kernel.set_up[side];
    const double set_up_share =
        part(set_up.launches, std::max(known.outside_count, run.times.outside_launches));
    for (const SiteTotals& site : run.sites) {
      cells.push_back({side, &paths.PathOf(site.site, run.kernel.get()), site.count,
                       site.ns * scale, index, site.in_graphs, site.outside_count * set_up_share,
                       site.outside_ns * scale * set_up_share});
    }
    if (is_all_known) continue;
    const double count = run.times.launches - known.count;
    const double rest_ns = ns[side] - known.ns * scale;
    const double set_up_count =
        std::clamp(set_up.launches - known.outside_count * set_up_share, 0.0, count);
    cells.push_back({side, &kUnknown, count, rest_ns, index, run.launched_directly ? 0 : count,
                     set_up_count, rest_ns * set_up_count / count});
  }
}

double Suspects::GrowthIn(const CallerCell& cell) const {
  const double amount = weight == Weight::kTime ? cell.ns : cell.count - cell.in_graphs;
  return cell.side == side ? amount : -amount;
}

double Suspects::Growth() const {
  double growth = 0;
  for (const size_t index : cells) growth += GrowthIn(tree.cells()[index]);
  return growth;
}

std::vector<Caller> Blame(const Suspects& suspects) {
  constexpr size_t kMostLines = 3;
  const CallerTree& tree = suspects.tree;
  const Blamer blamer(suspects);
  std::vector<size_t> descent = blamer.Descent();
  std::vector<Caller> callers = blamer.LinesUnder(descent.back());
  if (callers.empty()) return callers;
  while (callers.size() > kMostLines ||
         (callers.size() > 1 && callers.back().share < kWorthNaming)) {
    callers.pop_back();
  }
  const Caller first = callers.front();
  while (tree[CallerTree::kRoot].is_shared() && !tree[descent.back()].is_shared()) {
    descent.pop_back();
  }
  if (const auto module =
          CallerWithin(tree[descent.back()], first, suspects.side, Caller::Role::kModule)) {
    callers.push_back(*module);
  }
  const auto outwards = first.path->steps | std::views::reverse;
  const auto users = std::ranges::find_if(outwards, &CallStep::is_users);
  if (users != outwards.begin() && users != outwards.end()) {
    callers.push_back({Caller::Role::kUser, *users, first.path, 0, first.is_partial});
  }
  return callers;
}

std::vector<Caller> BlameUsersFunction(const Suspects& suspects) {
  const Blamer blamer(suspects);
  const std::vector<size_t> descent = blamer.Descent();
  const std::vector<Caller> lines = blamer.LinesUnder(descent.back());
  std::vector<Caller> innermost;
  for (const size_t node : std::span(descent).subspan(lines.empty() ? descent.size() : 1)) {
    const auto caller =
        CallerWithin(suspects.tree[node], lines[0], suspects.side, Caller::Role::kModule);
    if (!caller || !caller->step.is_users) continue;
    const std::string_view function = caller->step.function;
    if (!innermost.empty() && (function.ends_with("forward") || function.ends_with("__call__")))
      break;
    innermost = {*caller};
  }
  return innermost;
}

std::vector<OperatorTime> GrownOperators(const Suspects& suspects) {
  std::map<std::string_view, Sides<double>> by_operator;
  for (const size_t index : suspects.cells) {
    const CallerCell& cell = suspects.tree.cells()[index];
    if (!cell.path->operation.empty()) by_operator[cell.path->operation][cell.side] += cell.ns;
  }
  const auto growth = [&](const OperatorTime& time) {
    return time.ns[suspects.side] - time.ns[1 - suspects.side];
  };
  std::vector<OperatorTime> grown;
  for (const auto& [operation, ns] : by_operator) {
    if (growth({operation, ns}) > 0) grown.push_back({operation, ns});
  }
  std::ranges::stable_sort(grown, std::greater(), growth);
  return grown;
}

}  // namespace fpprobe::analyzer
