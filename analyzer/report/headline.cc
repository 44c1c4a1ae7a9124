#include "analyzer/report/headline.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

std::string PartChange(const Analysis& analysis, const PartKind& kind) {
  const Sides<double>& ns = analysis.parts[kind.part].difference.ns;
  return absl::StrFormat("%s %s → %s", PartTitle(analysis, kind), FormatTime(ns[0]),
                         FormatTime(ns[1]));
}

// The factor is over the parts that changed, which the line then names.
std::string ChangeHeadline(const Analysis& analysis) {
  constexpr double kLargestUsefulFactor = 1000;
  Sides<double> ns = {};
  std::vector<std::string> parts;
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    if (part.Judge() != Outcome::kChanged) continue;
    ns = {ns[0] + part.difference.ns[0], ns[1] + part.difference.ns[1]};
    parts.push_back(PartChange(analysis, kind));
  }
  const auto [low, high] = std::ranges::minmax(ns);
  // A factor over gaps alone would say little of the run.
  const bool has_factor =
      HasOnlyHostTime(analysis) ||
      (parts.size() == 1 && analysis.parts[Part::kGpuWork].Judge() == Outcome::kChanged);
  const std::string size = has_factor && high < kLargestUsefulFactor * low
                               ? absl::StrFormat("%.*f×", high < 2 * low ? 2 : 1, high / low)
                               : FormatTime(high - low);
  return absl::StrFormat(
      "b is %s %s than a%s: %s", size, analysis.verdict == Verdict::kSlower ? "slower" : "faster",
      analysis.parts.fixed_time ? ", launch for launch" : "", absl::StrJoin(parts, ", "));
}

}  // namespace

bool HasOnlyHostTime(const Analysis& analysis) {
  const Sides<double>& ns = analysis.parts[Part::kHost].difference.ns;
  return analysis.timed && analysis.kernels.empty() && ns == analysis.parts.wall_ns;
}

std::string PartTitle(const Analysis& analysis, const PartKind& kind) {
  return kind.part == Part::kHost && HasOnlyHostTime(analysis) ? "host" : kind.title;
}

std::string Setting(const Analysis& analysis) {
  const std::string interval = analysis.delta_ns != 0 && analysis.spread_ns > 0
                                   ? absl::StrFormat("±%s, ", FormatTime(analysis.spread_ns))
                                   : "";
  if (analysis.kernels.empty()) return interval + "no launches";
  double launches = 0;
  for (const KernelEntry& kernel : analysis.kernels) {
    const std::optional<KernelProfile>& side = kernel.sides[analysis.SideCount() - 1];
    if (side) launches += side->run.times.launches;
  }
  const std::string& gpu = analysis.kernels.front().any().run.gpu.name;
  return interval + FormatCountOf(launches, "launch", "launches") + (gpu.empty() ? "" : ", " + gpu);
}

std::string Headline(const Analysis& analysis) {
  if (!analysis.comparing) {
    if (!analysis.timed) return "Executed counts only: a count trace has no times";
    if (HasOnlyHostTime(analysis))
      return "No GPU work: the host took " + FormatTime(analysis.parts.WallNs(0));
    return absl::StrFormat("GPU work took %s of %s",
                           FormatTime(analysis.parts[Part::kGpuWork].difference.ns[0]),
                           FormatTime(analysis.parts.WallNs(0)));
  }
  if (analysis.verdict == Verdict::kInconclusive)
    return "Inconclusive: " + analysis.why_inconclusive;
  if (analysis.verdict != Verdict::kSame) return ChangeHeadline(analysis);
  const bool identical =
      !analysis.kernels.empty() && std::ranges::all_of(analysis.kernels, [](const KernelEntry& k) {
        return k.IdenticalCode() == true;
      });
  return absl::StrFormat(
      "%s: %s", identical ? "Same time, identical machine code" : "Same time",
      PartChange(
          analysis,
          *std::ranges::find(PartKinds(), HasOnlyHostTime(analysis) ? Part::kHost : Part::kGpuWork,
                             &PartKind::part)));
}

}  // namespace fpprobe::analyzer
