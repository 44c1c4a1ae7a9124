// Sorts both sides' work by who launched it. Folders differ between builds and lines shift, so
// functions are matched by their names and their callers', and lines by what they launch.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analyzer/callers/call_path.h"
#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

// The launches of one kernel from one site, on one side. Or else its copies or its calls.
struct CallerCell {
  size_t side = 0;
  const CallPath* path = nullptr;  // Never null.
  double count = 0;
  double ns = 0;
  std::optional<size_t> kernel;  // In Analysis::kernels.
  double in_graphs = 0;
  double set_up_count = 0;  // See KernelEntry::set_up.
  double set_up_ns = 0;
  size_t leaf = 0;  // The tree sets it.
};

// The root, a function, or a leaf. A leaf is a line of its parent, or under the root the work that
// has no function.
struct CallerNode {
  size_t parent = 0;
  std::vector<size_t> children;
  std::vector<size_t> cells;          // Only a leaf has any.
  Sides<const CallStep*> steps = {};  // One of each side's. For a leaf, its line.
  Sides<double> count = {};
  Sides<double> ns = {};
  Sides<double> doubtful_ns = {};  // See CallerTree::DoubtfulNs.

  bool is_leaf() const { return !cells.empty(); }
  bool is_shared() const { return count[0] > 0 && count[1] > 0; }
};

class CallerTree {
 public:
  static constexpr size_t kRoot = 0;

  CallerTree() = default;
  // `cells` are in order of their kernels.
  explicit CallerTree(std::vector<CallerCell> cells);

  bool empty() const { return cells_.empty(); }
  const std::vector<CallerCell>& cells() const { return cells_; }
  // A node comes after its parent.
  const std::vector<CallerNode>& nodes() const { return nodes_; }
  const CallerNode& operator[](size_t node) const { return nodes_[node]; }

  // Where the sides meet: the leaf itself if both have it, or else the innermost function above it
  // that both have. With one side, or without a function, every leaf is its own.
  size_t MeetingOf(size_t leaf) const;
  std::vector<size_t> CellsOf(size_t side) const;
  std::vector<size_t> CellsOf(size_t kernel, size_t side) const;
  // How much of those cells' time on each side may have a counterpart on the other, among the
  // launches of the same kernels whose caller is unknown.
  Sides<double> DoubtfulNs(std::span<const size_t> cells) const;
  // Adds two such times. Together they can't exceed all that is unknown.
  void AddDoubt(const Sides<double>& more, Sides<double>& sum) const;
  // The framework that most of the launches went through.
  Framework MainFramework() const;

 private:
  size_t AddNode(size_t parent);
  void AddLeaf(size_t parent, std::vector<size_t> cells);
  void AddLines(size_t function, const std::vector<size_t>& cells);

  std::vector<CallerCell> cells_;
  std::vector<CallerNode> nodes_ = std::vector<CallerNode>(1);
  std::map<std::optional<size_t>, Sides<double>> unknown_ns_;  // By kernel.
  Sides<double> all_unknown_ns_ = {};
};

}  // namespace fpprobe::analyzer
