#include "analyzer/report/html/caller_view.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "analyzer/report/caller_digest.h"
#include "analyzer/report/html/figure.h"
#include "analyzer/report/wording/callers.h"

namespace fpprobe::analyzer {
namespace {

class CallerViewer {
 public:
  explicit CallerViewer(const Analysis& analysis) : analysis_(analysis), tree_(analysis.callers) {}

  Json Views() {
    std::vector<std::pair<size_t, size_t>> waiting;  // Nodes and their depths, the next one last.
    const auto open = [&](size_t node, size_t depth) {
      std::vector<size_t> children = tree_[node].children;
      std::ranges::stable_sort(children, {}, [&](size_t child) {
        return std::abs(tree_[child].ns[1] - tree_[child].ns[0]);
      });
      for (const size_t child : children) waiting.emplace_back(child, depth);
    };
    open(CallerTree::kRoot, 0);
    while (!waiting.empty()) {
      const auto [index, depth] = waiting.back();
      waiting.pop_back();
      const CallerNode& node = tree_[index];
      if (node.is_leaf()) {
        AddLeaf(node, depth);
        continue;
      }
      const CallStep& step = *node.steps[node.steps[1] != nullptr ? 1 : 0];
      const std::string function = FormatFunction(step);
      Add(depth, function, std::string(function == step.FileName() ? "" : step.FileName()),
          {.caller = {.step = step},
           .launches = node.count,
           .ns = node.ns,
           .doubtful_ns = node.doubtful_ns});
      open(index, depth + 1);
    }
    return std::move(views_);
  }

 private:
  static std::string NoteOn(const CallPath& path) {
    const std::string range = path.range.empty() ? "" : "NVTX range " + std::string(path.range);
    return absl::StrCat(path.is_backward ? "backward" : "",
                        path.is_backward && !range.empty() ? ", " : "", range);
  }

  void AddLeaf(const CallerNode& leaf, size_t depth) {
    const std::vector<CallerRow> operators = RowsByOperator(analysis_, leaf.cells);
    const CallerRow whole{operators[0].caller, nullptr, leaf.count, leaf.ns, leaf.doubtful_ns};
    const CallPath& path = *whole.caller.path;
    const auto line = [&](size_t side) {
      return leaf.steps[side] != nullptr ? leaf.steps[side]->line : 0;
    };
    std::string label = line(0) + line(1) == 0 ? "[line unknown]"
                                               : absl::StrCat("line ", line(line(0) != 0 ? 0 : 1));
    if (line(0) != 0 && line(1) != 0 && line(0) != line(1)) absl::StrAppend(&label, " → ", line(1));
    if (path.steps.empty()) {
      const CallPath bare{.range = path.range, .is_backward = path.is_backward};
      label = FormatCaller({.path = &bare});
    }
    if (operators.size() == 1) {
      const std::string operation = FormatOperator(path.operation);
      return Add(depth, label + (operation.empty() ? "" : ": " + operation), NoteOn(path), whole);
    }
    Add(depth, label, FormatOperator(path.operation) + (path.operation.empty() ? "" : ", …"),
        whole);
    for (const CallerRow& row : operators) {
      const CallPath& own = *row.caller.path;
      Add(depth + 1, own.operation.empty() ? "[no operator]" : FormatOperator(own.operation),
          NoteOn(own), row);
    }
  }

  void Add(size_t depth, const std::string& label, const std::string& note, const CallerRow& row) {
    const KernelSum sum = row.Sum(analysis_);
    Json launches = Json::array();
    Json times = Json::array();
    for (size_t side = 0; side < analysis_.SideCount(); ++side) {
      launches.push_back(FigureView(sum.launches[side], FormatCount));
      times.push_back(FigureView(sum.ns[side], FormatTime));
    }
    views_.push_back({{"depth", depth},
                      {"label", label},
                      {"note", note},
                      {"file", row.caller.step.file},
                      {"launches", launches},
                      {"times", times},
                      {"change", FigureView(sum.delta_ns, FormatTimeChange)},
                      {"changed", row.Changed()}});
  }

  const Analysis& analysis_;
  const CallerTree& tree_;
  Json views_ = Json::array();
};

}  // namespace

Json CallerViews(const Analysis& analysis) { return CallerViewer(analysis).Views(); }

}  // namespace fpprobe::analyzer
