// --fail-on: what must never appear, whatever it costs on this GPU.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>

#include "analyzer/attribute/findings.h"
#include "analyzer/gate/gate.h"
#include "analyzer/profile/sampled_counts.h"
#include "base/figures.h"
#include "base/spelling.h"
#include "sass/probes/twin.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kTooFewSamples = " has too few samples: add a run with FPPROBE_MODE=count";

// What it takes to see a cause.
enum class Sight : uint8_t {
  kTimes,  // It is no fact about one build, only a reason for a change.
  kTimeline,
  kCode,
  kCounts,
  kValues,
};

Sight SightOf(const Detector& detector) {
  if (detector.fault != nullptr) return Sight::kValues;
  if (detector.inspect != nullptr)
    return detector.inspect_needs_counts ? Sight::kCounts : Sight::kCode;
  return detector.inspect_run != nullptr ? Sight::kTimeline : Sight::kTimes;
}

// The kernel must have code.
std::string AddACountRun(const KernelProfile& profile) {
  return std::string(": add a run with FPPROBE_MODE=count") +
         (sass::CanMakeTwins(profile.kernel().code->architecture) ? "" : " FPPROBE_COUNTER=ptx");
}

std::optional<std::string> WhyValuesOutOfSight(const KernelProfile& profile,
                                               const Detector& detector) {
  const CodeProfile& code = *profile.code;
  const std::string& name = profile.short_name;
  if (!code.values) {
    if (!code.unchecked.Any()) return std::nullopt;
    return name + " had no values checked" +
           (profile.run.values_not_checked.empty() ? AddACountRun(profile) : "");
  }
  if (code.unchecked.Any())
    return name + " has values that were not checked: " + ListUnchecked(code.unchecked);
  if (!profile.run.counts->has_all_events) {
    return name + " was recorded by an fpprobe that missed some such values: record it again";
  }
  if ((*code.values.*detector.fault).has_doubtful) {
    return name + (profile.run.counts->has_ptx_values
                       ? " has such values, perhaps inside a math function: build it with -lineinfo"
                       : " has such values in lanes that may have discarded them");
  }
  if (!ShowsAbsence(*profile.run.counts)) return name + kTooFewSamples;
  return std::nullopt;
}

std::optional<std::string> WhyOutOfSight(const KernelProfile& profile, const Detector& detector) {
  const Sight sight = SightOf(detector);
  if (sight >= Sight::kCode && !profile.code) {
    return "there is no readable machine code for " + profile.short_name;
  }
  if (sight == Sight::kValues) return WhyValuesOutOfSight(profile, detector);
  if (sight == Sight::kCounts && !profile.run.counts) {
    return profile.short_name + " has no executed counts" + AddACountRun(profile);
  }
  if (sight == Sight::kCounts && !ShowsAbsence(*profile.run.counts)) {
    return profile.short_name + kTooFewSamples;
  }
  return std::nullopt;
}

std::string NameOfKernel(const Analysis& analysis, std::optional<size_t> kernel) {
  return kernel ? analysis.kernels[*kernel].any().short_name : "";
}

void ObjectToFindings(const Suite& suite, const TestResult& test, CauseId id, Sight sight,
                      Gate& gate) {
  const Analysis& analysis = test.analysis;
  for (const Finding& finding : analysis.findings) {
    if (finding.id != id || (suite.comparing && finding.side != std::string_view("b"))) continue;
    Objection objection{
        GateStatus::kTripped, test.name, NameOfKernel(analysis, finding.kernel), false,
        &finding.diagnosis,   true};
    if (analysis.comparing && finding.kernel && analysis.kernels[*finding.kernel].sides[0]) {
      if (const auto why =
              WhyOutOfSight(*analysis.kernels[*finding.kernel].sides[0], DetectorOf(id))) {
        objection = {GateStatus::kUnjudged, test.name, "b has it, and in a " + *why};
      }
    }
    gate.objections.push_back(std::move(objection));
  }
  for (const KernelEntry& kernel : analysis.kernels) {
    const std::optional<KernelProfile>& profile = kernel.sides[analysis.SideCount() - 1];
    if (const auto why = profile ? WhyOutOfSight(*profile, DetectorOf(id)) : std::nullopt) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, *why});
    }
  }
  if (sight == Sight::kTimeline && !analysis.timed) {
    gate.objections.push_back({GateStatus::kUnjudged, test.name, "a count trace has no times"});
  }
}

// A cause may cost time in a way that neither build shows alone. One that is a finding too is
// judged as that.
void ObjectToCauses(const TestResult& test, CauseId id, Sight sight, Gate& gate) {
  const Analysis& analysis = test.analysis;
  for (const Attribution& cause : analysis.explanation.causes) {
    if (cause.id != id || cause.delta_ns <= 0) continue;
    const auto is_this = [&](const Finding& finding) {
      return finding.id == id && finding.kernel == cause.kernel;
    };
    if (std::ranges::any_of(analysis.findings, is_this)) continue;
    const bool is_guess = cause.confidence == Confidence::kLow;
    gate.objections.push_back({is_guess ? GateStatus::kUnjudged : GateStatus::kTripped, test.name,
                               NameOfKernel(analysis, cause.kernel), false, &cause.diagnosis});
  }
  if (sight == Sight::kTimes && test.Is(Verdict::kInconclusive)) {
    gate.objections.push_back(
        {GateStatus::kUnjudged, test.name, analysis.why_inconclusive, analysis.runs_needed > 0});
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseCauseIds(const std::string& text) {
  const std::vector<std::string> all(kCauseNames.begin(), kCauseNames.end());
  std::vector<std::string> ids =
      absl::StrSplit(absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", "-"}}),
                     absl::ByAnyChar(",; \t\r\n"), absl::SkipEmpty());
  if (ids.empty()) ids.emplace_back();
  for (const std::string& id : ids) {
    if (std::ranges::count(all, id) > 0) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--fail-on: '", id, "' is not a cause; ", GuessOrList(id, all)));
  }
  return ids;
}

Gate JudgeCause(const Suite& suite, const std::string& id) {
  Gate gate{.flag = "--fail-on " + id};
  const auto cause = static_cast<CauseId>(std::ranges::find(kCauseNames, id) - kCauseNames.begin());
  const Sight sight = SightOf(DetectorOf(cause));
  const size_t newer = suite.comparing ? 1 : 0;
  bool saw_something = false;
  for (const TestResult& test : suite.tests) {
    const Analysis& analysis = test.analysis;
    if (!test.ran[newer] || (sight == Sight::kTimes && !analysis.comparing)) continue;
    if (sight != Sight::kTimes) ObjectToFindings(suite, test, cause, sight, gate);
    ObjectToCauses(test, cause, sight, gate);
    if (analysis.parts.has_unreported_work &&
        (RestsOnIdleTime(cause) || cause == CauseId::kHostCode)) {
      gate.objections.push_back(
          {GateStatus::kUnjudged, test.name,
           "the gaps between kernels may hold GPU work that the trace lacks"});
    }
    if (test.incomplete[newer]) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, "the trace is incomplete"});
    }
    // The host's code is the one cause that needs no kernel.
    saw_something |= cause == CauseId::kHostCode || analysis.HasKernelsOn(analysis.SideCount() - 1);
  }
  if (sight == Sight::kTimes && !suite.comparing) {
    gate.objections.push_back({.reason = id + " shows only in a comparison of two sides"});
  } else if (!saw_something) {
    gate.objections.push_back({.reason = "there is no kernel to look at"});
  } else if (suite.by_test && suite.cut_short) {
    gate.objections.push_back({.reason = "a process was cut short, so tests may be missing"});
  }
  return gate;
}

}  // namespace fpprobe::analyzer
