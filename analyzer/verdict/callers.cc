#include "analyzer/verdict/callers.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "analyzer/callers/blame.h"

namespace fpprobe::analyzer {

bool EverySideHasCallers(const Analysis& analysis) {
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    const auto has_caller = [&](const KernelEntry& kernel) {
      const std::optional<KernelProfile>& profile = kernel.sides[side];
      return profile && std::ranges::any_of(profile->run.sites, [&](const SiteTotals& totals) {
               return analysis.sites->paths.PathOf(totals.site, &profile->kernel()).known();
             });
    };
    // --kernel may leave a side none.
    if (analysis.HasKernelsOn(side) && std::ranges::none_of(analysis.kernels, has_caller))
      return false;
  }
  return !analysis.kernels.empty();
}

void AddCallers(Analysis& analysis) {
  if (!analysis.sites->tells_callers) return;
  std::vector<CallerCell> cells;
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    const KernelEntry& kernel = analysis.kernels[index];
    const auto& [a, b] = kernel.sides;
    const Sides<double> ns = {a ? a->run.times.total_ns : 0, b ? b->run.times.total_ns : 0};
    AddCellsOf(kernel, index, kernel.compared_ns.value_or(ns), analysis.sites->paths, cells);
  }
  const CallerTree& tree = analysis.callers = CallerTree(std::move(cells));
  analysis.framework = tree.MainFramework();
  for (Finding& finding : analysis.findings) {
    Diagnosis& diagnosis = finding.diagnosis;
    const size_t side = finding.side[0] == 'a' ? 0 : 1;
    if (finding.kernel) {
      diagnosis.callers = Blame({tree, tree.CellsOf(*finding.kernel, side), side,
                                 analysis.timed ? Weight::kTime : Weight::kLaunchCalls});
    } else if (diagnosis.symptom == Symptom::kSmallerLaunches) {
      diagnosis.callers =
          BlameUsersFunction({tree, tree.CellsOf(side), side, Weight::kLaunchCalls});
    }
  }
}

}  // namespace fpprobe::analyzer
