#include "analyzer/explain/findings.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

void EstimateGain(const KernelProfile& profile, Finding& finding) {
  const bool timed = profile.run.times.total_ns > 0;
  if (timed) finding.estimated_gain_ns = finding.weight_ns;
  finding.account.evidence.push_back(absl::StrFormat(
      "estimated gain: %s of the kernel's time%s, by a model and not measured",
      FormatShare(finding.share), timed ? " (" + FormatTime(finding.weight_ns) + ")" : ""));
}

Sides<std::optional<Finding>> InspectKernel(const Cause& cause, const KernelEntry& kernel,
                                            size_t index) {
  Sides<std::optional<Finding>> seen;
  for (size_t side = 0; cause.inspect != nullptr && side < seen.size(); ++side) {
    const std::optional<KernelProfile>& profile = kernel.sides[side];
    auto found = profile ? cause.inspect(*profile) : std::nullopt;
    if (!found) continue;
    seen[side] = {.id = cause.id,
                  .account = std::move(found->account),
                  .kernel = index,
                  .weight_ns = found->share * profile->run.times.total_ns,
                  .share = found->share};
    if (found->share_is_gain) EstimateGain(*profile, *seen[side]);
  }
  return seen;
}

}  // namespace

void AddFinding(Sides<std::optional<Finding>> seen, std::vector<Finding>& findings) {
  if (!seen[0] && !seen[1]) return;
  const size_t side = seen[1] ? 1 : 0;
  findings.push_back(*std::move(seen[side]));
  findings.back().side = side == 1 && seen[0] ? "both" : kSideNames[side];
}

void CollectFindings(Analysis& analysis) {
  // Kernel by kernel, so that each is fetched from memory once. Ties keep the catalogue's order.
  std::vector<std::vector<Finding>> by_cause(Catalogue().size());
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    auto findings = by_cause.begin();
    for (const Cause* cause : Catalogue()) {
      AddFinding(InspectKernel(*cause, analysis.kernels[index], index), *findings++);
    }
  }
  for (std::vector<Finding>& findings : by_cause) {
    std::ranges::move(findings, std::back_inserter(analysis.findings));
  }
  std::ranges::stable_sort(analysis.findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.weight_ns, finding.share);
  });
}

}  // namespace fpprobe::analyzer
