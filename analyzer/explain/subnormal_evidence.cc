#include "analyzer/explain/subnormal_evidence.h"

#include <absl/strings/str_format.h>

#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

std::string CheckedLaunches(const KernelProfile& profile) {
  return ProbedLaunches(profile, profile.run.counts->checked_launches);
}

std::string Onset(const ValueProfile& values) {
  if (!values.first_launch) return "";
  if (!values.last_clean_launch) {
    return absl::StrFormat(" They were there by launch %d, the first probed.",
                           *values.first_launch);
  }
  if (*values.last_clean_launch + 1 == *values.first_launch) {
    return absl::StrFormat(" They began in launch %d.", *values.first_launch);
  }
  return absl::StrFormat(" They began after launch %d and by launch %d.", *values.last_clean_launch,
                         *values.first_launch);
}

}  // namespace

std::string SubnormalSummary(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) {
    return "Whether subnormals occur is unknown: no launch had its values checked.";
  }
  const ValueProfile& values = *profile.code->values;
  if (!values.own.AnySubnormal()) return "No subnormals in " + CheckedLaunches(profile) + ".";
  double slow_trips = 0;
  double subnormal_trips = 0;
  for (const MathSite& site : profile.code->math) {
    slow_trips += site.slow_trips;
    subnormal_trips += site.subnormal_trips;
  }
  // A division whose result is subnormal takes the slow path too, and no operand shows it.
  const char* cost = subnormal_trips > 0 ? "occurred and took slow paths"
                     : slow_trips > 0    ? "occurred, but none went into a slow path"
                                         : "occurred and cost nothing";
  return absl::StrFormat("Subnormals %s: %s inputs (%s flushed) and %s results a launch in %s.%s",
                         cost, FormatCount(values.own.inputs),
                         FormatCount(values.own.flushed_inputs), FormatCount(values.own.results),
                         CheckedLaunches(profile), Onset(values));
}

std::string FlushWarning(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) {
    return "No values were checked, so what -ftz or fast math would flush is unknown.";
  }
  const double flushable = profile.code->values->flushable;
  if (flushable == 0) {
    return absl::StrFormat("-ftz or fast math would flush nothing in %s.",
                           CheckedLaunches(profile));
  }
  return absl::StrFormat(
      "-ftz or fast math would change results: it would flush %s subnormal inputs and "
      "results a launch in %s.",
      FormatCount(flushable), CheckedLaunches(profile));
}

}  // namespace fpprobe::analyzer
