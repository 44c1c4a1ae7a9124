#include "analyzer/verdict/kernel_caveats.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/match/owner.h"
#include "analyzer/match/short_names.h"
#include "analyzer/model/ptx_run.h"
#include "analyzer/profile/sampled_counts.h"
#include "base/figures.h"
#include "sass/probes/twin.h"

namespace fpprobe::analyzer {
namespace {

// Gathers the kernels of which the same thing is to be said, so that it is said once. Remarks keep
// the order in which they were first made.
class KernelRemarks {
 public:
  void Add(const std::string& remark, const KernelProfile& profile) {
    std::vector<std::string>& names = names_[remark];
    if (names.empty()) remarks_.push_back(remark);
    const std::string& name = profile.short_name;
    if (names.empty() || names.back() != name) names.push_back(name);
  }

  void AppendTo(std::vector<std::string>& lines) const {
    for (const std::string& remark : remarks_) {
      const std::vector<std::string>& names = names_.at(remark);
      lines.push_back(absl::StrCat(AndOtherKernels(names.front(), names.size() - 1), ": ", remark));
    }
  }

 private:
  std::vector<std::string> remarks_;
  std::map<std::string, std::vector<std::string>> names_;
};

void RemarkOnSide(const KernelProfile& profile, KernelRemarks& warnings, KernelRemarks& hints) {
  const Kernel& kernel = profile.kernel();
  const KernelRun& run = profile.run;
  if (kernel.launches_from_device) {
    warnings.Add("it can launch kernels or graphs from the GPU, and CUPTI doesn't report those",
                 profile);
  }
  if (!kernel.code) {
    const std::string& reason = kernel.code_missing_reason;
    warnings.Add("no machine code was recorded" + (reason.empty() ? "" : " (" + reason + ")"),
                 profile);
  } else if (!profile.code) {
    warnings.Add(absl::StrFormat("sm_%d code can't be decoded", kernel.code->architecture),
                 profile);
  } else if (profile.code->static_mix.all[sass::InstructionClass::kUnknown] > 0) {
    warnings.Add("some instructions are unknown to the decoder, and are counted as such", profile);
  }

  for (const std::string& reason : run.not_probed) {
    // Sampling leaves most launches alone in any case.
    if (run.counts && run.counts->sampling) break;
    // Those of twins and of CUPTI are no loss where PTX probes took their place.
    if (run.ptx && run.launched_directly) break;
    hints.Add((run.counts ? "some launches not probed: " : "not probed: ") + reason, profile);
  }
  for (const std::string& reason : run.values_not_checked) {
    hints.Add("values not checked: " + reason, profile);
  }
  if (profile.HasPtxCounts() && run.ptx->origins.empty()) {
    hints.Add("its PTX counts fit its machine code only roughly; build it with -lineinfo", profile);
  }
  if (profile.code && !run.counts && run.not_probed.empty()) {
    hints.Add(
        absl::StrCat("static evidence only. For executed counts, record again with "
                     "FPPROBE_MODE=count ",
                     sass::CanMakeTwins(kernel.code->architecture) ? "" : "FPPROBE_COUNTER=ptx ",
                     "and give a folder that holds both traces"),
        profile);
  }
}

void WarnOfAccumulators(const Analysis& analysis, KernelRemarks& warnings) {
  for (const KernelEntry& kernel : analysis.kernels) {
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      const std::optional<KernelProfile>& profile = kernel.sides[side];
      if (!profile || !profile->code || !profile->code->values) continue;
      for (const auto& [line, count] : profile->code->values->nonfinite_accumulators) {
        const std::string place =
            line.known() ? absl::StrFormat(" at %s:%d", line.WithoutFolders().file, line.line) : "";
        warnings.Add(
            absl::StrFormat("%s results of wgmma%s were NaN or infinite per launch%s. Its factors "
                            "are not checked, so it may have made them or only passed them on",
                            FormatCount(count), place,
                            analysis.comparing ? absl::StrFormat(" in %s", kSideNames[side]) : ""),
            *profile);
      }
    }
  }
}

// Without this, a report that lacks the finding would pass for an all-clear.
void HintAtUnseenFlushes(const Analysis& analysis, KernelRemarks& hints) {
  if (analysis.comparing || !analysis.timed) return;
  for (const KernelEntry& kernel : analysis.kernels) {
    const KernelProfile& profile = kernel.any();
    if (!profile.code || profile.code->denormal_mode != DenormalMode::kFlushed) continue;
    const std::optional<ValueProfile>& values = profile.code->values;
    const bool is_known =
        values && (!values->flushed.per_launch.empty() || ShowsAbsence(*profile.run.counts));
    // A kernel that nothing tried to probe has a hint of its own.
    if (is_known || (!profile.run.counts && profile.run.not_probed.empty())) continue;
    hints.Add(
        "it flushes subnormals to zero, and too few values were checked to tell whether it met "
        "any. FPPROBE_MODE=count checks them all",
        profile);
  }
}

void HintAtUnevenLaunches(const KernelProfile& profile, double work_ns, KernelRemarks& hints) {
  constexpr double kNotableShare = 0.1;
  const LaunchTimes& times = profile.run.times;
  if (times.total_ns < kNotableShare * work_ns || profile.UnevenFactor(times.MeanNs()) == 1) return;
  hints.Add(
      "the sampled launches were longer or shorter than its average one, and its counts and rates "
      "are theirs. FPPROBE_MODE=count counts them all",
      profile);
}

void HintAtSourceLines(const Analysis& analysis, KernelRemarks& hints) {
  const auto check = [&](std::optional<size_t> index, size_t side) {
    if (!index) return;
    const std::optional<KernelProfile>& profile = analysis.kernels[*index].sides[side];
    if (!profile || !profile->code || profile->HasSourceLines()) return;
    const Owner owner = OwnerOf(profile->kernel());
    if (owner == Owner::kUser) {
      hints.Add("no source lines. Build with -lineinfo, which doesn't change the code", *profile);
    } else if (owner == Owner::kNumba) {
      hints.Add("no source lines. Give cuda.jit lineinfo=True", *profile);
    }
  };
  std::set<std::pair<std::optional<size_t>, size_t>> mentioned;
  for (const Attribution& cause : analysis.explanation.causes)
    mentioned.emplace(cause.kernel, cause.delta_ns > 0);
  for (const Finding& finding : analysis.findings) {
    mentioned.emplace(finding.kernel, finding.side[0] == 'b');
  }
  for (const auto& [index, side] : mentioned) check(index, side);
}

}  // namespace

void AddKernelCaveats(Analysis& analysis) {
  KernelRemarks warnings;
  KernelRemarks hints;
  const double work_ns = std::ranges::max(analysis.parts[Part::kGpuWork].difference.ns);
  WarnOfAccumulators(analysis, warnings);
  HintAtUnseenFlushes(analysis, hints);
  HintAtSourceLines(analysis, hints);
  for (const KernelEntry& kernel : analysis.kernels) {
    for (const std::optional<KernelProfile>& profile : kernel.sides) {
      if (!profile) continue;
      RemarkOnSide(*profile, warnings, hints);
      HintAtUnevenLaunches(*profile, work_ns, hints);
      constexpr double kNotableGuess = 0.01;
      if (profile->run.times.guessed_ns > kNotableGuess * work_ns) {
        warnings.Add(
            "a probed launch did other work than the launches beside it, so its time is a guess. "
            "FPPROBE_MODE=timing measures it",
            *profile);
      }
      if (analysis.timed && profile->run.times.timed_launches == 0) {
        warnings.Add("no launch was timed", *profile);
      }
    }
  }
  warnings.AppendTo(analysis.warnings);
  hints.AppendTo(analysis.hints);
}

}  // namespace fpprobe::analyzer
