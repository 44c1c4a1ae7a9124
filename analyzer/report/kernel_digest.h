// What every report says of the kernels as a whole: their ranking, totals and probed share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {

// The largest change in total time first, or with one side the longest.
std::vector<const KernelEntry*> RankedKernels(const Analysis& analysis);

// Of one kernel or several. A time is the sum of those that are known, and absent if none is.
struct KernelSum {
  Sides<double> launches = {};
  Sides<std::optional<double>> ns;
  std::optional<double> delta_ns;
};

KernelSum SumOfKernels(const Analysis& analysis, std::span<const KernelEntry* const> kernels);

// The heading of a table of such sums, and one of its rows.
std::vector<std::string> TotalsHeading(const Analysis& analysis, const char* what);
std::vector<std::string> TotalsRow(const Analysis& analysis, std::string name,
                                   const KernelSum& sum);

// The part of a side's kernel time that is in kernels with executed counts. Absent without times.
std::optional<double> ProbedShare(const Analysis& analysis, size_t side);

// That as a sentence. Empty without kernels.
std::string ProbedRemark(const Analysis& analysis);

// The times of the launches of one shape: the compared one that changed most, or else the main one.
const LaunchTimes* TimesOfOneShape(const KernelEntry& kernel, size_t side);

inline constexpr const char* kParenthesesKey = "A change in parentheses is not significant.";
inline constexpr size_t kMostKernelRows = 10;

// A table whose rows add up: a heading, the first kernels, the rest in one row, and their total.
class KernelTotals {
 public:
  explicit KernelTotals(const Analysis& analysis);

  const std::vector<const KernelEntry*>& ranked() const { return ranked_; }
  // How many kernels have a row of their own, where about `most` should.
  size_t RowsFor(size_t most) const;
  std::vector<std::vector<std::string>> Table(size_t most) const;
  // What is needed to read that table, if anything.
  std::string Key(size_t most) const;

 private:
  const Analysis& analysis_;
  std::vector<const KernelEntry*> ranked_;
  std::vector<std::string> names_;  // Of those that may get a row.
};

}  // namespace fpprobe::analyzer
