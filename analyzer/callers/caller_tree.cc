#include "analyzer/callers/caller_tree.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "analyzer/callers/line_matching.h"

namespace fpprobe::analyzer {
namespace {

// The user's files may be renamed or copied for the other side.
using FunctionKey = std::pair<std::string_view, std::string_view>;

FunctionKey KeyOfStep(const CallStep& step) {
  return {step.function, step.is_users ? "" : step.FileName()};
}

// Finds the functions that one side has round most of its work, such as a new `train`, or round
// the capture of a graph. They would keep all that they call from meeting the other side's.
class Envelopes {
 public:
  explicit Envelopes(const std::vector<CallerCell>& cells) {
    std::map<std::pair<const CallPath*, size_t>, CallerCell> by_path;
    for (const CallerCell& cell : cells) {
      CallerCell& sum = by_path[{cell.path, cell.side}];
      sum.count += cell.count;
      sum.in_graphs += cell.in_graphs;
    }
    for (const auto& [place, sum] : by_path) {
      const auto [path, side] = place;
      all_[side] += sum.count;
      std::set<FunctionKey> keys;
      for (const CallStep& step : path->steps) keys.insert(KeyOfStep(step));
      for (const FunctionKey& key : keys) {
        counts_[key][side] += sum.count;
        if (sum.in_graphs > 0) capturing_.insert(key);
      }
    }
  }

  std::vector<const CallStep*> StepsWithout(const CallerCell& cell) const {
    std::vector<const CallStep*> steps;
    bool calls_shared = false;
    for (auto step = cell.path->steps.rbegin(); step != cell.path->steps.rend(); ++step) {
      const Sides<double>& counts = counts_.at(KeyOfStep(*step));
      const bool is_shared = counts[1 - cell.side] > 0;
      const bool envelops =
          2 * counts[cell.side] >= all_[cell.side] || capturing_.contains(KeyOfStep(*step));
      if (is_shared || !calls_shared || !envelops) steps.push_back(&*step);
      calls_shared |= is_shared;
    }
    std::ranges::reverse(steps);
    return steps;
  }

 private:
  Sides<double> all_ = {};
  std::map<FunctionKey, Sides<double>> counts_;
  std::set<FunctionKey> capturing_;
};

}  // namespace

CallerTree::CallerTree(std::vector<CallerCell> cells) : cells_(std::move(cells)) {
  const Envelopes envelopes(cells_);
  std::map<std::pair<size_t, FunctionKey>, size_t> functions;
  std::map<std::pair<const CallPath*, size_t>, size_t> function_of;
  std::map<size_t, std::vector<size_t>> by_function;
  std::map<std::pair<bool, std::string_view>, std::vector<size_t>> without_function;
  for (size_t index = 0; index < cells_.size(); ++index) {
    const CallerCell& cell = cells_[index];
    if (!cell.path->known()) {
      unknown_ns_[cell.kernel][cell.side] += cell.ns;
      all_unknown_ns_[cell.side] += cell.ns;
    }
    const auto [known, is_new_path] = function_of.try_emplace({cell.path, cell.side}, kRoot);
    size_t& node = known->second;
    for (const CallStep* step :
         is_new_path ? envelopes.StepsWithout(cell) : std::vector<const CallStep*>()) {
      const auto [entry, is_new] = functions.try_emplace({node, KeyOfStep(*step)});
      if (is_new) entry->second = AddNode(node);
      node = entry->second;
      nodes_[node].steps[cell.side] = step;
    }
    const bool is_backward = cell.path->is_backward;
    (node == kRoot ? without_function[{is_backward, is_backward ? "" : cell.path->range}]
                   : by_function[node])
        .push_back(index);
  }
  for (const auto& [function, own] : by_function) AddLines(function, own);
  for (auto& [key, own] : without_function) AddLeaf(kRoot, std::move(own));
  for (size_t node = nodes_.size() - 1; node > kRoot; --node) {
    for (size_t side = 0; side < kSideNames.size(); ++side) {
      nodes_[nodes_[node].parent].count[side] += nodes_[node].count[side];
      nodes_[nodes_[node].parent].ns[side] += nodes_[node].ns[side];
    }
    AddDoubt(nodes_[node].doubtful_ns, nodes_[nodes_[node].parent].doubtful_ns);
  }
}

size_t CallerTree::AddNode(size_t parent) {
  nodes_[parent].children.push_back(nodes_.size());
  nodes_.push_back({.parent = parent});
  return nodes_.size() - 1;
}

void CallerTree::AddLeaf(size_t parent, std::vector<size_t> cells) {
  const size_t index = AddNode(parent);
  CallerNode& leaf = nodes_[index];
  leaf.cells = std::move(cells);
  leaf.doubtful_ns = DoubtfulNs(leaf.cells);
  for (const size_t own : leaf.cells) {
    CallerCell& cell = cells_[own];
    cell.leaf = index;
    leaf.count[cell.side] += cell.count;
    leaf.ns[cell.side] += cell.ns;
    if (!cell.path->steps.empty()) leaf.steps[cell.side] = &cell.path->steps.back();
  }
}

void CallerTree::AddLines(size_t function, const std::vector<size_t>& cells) {
  Sides<LineDeeds> deeds;
  for (const size_t index : cells) {
    const CallerCell& cell = cells_[index];
    const CallPath& path = *cell.path;
    if (path.steps.back().line == 0) continue;
    deeds[cell.side][path.steps.back().line].insert(
        path.in_optimizer ? Deed()
                          : Deed(path.operation, path.operation.empty() ? cell.kernel : 0));
  }
  std::map<uint32_t, uint32_t> in_a = MatchLines(deeds);
  in_a[0] = 0;  // What has no line.
  std::map<std::pair<uint32_t, size_t>, std::vector<size_t>> by_line;
  for (const size_t index : cells) {
    const size_t side = cells_[index].side;
    const uint32_t line = cells_[index].path->steps.back().line;
    const auto match = side == 1 ? in_a.find(line) : in_a.end();
    by_line[match == in_a.end() ? std::pair(line, side) : std::pair(match->second, size_t{0})]
        .push_back(index);
  }
  for (auto& [line, own] : by_line) AddLeaf(function, std::move(own));
}

size_t CallerTree::MeetingOf(size_t leaf) const {
  if (nodes_[leaf].parent == kRoot || !nodes_[kRoot].is_shared()) return leaf;
  while (!nodes_[leaf].is_shared()) leaf = nodes_[leaf].parent;
  return leaf;
}

std::vector<size_t> CallerTree::CellsOf(size_t side) const {
  std::vector<size_t> found;
  for (size_t index = 0; index < cells_.size(); ++index) {
    if (cells_[index].side == side) found.push_back(index);
  }
  return found;
}

std::vector<size_t> CallerTree::CellsOf(size_t kernel, size_t side) const {
  std::vector<size_t> found;
  for (const CallerCell& cell :
       std::ranges::equal_range(cells_, std::optional(kernel), {}, &CallerCell::kernel)) {
    if (cell.side == side) found.push_back(&cell - cells_.data());
  }
  return found;
}

Sides<double> CallerTree::DoubtfulNs(std::span<const size_t> cells) const {
  std::map<std::optional<size_t>, Sides<double>> own_ns;
  for (const size_t index : cells) {
    const CallerCell& cell = cells_[index];
    if (cell.path->known() && unknown_ns_.contains(cell.kernel)) {
      own_ns[cell.kernel][cell.side] += cell.ns;
    }
  }
  Sides<double> doubtful = {};
  for (const auto& [kernel, ns] : own_ns) {
    for (size_t side = 0; side < ns.size(); ++side) {
      doubtful[side] += std::clamp(ns[side] - ns[1 - side], 0.0, unknown_ns_.at(kernel)[1 - side]);
    }
  }
  return doubtful;
}

void CallerTree::AddDoubt(const Sides<double>& more, Sides<double>& sum) const {
  for (size_t side = 0; side < sum.size(); ++side) {
    sum[side] = std::min(sum[side] + more[side], all_unknown_ns_[1 - side]);
  }
}

Framework CallerTree::MainFramework() const {
  std::map<Framework, double> counts;
  for (const CallerCell& cell : cells_) {
    if (cell.path->framework != Framework::kNone) counts[cell.path->framework] += cell.count;
  }
  // A program's own Triton kernels run on some framework's arrays.
  if (counts.size() > 1) counts.erase(Framework::kPython);
  const auto most = std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
  return most == counts.end() ? Framework::kNone : most->first;
}

}  // namespace fpprobe::analyzer
