// Puts each loss of a process before the detectors and the resolver, and notes the outcome.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/attribute/explanation.h"
#include "analyzer/attribute/job_callers.h"
#include "analyzer/compare/kernel_times.h"
#include "analyzer/compare/process_comparison.h"

namespace fpprobe::analyzer {

using Shares = Sides<std::vector<KernelShare>>;  // Each side's longest first.

// The process must have timed runs on that side.
ProcessView ViewOf(const ProcessComparison& comparison, size_t side, Part part,
                   SiteResolver& sites);

// The longest kernel of each side's share, to be compared by its code.
struct KernelPair {
  Sides<Shape> shapes;
  double weight = 1;  // Under 1 where kernels overlap.
  // They stand for groups of kernels, of which only what holds for a whole library can be told.
  bool roughly = false;
  bool by_position = false;  // Nothing but their places in the run says that they do one job.
};

class LossSettler {
 public:
  LossSettler(const ProcessComparison& comparison, Part part, const Rules& rules,
              SiteResolver& sites, const JobCallers& callers, Explanation& result);

  // Adds the causes of a change of `delta_ns`, b minus a. What they leave is noted as a remainder
  // if it is a notable part of `whole_ns`.
  void Settle(Where where, double delta_ns, double whole_ns, Shares kernels = {},
              const std::optional<KernelPair>& pair = std::nullopt);

  // As that side would have it, were it the slower.
  Loss& loss(size_t side) { return losses_[side]; }

 private:
  Sides<Loss> losses_;
  const Rules& rules_;
  const JobCallers& callers_;
  Explanation& result_;
};

}  // namespace fpprobe::analyzer
