#include "analyzer/report/caller_digest.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "analyzer/callers/blame.h"
#include "analyzer/match/owner.h"
#include "analyzer/report/wording/callers.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

void AddToRow(const Sides<double>& launches, const Sides<double>& ns, CallerRow& row) {
  for (size_t side = 0; side < ns.size(); ++side) {
    row.launches[side] += launches[side];
    row.ns[side] += ns[side];
  }
}

// Its caller is that of the heaviest cell: of b's, and of the forward pass, if there is one.
CallerRow RowOfCells(const CallerTree& tree, std::span<const size_t> cells) {
  CallerRow row;
  row.doubtful_ns = tree.DoubtfulNs(cells);
  for (const size_t index : cells) {
    const CallerCell& cell = tree.cells()[index];
    row.launches[cell.side] += cell.count;
    row.ns[cell.side] += cell.ns;
  }
  const auto rank = [&](size_t index) {
    const CallerCell& cell = tree.cells()[index];
    return std::tuple(cell.side, !cell.path->is_backward, cell.ns);
  };
  const CallPath* path = row.caller.path = tree.cells()[std::ranges::max(cells, {}, rank)].path;
  if (!path->steps.empty()) row.caller.step = path->steps.back();
  return row;
}

// A function that is called from several places has one row for each of its lines.
auto RowKey(const CallerTree& tree, size_t meeting) {
  const CallerNode& node = tree[meeting];
  const auto line = [&](size_t side) {
    return node.is_leaf() && node.steps[side] != nullptr ? node.steps[side]->line : 0;
  };
  const CallStep* step = node.steps[node.steps[1] != nullptr ? 1 : 0];
  return std::tuple(step != nullptr ? step->function : "", step != nullptr ? step->file : "",
                    line(0), line(1), node.is_leaf(), step != nullptr ? 0 : meeting);
}

std::string NameOfRow(const CallerRow& row) {
  if (row.module == nullptr) return FormatCaller(row.caller);
  Caller line = row.caller;
  if (line.step.function == row.module->function && line.step.line != 0) line.step.function = "";
  return absl::StrCat(FormatFunction(*row.module), ", most at ", FormatCaller(line));
}

}  // namespace

KernelSum CallerRow::Sum(const Analysis& analysis) const {
  KernelSum sum{.launches = launches};
  for (size_t side = 0; side < ns.size(); ++side) {
    if (ns[side] > 0) sum.ns[side] = ns[side];
  }
  const auto is_timed = [&](size_t side) { return ns[side] > 0 || launches[side] == 0; };
  if (analysis.comparing && is_timed(0) && is_timed(1)) sum.delta_ns = ns[1] - ns[0];
  return sum;
}

bool CallerRow::Changed() const {
  return std::abs(ns[1] - ns[0]) - doubtful_ns[ns[1] > ns[0] ? 1 : 0] >
         kGpuWorkAllowance.For(std::ranges::min(ns), std::ranges::min(launches)).floor_ns;
}

std::vector<CallerRow> CallerRows(const Analysis& analysis) {
  const CallerTree& tree = analysis.callers;
  struct Group {
    size_t meeting = 0;
    size_t leaves = 0;
    std::vector<size_t> cells;
  };
  std::map<decltype(RowKey(tree, 0)), Group> groups;
  for (size_t leaf = 0; leaf < tree.nodes().size(); ++leaf) {
    if (!tree[leaf].is_leaf()) continue;
    const size_t meeting = tree.MeetingOf(leaf);
    Group& group = groups.try_emplace(RowKey(tree, meeting), Group{meeting}).first->second;
    ++group.leaves;
    group.cells.insert(group.cells.end(), tree[leaf].cells.begin(), tree[leaf].cells.end());
  }
  std::vector<CallerRow> rows;
  for (const auto& [key, group] : groups) {
    CallerRow& row = rows.emplace_back(RowOfCells(tree, group.cells));
    const size_t longer = row.ns[1] > row.ns[0] ? 1 : 0;
    const std::vector<Caller> blamed = Blame({tree, group.cells, longer});
    const CallerNode& node = tree[group.meeting];
    if (!blamed.empty() && (row.Changed() || !node.is_leaf())) row.caller = blamed.front();
    if (!node.is_leaf() && group.leaves > 1) row.module = node.steps[longer];
  }
  std::ranges::stable_sort(rows, std::greater(), [](const CallerRow& row) {
    return std::tuple(row.Changed() ? std::abs(row.ns[1] - row.ns[0]) : 0, std::ranges::max(row.ns),
                      std::ranges::max(row.launches));
  });
  return rows;
}

std::vector<CallerRow> RowsByOperator(const Analysis& analysis, std::span<const size_t> cells) {
  const CallerTree& tree = analysis.callers;
  std::map<std::pair<decltype(RowKey(tree, 0)), std::string_view>, std::vector<size_t>> groups;
  for (const size_t index : cells) {
    const CallerCell& cell = tree.cells()[index];
    groups[{RowKey(tree, cell.leaf), cell.path->operation}].push_back(index);
  }
  std::vector<CallerRow> rows;
  rows.reserve(groups.size());
  for (const auto& [key, own] : groups) rows.push_back(RowOfCells(tree, own));
  std::ranges::stable_sort(rows, std::greater(), [](const CallerRow& row) {
    return std::pair(std::ranges::max(row.ns), std::ranges::max(row.launches));
  });
  return rows;
}

std::vector<CallerRow> CallersOfKernel(const Analysis& analysis, const KernelEntry& kernel) {
  const size_t index = &kernel - analysis.kernels.data();
  std::vector<size_t> cells = analysis.callers.CellsOf(index, 0);
  std::ranges::copy(analysis.callers.CellsOf(index, 1), std::back_inserter(cells));
  return RowsByOperator(analysis, cells);
}

CallerTotals::CallerTotals(const Analysis& analysis) : analysis_(analysis) {
  for (const CallerRow& row : CallerRows(analysis)) {
    if (row.caller.path->known()) {
      rows_.push_back(row);
    } else {
      unknown_ = row;
    }
  }
  notable_ = rows_.size();
  const PartTimes& work = analysis.parts[Part::kGpuWork];
  if (work.Counts()) {
    constexpr double kLeastShare = 0.01;
    const double least_ns = kLeastShare * std::abs(work.difference.delta_ns());
    notable_ =
        std::max<size_t>(1, std::ranges::count_if(rows_, [&](const CallerRow& row) {
                           return row.Changed() && std::abs(row.ns[1] - row.ns[0]) >= least_ns;
                         }));
  } else {
    std::ranges::stable_sort(rows_, std::greater(),
                             [](const CallerRow& row) { return std::ranges::max(row.ns); });
  }
  if (analysis.framework == Framework::kNone) return;
  // By the change, where there is one.
  const auto weight = [&](const KernelEntry& kernel) {
    return work.Counts() ? std::abs(kernel.delta_ns.value_or(0)) : kernel.LongestNs();
  };
  double lead = 0;
  std::set<size_t> in_operators;
  for (const CallerCell& cell : analysis.callers.cells()) {
    if (cell.path->in_operator) in_operators.insert(*cell.kernel);
  }
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    const KernelEntry& kernel = analysis.kernels[index];
    const bool is_picked =
        in_operators.contains(index) || OwnerOf(kernel.any().kernel()) == Owner::kLibrary;
    lead += is_picked ? weight(kernel) : -weight(kernel);
  }
  const Sides<double>& all_ns = analysis.callers[CallerTree::kRoot].ns;
  leads_ = lead > 0 && 2 * (unknown_.ns[0] + unknown_.ns[1]) < all_ns[0] + all_ns[1];
}

size_t CallerTotals::RowsFor(size_t most) const {
  most = std::min(most, notable_);
  return rows_.size() <= most + 1 ? rows_.size() : most;
}

std::vector<std::vector<std::string>> CallerTotals::Table(size_t most) const {
  std::vector<std::vector<std::string>> table = {TotalsHeading(analysis_, "Caller")};
  CallerRow all;
  const auto add = [&](std::string name, const CallerRow& row) {
    table.push_back(TotalsRow(analysis_, std::move(name), row.Sum(analysis_)));
    if (row.Sum(analysis_).delta_ns && !row.Changed())
      table.back().back() = "(" + table.back().back() + ")";
    AddToRow(row.launches, row.ns, all);
  };
  const size_t own = RowsFor(most);
  for (const CallerRow& row : std::span(rows_).first(own)) add(NameOfRow(row), row);
  CallerRow rest;
  for (const CallerRow& row : std::span(rows_).subspan(own)) {
    AddToRow(row.launches, row.ns, rest);
    analysis_.callers.AddDoubt(row.doubtful_ns, rest.doubtful_ns);
  }
  if (own < rows_.size()) add("[" + FormatCount(rows_.size() - own) + " other callers]", rest);
  if (unknown_.caller.path != nullptr) add(kUnknownCaller, unknown_);
  if (table.size() > 2) table.push_back(TotalsRow(analysis_, "all kernels", all.Sum(analysis_)));
  return table;
}

std::string CallerTotals::KeyTo(const std::vector<std::vector<std::string>>& table) {
  const auto is_within_noise = [](const auto& row) { return row.back().starts_with('('); };
  return std::ranges::any_of(table, is_within_noise) ? kParenthesesKey : "";
}

}  // namespace fpprobe::analyzer
