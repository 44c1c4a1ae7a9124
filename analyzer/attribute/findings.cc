#include "analyzer/attribute/findings.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "analyzer/attribute/losses.h"
#include "analyzer/profile/sampled_counts.h"

namespace fpprobe::analyzer {
namespace {

using Seen = Sides<std::optional<Finding>>;

// What both sides have is told once, as b has it.
void AddFinding(Seen seen, std::vector<Finding>& findings) {
  if (!seen[0] && !seen[1]) return;
  const size_t side = seen[1] ? 1 : 0;
  Finding& finding = findings.emplace_back(*std::move(seen[side]));
  finding.side = side == 1 && seen[0] ? "both" : kSideNames[side];
  Orient(side, finding.diagnosis.facts);
}

// Wrong results matter by how many there are, so each count gets the other side's too.
void CompareCounts(const KernelEntry& kernel, const Detector& detector, Seen& seen) {
  const size_t side = seen[1] ? 1 : 0;
  const std::optional<KernelProfile>& other = kernel.sides[1 - side];
  if (!seen[side] || !other) return;
  const bool was_checked = other->code && other->code->values && !other->code->unchecked.Any() &&
                           other->run.counts->has_all_events && ShowsAbsence(*other->run.counts) &&
                           !(*other->code->values.*detector.fault).has_doubtful;
  const std::vector<Fact> others =
      seen[1 - side] ? seen[1 - side]->diagnosis.facts : std::vector<Fact>();
  for (Fact& fact : seen[side]->diagnosis.facts) {
    if (const auto same = std::ranges::find(others, fact.metric, &Fact::metric);
        same != others.end()) {
      fact.values[0] = same->values[1];
    } else if (fact.metric != Metric::kFirstLaunch && fact.metric != Metric::kFlushesInAll) {
      fact.values[0] = was_checked ? Value(0.0) : Value();
    }
  }
}

void InspectKernel(const KernelEntry& kernel, size_t index, const Rules& rules,
                   std::vector<Finding>& findings) {
  for (const CauseId id : rules.causes) {
    const Detector& detector = DetectorOf(id);
    Seen seen;
    for (size_t side = 0; detector.inspect != nullptr && side < seen.size(); ++side) {
      const std::optional<KernelProfile>& profile = kernel.sides[side];
      if (!profile || (detector.needs_code && !profile->code)) continue;
      std::optional<Observation> found = detector.inspect(BuildOf(*profile), rules.tuning);
      if (!found) continue;
      const double ns = found->share * profile->run.times.total_ns;
      Finding& finding =
          seen[side].emplace(Finding{id, "", std::move(found->diagnosis), index, ns, found->share});
      if (!found->share_is_gain) continue;
      if (profile->run.times.total_ns > 0) finding.estimated_gain_ns = ns;
      finding.diagnosis.facts.push_back(
          SlowFact(Metric::kEstimatedGain, found->share, Grounds::kModelled));
    }
    if (detector.fault != nullptr) CompareCounts(kernel, detector, seen);
    AddFinding(std::move(seen), findings);
  }
}

}  // namespace

bool RestsOnIdleTime(CauseId id) {
  return id == CauseId::kLaunchCount || id == CauseId::kSynchronization || id == CauseId::kApiCalls;
}

bool IsAboutResults(const Finding& finding) { return DetectorOf(finding.id).fault != nullptr; }

std::vector<Finding> CollectFindings(std::span<const ProcessComparison> processes,
                                     std::span<const Job> jobs,
                                     std::span<const KernelEntry> kernels, size_t sides,
                                     const Rules& rules, SiteResolver& sites) {
  // Outside kernels, each cause is told for the process in which it weighs most.
  std::map<CauseId, Seen> weightiest;
  const auto note = [&](CauseId id, size_t side, const Observation& seen, double weight_ns) {
    std::optional<Finding>& finding = weightiest[id][side];
    if (finding && finding->weight_ns >= weight_ns) return;
    finding = {.id = id, .diagnosis = seen.diagnosis, .weight_ns = weight_ns, .share = seen.share};
  };
  for (const ProcessComparison& comparison : processes) {
    for (size_t side = 0; comparison.parts && side < sides; ++side) {
      const ProcessView view = ViewOf(comparison, side, Part::kGpuIdle, sites);
      for (const CauseId id : rules.causes) {
        if (view.run->has_unreported_work && RestsOnIdleTime(id)) continue;
        const auto inspect = DetectorOf(id).inspect_run;
        if (const auto seen = inspect != nullptr ? inspect(view, rules.tuning) : std::nullopt) {
          note(id, side, *seen, seen->share * view.JudgedNs());
        }
      }
    }
  }
  for (const Job& job : jobs) {
    for (const Straggler& straggler : job.stragglers) {
      note(CauseId::kCommunication, straggler.side, {DiagnoseStraggler(straggler), 1},
           straggler.work_ns);
    }
  }
  std::vector<Finding> findings;
  for (auto& [id, seen] : weightiest) AddFinding(std::move(seen), findings);
  for (size_t index = 0; index < kernels.size(); ++index) {
    InspectKernel(kernels[index], index, rules, findings);
  }
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!IsAboutResults(finding), -finding.weight_ns, -finding.share,
                      std::string_view(NameOf(finding.id)), finding.kernel);
  });
  return findings;
}

}  // namespace fpprobe::analyzer
