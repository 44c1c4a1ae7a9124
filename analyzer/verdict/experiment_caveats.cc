#include "analyzer/verdict/experiment_caveats.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "analyzer/match/owner.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

std::string HowToIncludePtx(const Kernel& kernel) {
  switch (OwnerOf(kernel)) {
    case Owner::kUser:
      return "it has no PTX for this GPU; if it is yours, build it with -lineinfo, which keeps the "
             "PTX";
    case Owner::kTriton:
      return "it has no PTX; unset TRITON_DISABLE_LINE_INFO, so that the cubin keeps it";
    case Owner::kNumba:
      return "it has no PTX; @cuda.jit(lineinfo=True) keeps it in the cubin";
    default:
      return LibraryOf(kernel) + " has no PTX of it for this GPU";
  }
}

std::vector<std::string> WhyUntested(const KernelRun& run) {
  if (run.replays->launches.empty()) return WhyNotReplayed(run);
  const KernelExperiments experiments = ExperimentsOn(run);
  std::vector<std::string> reasons = DoubtsAboutTimes(experiments, run);
  if (experiments.untried_variants > 0) reasons.emplace_back("some edits were left untried");
  return reasons;
}

void WarnOfFailures(const KernelProfile& profile, size_t side, Analysis& analysis) {
  std::vector<std::string> failures;
  for (const Experiment& experiment : ExperimentsOn(profile.run).experiments) {
    if (experiment.fault) failures.push_back(FailureOf(experiment));
  }
  if (failures.empty()) return;
  analysis.warnings.push_back(absl::StrCat(profile.short_name, " in ", kSideNames[side], ": ",
                                           absl::StrJoin(failures, "; ")));
}

}  // namespace

std::vector<std::string> WhyNotReplayed(const KernelRun& run) {
  std::vector<std::string> reasons;
  if (run.replays) {
    // A launch that is only put off leaves a refusal too.
    if (!run.replays->launches.empty()) return reasons;
    reasons.assign(run.replays->refusals.begin(), run.replays->refusals.end());
    if (run.replays->lacks_ptx) reasons.push_back(HowToIncludePtx(*run.kernel));
    if (!reasons.empty()) return reasons;
  }
  return {run.launched_in_graphs && !run.launched_directly
              ? "it is launched only from graphs"
              : "the replay run left it out, or never came to the planned launches"};
}

std::string FailureOf(const Experiment& experiment) {
  return absl::StrFormat("the experiment '%s' failed, not the program: %s",
                         Describe(experiment.edits), experiment.fault->reason);
}

std::vector<std::string> DoubtsAboutTimes(const KernelExperiments& experiments,
                                          const KernelRun& run) {
  std::vector<std::string> doubts;
  if (experiments.ControlDiffersInTime()) {
    doubts.push_back(absl::StrFormat("compiled again with no edit, it takes %s in place of %s",
                                     FormatTime(experiments.control_ns),
                                     FormatTime(experiments.original_ns)));
  }
  if (experiments.launch_numbers.empty() && experiments.experiments.empty()) {
    doubts.emplace_back("no replayed launch had the shape of a recorded one");
  }
  if (experiments.MissesRecordedTime()) {
    doubts.push_back(absl::StrFormat(
        "a replay took %s and a recorded launch %s on average, and only %s of its time is in "
        "launches like the replayed ones",
        FormatTime(experiments.original_ns), FormatTime(run.times.MeanNs()),
        FormatShare(*experiments.covered_share)));
  }
  return doubts;
}

void AddExperimentCaveats(Analysis& analysis) {
  for (const KernelEntry& kernel : analysis.kernels) {
    for (size_t side = 0; side < kernel.sides.size(); ++side) {
      if (kernel.sides[side]) WarnOfFailures(*kernel.sides[side], side, analysis);
    }
  }
  std::vector<std::string> hints;
  for (const Proposal& proposal : analysis.explanation.proposals) {
    const KernelProfile& profile = *analysis.kernels[proposal.kernel].sides[proposal.side];
    if (!profile.run.replays || proposal.is_tested) continue;
    const std::vector<std::string> reasons = WhyUntested(profile.run);
    if (reasons.empty()) continue;
    hints.push_back(absl::StrCat(profile.short_name, " in ", kSideNames[proposal.side],
                                 ": not tested: ", absl::StrJoin(reasons, "; ")));
  }
  analysis.hints.insert(analysis.hints.begin(), hints.begin(), hints.end());
}

}  // namespace fpprobe::analyzer
