// What every report says of who launched the kernels: a table that adds up, and a kernel's callers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/report/kernel_digest.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

struct CallerRow {
  Caller caller;  // A line: the one that added most, if the row has several.
  // Where it stands for the lines and functions that only one side has, the function above them.
  const CallStep* module = nullptr;
  Sides<double> launches = {};
  Sides<double> ns = {};
  Sides<double> doubtful_ns = {};  // See CallerTree::DoubtfulNs.

  KernelSum Sum(const Analysis& analysis) const;
  // By more than the GPU's times vary from run to run, and than unknown callers could make up.
  bool Changed() const;
};

// Each of the analysis's launches is in one: that of the line or function where the sides meet.
// Those that changed come first, by their change, and then the longest.
std::vector<CallerRow> CallerRows(const Analysis& analysis);

// A row for each line and operator of those cells, longest first.
std::vector<CallerRow> RowsByOperator(const Analysis& analysis, std::span<const size_t> cells);
std::vector<CallerRow> CallersOfKernel(const Analysis& analysis, const KernelEntry& kernel);

class CallerTotals {
 public:
  explicit CallerTotals(const Analysis& analysis);

  // Whether it tells more than the kernels' table: most of the time is in kernels that a framework
  // picked, whose names mean little to its user, and most callers are known.
  bool leads() const { return leads_; }
  // Whether there are several callers.
  bool is_worth_telling() const {
    return rows_.size() + (unknown_.caller.path != nullptr ? 1 : 0) > 1 || leads_;
  }
  // How many callers have a row of their own, where about `most` should.
  size_t RowsFor(size_t most) const;
  // A heading, the first callers, the rest in one row, the unknown ones, and their total.
  std::vector<std::vector<std::string>> Table(size_t most) const;
  // What is needed to read such a table, if anything.
  static std::string KeyTo(const std::vector<std::vector<std::string>>& table);

 private:
  const Analysis& analysis_;
  std::vector<CallerRow> rows_;
  size_t notable_ = 0;  // How many of them are worth a row.
  CallerRow unknown_;
  bool leads_ = false;
};

}  // namespace fpprobe::analyzer
