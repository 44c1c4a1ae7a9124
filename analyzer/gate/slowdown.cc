// --fail-if-slower: each test is held to the limit on its own.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "analyzer/compare/resolution.h"
#include "analyzer/gate/gate.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

std::optional<std::string> WhyTimesDontCompare(const TestResult& test) {
  const Analysis& analysis = test.analysis;
  for (const Doubt& doubt : analysis.doubts) {
    if (doubt.SpoilsTimes()) return doubt.reason;
  }
  for (size_t side = 0; side < kSideNames.size(); ++side) {
    if (test.incomplete[side]) return absl::StrCat(kSideNames[side], "'s trace is incomplete");
    if (analysis.HasKernelsOn(1 - side) && !analysis.HasKernelsOn(side)) {
      return absl::StrCat(kSideNames[side], " launched no kernel");
    }
  }
  if (analysis.other_hardware) return "the sides ran on different GPUs";
  const bool unsettled = std::ranges::any_of(PartKinds(), [&](const PartKind& kind) {
    return analysis.parts[kind.part].Judge() == Outcome::kUnsettled;
  });
  if (test.Is(Verdict::kInconclusive) && !unsettled) return analysis.why_inconclusive;
  return std::nullopt;
}

std::string LossOf(double delta_ns, double of_ns) {
  return absl::StrCat(FormatTimeChange(delta_ns), " on ", FormatTime(of_ns),
                      of_ns > 0 ? absl::StrFormat(" (%+.1f%%)", 100 * delta_ns / of_ns) : "");
}

std::optional<std::string> WhyTooSlow(const Analysis& analysis, double share) {
  if (analysis.delta_ns > share * ReferenceNs(analysis)) {
    return LossOf(analysis.delta_ns, ReferenceNs(analysis)) +
           (analysis.explanation.causes.empty()
                ? ""
                : absl::StrCat(", ", NameOf(analysis.explanation.causes.front().id)));
  }
  // A slower start is no verdict beside faster steps, but it does make the run longer.
  double net_ns = analysis.delta_ns;
  double of_ns = ReferenceNs(analysis);
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    if (!part.set_apart || part.difference.delta_ns() < 0) continue;
    net_ns += part.difference.delta_ns();
    of_ns += part.difference.ns[0];
  }
  if (net_ns > share * of_ns) return LossOf(net_ns, of_ns) + ", outside the steps";
  // A gain elsewhere doesn't excuse slower kernels.
  const PartTimes& work = analysis.parts[Part::kGpuWork];
  const Difference& time = work.difference;
  if (work.Changed() && time.delta_ns() > share * time.ns[0]) {
    return "GPU work " + LossOf(time.delta_ns(), time.ns[0]);
  }
  return std::nullopt;
}

std::optional<std::string> WhyPartlyUntimed(const Analysis& analysis) {
  for (const KernelEntry& kernel : analysis.kernels) {
    for (const std::optional<KernelProfile>& profile : kernel.sides) {
      if (!profile || profile->run.times.timed_launches > 0) continue;
      return "no launch of " + profile->short_name + " was timed: use " +
             (profile->run.times.untraced_launches > 0 ? "FPPROBE_TRACING=all"
                                                       : "FPPROBE_MODE=timing");
    }
  }
  return std::nullopt;
}

// Whether a loss beyond the limit may hide in the noise.
std::optional<std::string> WhyTooNoisy(const Analysis& analysis, double share) {
  for (const Scope scope : {Scope::kGpuWork, Scope::kSteadyParts, Scope::kWholeRun}) {
    const Reach reach = ReachOf(analysis.parts, scope);
    // This may be a suite whose GPU tests were all skipped, so nothing is too short to matter.
    const bool no_kernels = analysis.kernels.empty() && scope == Scope::kWholeRun;
    if (no_kernels
            ? reach.noisiest == nullptr || reach.delta_ns + reach.floor_ns <= share * reach.ns[0]
            : !CouldHide(analysis.parts, scope, share, /*losses_only=*/true)) {
      continue;
    }
    const Difference& time = analysis.parts[reach.noisiest->part].difference;
    return absl::StrCat(no_kernels ? "no kernel ran; " : "",
                        analysis.parts.TitleOf(reach.noisiest->part), " changed by ",
                        LossOf(time.delta_ns(), time.ns[0]), ", with noise of ±",
                        FormatTime(time.noise_ns()), ": add repeats, or raise the limit");
  }
  return std::nullopt;
}

// Fewer steps may be an algorithm's gain, or a benchmark that runs for about a given time.
std::optional<std::string> WhyStepsDontCompare(const Analysis& analysis, double share) {
  const std::optional<Step>& step = analysis.parts.step;
  if (!step || analysis.parts.fixed_time || step->count[1] >= step->count[0]) return std::nullopt;
  const Sides<double> ns = step->EvenNs();
  if (ns[1] <= (1 + std::max(share, analysis.resolution.value_or(0))) * ns[0]) return std::nullopt;
  return absl::StrCat("b takes fewer steps, but each changed by ", LossOf(ns[1] - ns[0], ns[0]));
}

}  // namespace

absl::StatusOr<double> ParsePercent(const std::string& text) {
  double percent = 0;
  if (absl::SimpleAtod(absl::StripSuffix(absl::StripAsciiWhitespace(text), "%"), &percent) &&
      std::isfinite(percent) && percent >= 0) {
    return percent;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--fail-if-slower takes a percentage such as 5 or 2.5, not '", text, "'"));
}

Gate JudgeSlowdown(const Suite& suite, double percent) {
  Gate gate{.flag = absl::StrCat("--fail-if-slower ", percent)};
  const double share = percent / 100;
  bool any_compared = false;
  for (const TestResult& test : suite.tests) {
    if (!test.analysis.comparing) continue;
    any_compared = true;
    if (const auto unlike = WhyTimesDontCompare(test)) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, *unlike});
    } else if (const auto loss = WhyTooSlow(test.analysis, share)) {
      gate.objections.push_back({GateStatus::kTripped, test.name, *loss});
    } else if (const auto gap = WhyPartlyUntimed(test.analysis)) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, *gap});
    } else if (const auto fewer = WhyStepsDontCompare(test.analysis, share)) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, *fewer});
    } else if (const auto noise = WhyTooNoisy(test.analysis, share)) {
      gate.objections.push_back({GateStatus::kUnjudged, test.name, *noise, true});
    }
  }
  if (!any_compared) gate.objections.push_back({.reason = "no test used the GPU on both sides"});
  if (suite.by_test && suite.cut_short) {
    gate.objections.push_back({.reason = "a process of b was cut short, so tests may be missing"});
  }
  return gate;
}

}  // namespace fpprobe::analyzer
