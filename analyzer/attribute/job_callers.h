// What the callers of a job's kernels add to its explanation: causes that replace many kernels at
// once, and the lines to which any cause points. Without callers it adds nothing.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "analyzer/attribute/explanation.h"
#include "analyzer/callers/blame.h"
#include "analyzer/causes/framework/rules.h"

namespace fpprobe::analyzer {

class JobCallers {
 public:
  // `entries` are the job's, as indices into `kernels`.
  JobCallers(std::span<const size_t> entries, std::span<const KernelEntry> kernels,
             SiteResolver& sites, const Tuning& tuning);

  // Adds a cause for each change in the use of a framework that is a notable part of `whole_ns`. It
  // gets what its lines' launches gained, times `weight`, and they are taken from all other causes.
  void TakeFrameworkChanges(double weight, double whole_ns, Explanation& result);
  // The kernel's launches that were taken so. Null if none was.
  const Sides<LaunchTimes>* TakenOf(size_t entry) const;

  const std::vector<Symptom>& told(size_t slow) const { return told_[slow]; }

  // Who launched the kernels in which side `slow` has that loss.
  std::vector<Caller> CallersOf(const Loss& loss, size_t slow) const;
  // Adds those callers, and tells the kernels by their operators.
  void Name(const Loss& loss, size_t slow, Diagnosis& diagnosis) const;

 private:
  struct Change {
    FrameworkCause cause;
    size_t slow = 0;
    Meeting kernels;
    std::vector<size_t> cells;
    std::vector<size_t> named_cells;  // Those to which the cause points.
  };

  void FindChanges(std::span<const KernelEntry> kernels);
  std::vector<size_t> CellsOf(const Loss& loss) const;
  void NameLaunchCalls(size_t slow, Diagnosis& diagnosis) const;

  const Tuning& tuning_;
  CallerTree tree_;
  std::vector<Change> changes_;
  std::map<size_t, std::vector<size_t>> untaken_cells_;  // By kernel, as is the next.
  std::map<size_t, Sides<LaunchTimes>> taken_;
  Sides<std::vector<Symptom>> told_;  // The changes that took them, by their slow side.
};

}  // namespace fpprobe::analyzer
