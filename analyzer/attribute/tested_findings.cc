#include "analyzer/attribute/tested_findings.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "analyzer/attribute/findings.h"

namespace fpprobe::analyzer {
namespace {

// Empty if a part of the remedy can't be replayed.
KernelEdits EditsOfRemedies(const std::vector<Remedy>& remedies) {
  using enum KindOfEdit;
  static const std::map<Remedy, KernelEdit::Kind> kEdits = {
      {Remedy::kDivisionFlag, kDivision},
      {Remedy::kRootFlag, kRoot},
      {Remedy::kFlush, kFlush},
      {Remedy::kFlushOperands, kFlush},
      {Remedy::kRemoveFmadFlag, kContraction},
      {Remedy::kFloatLiterals, kNarrowing},
      {Remedy::kDisableAsserts, kAsserts},
      {Remedy::kAllowRegisters, kRegisterCap}};
  KernelEdits edits;
  for (const Remedy remedy : remedies) {
    if (remedy == Remedy::kGuardPrintf || remedy == Remedy::kConstantIndices) return {};
    if (const auto edit = kEdits.find(remedy); edit != kEdits.end()) edits.insert({edit->second});
  }
  return edits;
}

}  // namespace

void TestFindings(std::span<const KernelEntry> kernels, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (!finding.kernel || !finding.estimated_gain_ns) continue;
    const KernelRun& run = kernels[*finding.kernel].any().run;
    const KernelExperiments all = ExperimentsOn(run);
    const Experiment* experiment = all.Find(EditsOfRemedies(finding.diagnosis.remedies));
    if (experiment == nullptr || !experiment->stands_for_run) continue;
    finding.share = experiment->Gains() ? experiment->Gain() : 0;
    finding.estimated_gain_ns = finding.weight_ns = finding.share * run.times.total_ns;
    finding.test = {*experiment, finding.weight_ns, finding.weight_ns};
    std::erase_if(finding.diagnosis.facts,
                  [](const Fact& fact) { return fact.metric == Metric::kEstimatedGain; });
  }
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(IsAboutResults(finding), finding.weight_ns);
  });
}

}  // namespace fpprobe::analyzer
