#include "analyzer/report/headline.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analyzer/report/experiment_digest.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

std::string FromTo(const Sides<double>& ns) {
  return absl::StrCat(FormatTime(ns[0]), " → ", FormatTime(ns[1]));
}

std::string PartChange(const Analysis& analysis, const PartKind& kind) {
  return PartTitle(analysis, kind) + " " + FromTo(analysis.parts[kind.part].difference.ns);
}

template <typename Wanted>
std::string PartChanges(const Analysis& analysis, Wanted wanted) {
  std::vector<std::string> changes;
  for (const PartKind& kind : PartKinds()) {
    if (wanted(analysis.parts[kind.part])) changes.push_back(PartChange(analysis, kind));
  }
  return absl::StrJoin(changes, ", ");
}

template <typename Wanted>
Sides<double> TimeOfParts(const Analysis& analysis, Wanted wanted) {
  Difference sum;
  for (const PartKind& kind : PartKinds()) {
    if (wanted(analysis.parts[kind.part])) sum.Add(analysis.parts[kind.part].difference);
  }
  return sum.ns;
}

bool CountsInSteps(const PartTimes& part) { return part.Counts() && part.steady; }

// "1.41× slower", or without a factor "4.00 ms slower".
std::string Slower(const Sides<double>& ns, bool as_factor) {
  constexpr double kLargestUsefulFactor = 1000;
  const auto [low, high] = std::ranges::minmax(ns);
  const int decimals = high < 1.005 * low ? 3 : high < 2 * low ? 2 : 1;
  return absl::StrCat(as_factor && high < kLargestUsefulFactor * low
                          ? absl::StrFormat("%.*f×", decimals, high / low)
                          : FormatTime(high - low),
                      ns[1] > ns[0] ? " slower" : " faster");
}

bool TakesOtherSteps(const Parts& parts) {
  return parts.step && !parts.fixed_time && parts.step->count[0] != parts.step->count[1];
}

// Of the steps, at equal speeds of the machine, and as many of them as the verdict is for.
Sides<double> LoopNs(const Parts& parts) {
  const Sides<double> ns = parts.step->EvenNs();
  const Sides<double>& count = parts.step->count;
  const double fewer = std::ranges::min(count);
  return parts.fixed_time ? Sides<double>{ns[0] * fewer, ns[1] * fewer}
                          : Sides<double>{ns[0] * count[0], ns[1] * count[1]};
}

// Not where the steps changed mostly by noise, or where the work that changed lies outside them.
bool LeadsWithStep(const Analysis& analysis) {
  if (!analysis.parts.step) return false;
  const Sides<double> loop_ns = LoopNs(analysis.parts);
  const Sides<double> parts_ns = TimeOfParts(analysis, CountsInSteps);
  const double ratio = (loop_ns[1] - loop_ns[0]) / (parts_ns[1] - parts_ns[0]);
  return ratio > 0.5 && ratio < 2;
}

// Whether the parts that grow with the steps changed by far more than the steady steps can hold.
bool ExceedsSteps(const Analysis& analysis) {
  const Sides<double> ns = TimeOfParts(analysis, CountsInSteps);
  return std::abs(ns[1] - ns[0]) > 2 * LoopNs(analysis.parts)[ns[1] > ns[0] ? 1 : 0];
}

std::string StepsOf(const Parts& parts) {
  const Step& step = *parts.step;
  if (!TakesOtherSteps(parts)) return FromTo(step.EvenNs());
  return absl::StrFormat("%s → %s steps of %s", FormatCount(step.count[0]),
                         FormatCount(step.count[1]), FromTo(step.EvenNs()));
}

const char* PerStep(const Parts& parts) {
  return TakesOtherSteps(parts) ? "over all its steps" : "per step";
}

// A factor is always of the thing that the line names.
std::string ChangeHeadline(const Analysis& analysis) {
  const Parts& parts = analysis.parts;
  if (LeadsWithStep(analysis)) {
    return absl::StrFormat("b is %s than a %s: %s", Slower(LoopNs(parts), true), PerStep(parts),
                           StepsOf(parts));
  }
  const Sides<double> ns = TimeOfParts(analysis, std::mem_fn(&PartTimes::Counts));
  const char* manner = parts.fixed_time ? ", launch for launch" : "";
  if (parts[Part::kGpuWork].Counts() && ns == parts[Part::kGpuWork].difference.ns) {
    return absl::StrFormat("b's GPU work is %s than a's%s: %s", Slower(ns, true), manner,
                           FromTo(ns));
  }
  if (parts.step && TimeOfParts(analysis, CountsInSteps) == Sides<double>{}) {
    manner = " outside its steps";
  }
  return absl::StrFormat("b is %s than a%s: %s", Slower(ns, HasOnlyHostTime(analysis)), manner,
                         PartChanges(analysis, std::mem_fn(&PartTimes::Counts)));
}

std::string SameHeadline(const Analysis& analysis) {
  const Parts& parts = analysis.parts;
  const bool identical =
      !analysis.kernels.empty() && std::ranges::all_of(analysis.kernels, [](const KernelEntry& k) {
        return k.IdenticalCode() == true;
      });
  const char* code = identical ? ", identical machine code" : "";
  if (parts.step)
    return absl::StrFormat("Same time %s%s: %s", PerStep(parts), code, StepsOf(parts));
  const Part main = HasOnlyHostTime(analysis) ? Part::kHost : Part::kGpuWork;
  return absl::StrFormat(
      "Same time%s: %s", code,
      PartChange(analysis, *std::ranges::find(PartKinds(), main, &PartKind::part)));
}

std::string ResolutionRemark(const Analysis& analysis) {
  const Parts& parts = analysis.parts;
  const char* subject = "in the GPU's work and the gaps between";
  if (!parts[Part::kGpuIdle].judged) subject = "in GPU work";
  if (parts.step) subject = "in the steps";
  if (parts[Part::kGpuWork].difference.ns == Sides<double>{}) subject = "in the run";
  return absl::StrFormat("A slowdown of %.0f%% %s would have been seen.",
                         std::ceil(100 * *analysis.resolution - kLeastVisibleShare), subject);
}

}  // namespace

std::vector<std::string> HeadlineRemarks(const Analysis& analysis) {
  std::vector<std::string> remarks;
  if (!analysis.comparing) return remarks;
  const Parts& parts = analysis.parts;
  const bool has_led =
      analysis.verdict == Verdict::kSame || (analysis.delta_ns != 0 && LeadsWithStep(analysis));
  if (parts.step && !has_led) {
    remarks.push_back(absl::StrCat(
        TakesOtherSteps(parts) ? "It takes " : "A step takes ", StepsOf(parts),
        ExceedsSteps(analysis)
            ? " after warm-up, so most of the change lies in the first steps or outside the loop."
            : "."));
  }
  const auto is_unsettled = [](const PartTimes& part) {
    return part.Judge() == Outcome::kUnsettled;
  };
  if (const std::string changes = PartChanges(analysis, is_unsettled);
      analysis.delta_ns != 0 && !changes.empty()) {
    remarks.push_back("A larger change is within its noise, and has no cause below: " + changes +
                      ". More runs would settle it.");
  }
  if (analysis.verdict == Verdict::kSame && analysis.resolution) {
    remarks.push_back(ResolutionRemark(analysis));
  }
  const auto is_untold = [&](const PartTimes& part) {
    return part.Changed() && !part.steady && (part.set_apart || has_led);
  };
  if (const Sides<double> ns = TimeOfParts(analysis, is_untold); ns[0] != ns[1]) {
    remarks.push_back(absl::StrFormat(
        "Outside the steps, %s takes %s longer: %s.", kSideNames[ns[1] > ns[0] ? 1 : 0],
        FormatTime(std::abs(ns[1] - ns[0])), PartChanges(analysis, is_untold)));
  }
  if (parts.step && parts.step->machine_ns != 0) {
    remarks.push_back(absl::StrFormat(
        "The CPU or the bus was slower for %s, so times are given at equal speeds. As measured, a "
        "step took %s.",
        kSideNames[parts.step->machine_ns > 0 ? 1 : 0], FromTo(parts.step->ns)));
  }
  return remarks;
}

std::string RunsRemark(const Analysis& analysis) {
  std::vector<size_t> runs;
  std::vector<std::string> estimated;
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    const double work_ns = analysis.parts[Part::kGpuWork].difference.ns[side];
    runs.push_back(analysis.sides[side].runs);
    estimated.push_back(FormatShare(work_ns > 0 ? analysis.sides[side].estimated_ns / work_ns : 0));
  }
  std::string remark = absl::StrCat("Runs: ", absl::StrJoin(runs, " and "), ".");
  if (analysis.sides[0].estimated_ns + analysis.sides[1].estimated_ns > 0) {
    absl::StrAppend(&remark, " GPU work estimated for probed launches from their neighbours: ",
                    absl::StrJoin(estimated, " and "), ".");
  }
  return remark;
}

bool HasOnlyHostTime(const Analysis& analysis) {
  const Sides<double>& ns = analysis.parts[Part::kHost].difference.ns;
  return analysis.timed && analysis.kernels.empty() && ns == analysis.parts.wall_ns;
}

std::string PartTitle(const Analysis& analysis, const PartKind& kind) {
  return kind.part == Part::kHost && HasOnlyHostTime(analysis) ? "host"
                                                               : analysis.parts.TitleOf(kind.part);
}

std::string Setting(const Analysis& analysis) {
  const std::string interval = analysis.delta_ns != 0 && analysis.spread_ns > 0
                                   ? absl::StrFormat("±%s in all, ", FormatTime(analysis.spread_ns))
                                   : "";
  if (analysis.kernels.empty()) return interval + "no launches";
  double launches = 0;
  for (const KernelEntry& kernel : analysis.kernels) {
    const std::optional<KernelProfile>& side = kernel.sides[analysis.SideCount() - 1];
    if (side) launches += side->run.times.launches;
  }
  const std::string& gpu = analysis.kernels.front().any().run.gpu.name;
  std::string steps;
  if (const std::optional<Step>& step = analysis.parts.step;
      step && !TakesOtherSteps(analysis.parts)) {
    steps = (step->count[0] != step->count[1] ? FormatCount(step->count[0]) + " → " : "") +
            FormatCount(step->count[1]) + " steps, ";
  }
  return interval + steps + FormatCountOf(launches, "launch", "launches") +
         (gpu.empty() ? "" : ", " + gpu);
}

std::string Headline(const Analysis& analysis) {
  if (!analysis.comparing) {
    if (!analysis.timed) {
      const ExperimentDigest digest = DigestExperiments(analysis);
      return digest.empty() ? "Executed counts only: a count trace has no times" : digest.headline;
    }
    if (HasOnlyHostTime(analysis))
      return "No GPU work: the host took " + FormatTime(analysis.parts.WallNs(0));
    const std::optional<Step>& step = analysis.parts.step;
    return absl::StrFormat("%sGPU work took %s of %s",
                           step ? "A step takes " + FormatTime(step->ns[0]) + "; " : "",
                           FormatTime(analysis.parts[Part::kGpuWork].difference.ns[0]),
                           FormatTime(analysis.parts.WallNs(0)));
  }
  if (analysis.verdict == Verdict::kInconclusive)
    return "Inconclusive: " + analysis.why_inconclusive;
  return analysis.verdict == Verdict::kSame ? SameHeadline(analysis) : ChangeHeadline(analysis);
}

}  // namespace fpprobe::analyzer
