#include "analyzer/verdict/caveats.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>

#include "analyzer/match/owner.h"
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
      const std::string others =
          names.size() > 1
              ? " and " + FormatCountOf(std::ssize(names) - 1.0, "other kernel", "other kernels")
              : "";
      lines.push_back(absl::StrFormat("%s%s: %s", names.front(), others, remark));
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

enum class OtherWork : uint8_t { kOnlyInA, kOnlyInB, kOtherLaunches, kOtherThreads };

std::optional<OtherWork> OtherWorkOf(const KernelEntry& kernel, const Parts& parts) {
  const auto& [a, b] = kernel.sides;
  if (!a || !b) return a ? OtherWork::kOnlyInA : OtherWork::kOnlyInB;
  constexpr double kMoreThreads = 1.25;
  constexpr double kLeastShare = 0.01;
  const auto [fewer, more] = std::minmax({a->run.LaunchedThreads(), b->run.LaunchedThreads()});
  if (a->run.times.launches != b->run.times.launches) {
    // The headline tells of more steps, and the parts tell of set-up.
    const bool is_told = parts.fixed_time ||
                         (parts.step && parts.step->count[0] != parts.step->count[1]) ||
                         kernel.set_up[0].launches + kernel.set_up[1].launches > 0;
    if (!is_told && fewer != more) return OtherWork::kOtherLaunches;
  } else if (kernel.IdenticalCode() == true && more > kMoreThreads * fewer &&
             kernel.LongestNs() >=
                 kLeastShare * std::ranges::max(parts[Part::kGpuWork].difference.ns)) {
    return OtherWork::kOtherThreads;
  }
  return std::nullopt;
}

// Which other kernels ran is then the very answer.
bool IsChangeOfFramework(const Analysis& analysis) {
  constexpr double kNearlyAll = 0.9;
  double ns = 0;
  for (const Attribution& cause : analysis.explanation.causes) {
    if (cause.diagnosis.is_framework_change) ns += cause.delta_ns;
  }
  return ns != 0 && ns / analysis.delta_ns >= kNearlyAll;
}

void WarnOfOtherWork(Analysis& analysis) {
  if (IsChangeOfFramework(analysis)) return;
  constexpr std::array kClauses = {"only in a", "only in b", "a different number of times",
                                   "with a different number of threads"};
  std::map<OtherWork, std::vector<const KernelEntry*>> kernels;
  for (const KernelEntry& kernel : analysis.kernels) {
    if (const auto how = OtherWorkOf(kernel, analysis.parts)) kernels[*how].push_back(&kernel);
  }
  std::vector<std::string> clauses;
  clauses.reserve(kernels.size());
  for (const auto& [how, group] : kernels) {
    clauses.push_back(absl::StrFormat("%s ran %s",
                                      group.size() == 1 && kernels.size() == 1
                                          ? group[0]->any().short_name
                                          : FormatCountOf(group.size(), "kernel", "kernels"),
                                      kClauses[static_cast<size_t>(how)]));
  }
  if (clauses.empty()) return;
  analysis.warnings.push_back("the sides may have done different work: " +
                              absl::StrJoin(clauses, ", "));
}

void WarnOfOtherGpus(Analysis& analysis) {
  for (const KernelEntry& kernel : analysis.kernels) {
    const auto& [a, b] = kernel.sides;
    if (!a || !b || a->run.gpu.name == b->run.gpu.name) continue;
    analysis.other_hardware = true;
    analysis.warnings.push_back(
        absl::StrFormat("the sides ran on different GPUs (%s and %s), which may be the whole cause",
                        a->run.gpu.name, b->run.gpu.name));
  }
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

void WarnOfEnvironment(const Sides<Process>& pair, std::vector<std::string>& warnings) {
  std::map<std::string, Sides<std::optional<std::string>>> values;
  for (size_t side = 0; side < pair.size(); ++side) {
    for (const auto& [name, value] : pair[side].first().environment) values[name][side] = value;
  }
  std::vector<std::string> clauses;
  for (const auto& [name, value] : values) {
    if (value[0] == value[1]) continue;
    clauses.push_back(absl::StrFormat("%s is %s in a and %s in b", name, value[0].value_or("unset"),
                                      value[1].value_or("unset")));
  }
  if (!clauses.empty()) warnings.push_back(absl::StrJoin(clauses, "; "));
}

std::string FormatCudaVersion(uint32_t version) {
  return absl::StrFormat("%d.%d", version / 1000, version % 1000 / 10);
}

void WarnOfProcess(const ProcessComparison& comparison, std::vector<std::string>& warnings) {
  WarnOfEnvironment(comparison.processes, warnings);
  const Platform& a = *comparison.processes[0].first().activity->platform;
  const Platform& b = *comparison.processes[1].first().activity->platform;
  if (!a.cpu_model.empty() && !b.cpu_model.empty() && a.cpu_model != b.cpu_model) {
    warnings.push_back(
        absl::StrFormat("the sides ran on different CPUs (%s and %s)", a.cpu_model, b.cpu_model));
  }
  if (a.driver_version != 0 && b.driver_version != 0 && a.driver_version != b.driver_version) {
    warnings.push_back(absl::StrFormat("the sides ran on different drivers (for CUDA %s and %s)",
                                       FormatCudaVersion(a.driver_version),
                                       FormatCudaVersion(b.driver_version)));
  }
  constexpr double kNotablyFewer = 0.9;
  if (comparison.parts && comparison.parts->fixed_time &&
      std::ranges::min(comparison.scale) < kNotablyFewer) {
    warnings.emplace_back(
        "both sides ran for about the same time but made different numbers of launches, as a "
        "benchmark with a fixed duration does. Times are for as many launches as both made");
  }
}

void WarnOfUntracedLaunches(Analysis& analysis) {
  if (analysis.sides[0].untraced_launches + analysis.sides[1].untraced_launches == 0) return;
  std::vector<std::string> shares;
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    const SideProfile& profile = analysis.sides[side];
    shares.push_back(FormatShare(profile.untraced_launches / std::max(profile.launches, 1.0)));
  }
  analysis.warnings.push_back(absl::StrFormat(
      "%s of the launches were counted but not traced, so the split into GPU work and idle time is "
      "an estimate. FPPROBE_TRACING=all traces every launch",
      absl::StrJoin(shares, " and ")));
}

// Only the slowest rank counts towards the verdict, but a change in another is worth knowing.
void WarnOfOtherRanks(const Comparisons& comparisons, std::vector<std::string>& warnings) {
  std::map<std::string, const ProcessComparison*> first_changed;
  for (const ProcessComparison& rank : comparisons.processes) {
    if (rank.parts && (*rank.parts)[Part::kGpuWork].Changed()) {
      first_changed.try_emplace(rank.processes[1].job, &rank);
    }
  }
  for (const Job& job : comparisons.jobs) {
    const ProcessComparison& slowest = comparisons.processes[job.decisive];
    const std::string& name = slowest.processes[1].job;
    if (name.empty() || (*slowest.parts)[Part::kGpuWork].Changed()) continue;
    const ProcessComparison* other = first_changed[name];
    if (other == nullptr) continue;
    warnings.push_back(
        absl::StrFormat("GPU work changed by %s in '%s', but a job's time is its slowest rank's",
                        FormatTimeChange((*other->parts)[Part::kGpuWork].difference.delta_ns()),
                        other->processes[1].name));
  }
}

}  // namespace

// The gravest first, since a short report shows only a few.
void AddCaveats(const Comparisons& comparisons, Analysis& analysis) {
  if (analysis.parts.outlasted_estimates) {
    analysis.warnings.emplace_back(
        "the host waited for longer than the estimates for untraced launches explain, so the gaps "
        "between kernels get no cause. Record again with FPPROBE_TRACING=all");
  } else if (analysis.parts.has_unreported_work) {
    analysis.warnings.emplace_back(
        "GPU work that CUPTI doesn't report is missing, so the gaps between the recorded kernels "
        "get no cause");
  }
  for (const Job& job : comparisons.jobs) {
    for (const Straggler& straggler : job.stragglers) {
      analysis.warnings.push_back(absl::StrFormat(
          "'%s' is the straggler of its job%s", straggler.name,
          analysis.comparing ? absl::StrFormat(" in %s", kSideNames[straggler.side]) : ""));
    }
  }
  if (analysis.comparing) {
    WarnOfOtherGpus(analysis);
    for (const ProcessComparison& comparison : comparisons.processes) {
      std::ranges::copy(comparison.warnings, std::back_inserter(analysis.warnings));
    }
    WarnOfOtherWork(analysis);
    for (const ProcessComparison& comparison : comparisons.processes) {
      WarnOfProcess(comparison, analysis.warnings);
    }
    WarnOfOtherRanks(comparisons, analysis.warnings);
  }
  WarnOfUntracedLaunches(analysis);
  KernelRemarks warnings;
  KernelRemarks hints;
  WarnOfAccumulators(analysis, warnings);
  HintAtUnseenFlushes(analysis, hints);
  HintAtSourceLines(analysis, hints);
  for (const KernelEntry& kernel : analysis.kernels) {
    for (const std::optional<KernelProfile>& profile : kernel.sides) {
      if (!profile) continue;
      RemarkOnSide(*profile, warnings, hints);
      constexpr double kNotableGuess = 0.01;
      if (profile->run.times.guessed_ns >
          kNotableGuess * std::ranges::max(analysis.parts[Part::kGpuWork].difference.ns)) {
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
  if (analysis.kernels.empty() &&
      std::ranges::max(analysis.parts[Part::kDriverStartup].difference.ns) +
              std::ranges::max(analysis.parts[Part::kFilteredOut].difference.ns) >
          0) {
    analysis.warnings.emplace_back("there is no kernel to report on");
  }
  std::set<std::string> said;
  std::erase_if(analysis.warnings,
                [&](const std::string& text) { return !said.insert(text).second; });
}

}  // namespace fpprobe::analyzer
