#include "analyzer/report/wording/kernels.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

std::string Onset(const ValueProfile& values) {
  if (!values.first_launch) return "";
  if (!values.last_clean_launch) {
    return absl::StrFormat(" They were there by launch %d%s.", *values.first_launch,
                           values.had_earlier_probes ? "" : ", the first probed");
  }
  if (*values.last_clean_launch + 1 == *values.first_launch) {
    return absl::StrFormat(" They began in launch %d.", *values.first_launch);
  }
  return absl::StrFormat(" They began after launch %d and by launch %d.", *values.last_clean_launch,
                         *values.first_launch);
}

}  // namespace

std::string FormatRelativeError(double relative_error) {
  constexpr double kLeastTold = 0.01;
  return FormatShare(std::max(relative_error, kLeastTold));
}

std::string CheckedLaunches(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) return "no launch had its values checked";
  const double checked = profile.run.counts->checked_launches;
  const double all = profile.run.times.launches;
  const char* probed = profile.run.counts->has_ptx_values ? "probed in PTX" : "probed";
  if (checked >= all) return FormatCountOf(checked, "launch", "launches") + " " + probed;
  return absl::StrFormat("%s of %s launches %s", FormatCount(checked), FormatCount(all), probed);
}

std::string CheckedValues(const KernelProfile& profile) {
  const Counts* counts = profile.run.counts.get();
  std::string checked =
      counts == nullptr || !counts->sampling
          ? "the " + CheckedLaunches(profile)
          : FormatCountOf(counts->sampling->operations, "sampled operation", "sampled operations");
  if (!profile.code || !profile.code->unchecked.Any()) return checked;
  return checked + "; not checked: " + ListUnchecked(profile.code->unchecked);
}

namespace {

std::string SubnormalsMet(const KernelProfile& profile) {
  const ValueProfile& values = *profile.code->values;
  const std::optional<Sampling>& sampling = profile.run.counts->sampling;
  const UncheckedValues& unchecked = profile.code->unchecked;
  if (sampling && sampling->operations == 0 && !unchecked.Any()) {
    return "No floating-point operation was sampled.";
  }
  if (!values.own.AnySubnormal()) {
    const char* lead = values.doubtful.AnySubnormal()
                           ? "Subnormals only in lanes that may have discarded them, in "
                       : unchecked.Any() ? "The checked values had no subnormals in "
                                         : "No subnormals in ";
    return lead + CheckedValues(profile) + ".";
  }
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
  const double flushed = values.own.flushed_results;
  return absl::StrFormat(
      "Subnormals %s: %s inputs (%s flushed) and %s results%s a launch in the %s%s.%s%s", cost,
      FormatCount(values.own.inputs), FormatCount(values.own.flushed_inputs),
      FormatCount(values.own.results + flushed),
      flushed > 0 ? " (" + FormatCount(flushed) + " flushed)" : "", CheckedLaunches(profile),
      sampling ? ", give or take " + FormatRelativeError(sampling->SubnormalError()) : "",
      Onset(values), unchecked.Any() ? " Not checked: " + ListUnchecked(unchecked) + "." : "");
}

std::string OtherValuesMet(const ValueProfile& values) {
  std::vector<std::string> items;
  const auto add = [&](double count, const char* what) {
    if (count > 0) items.push_back(FormatCount(count) + what);
  };
  add(values.own.new_nonfinite_results, " became NaN or infinite");
  add(values.doubtful.new_nonfinite_results,
      " became NaN or infinite in lanes that may have discarded them");
  add(values.own.underflows, " were converted to zero");
  add(values.own.saturations, " were clamped by a conversion");
  return items.empty() ? "" : " Of the values in a launch, " + absl::StrJoin(items, ", ") + ".";
}

}  // namespace

std::string SubnormalSummary(const KernelProfile& profile) {
  if (!profile.code || !profile.code->values) {
    return "Whether subnormals occur is unknown: no launch had its values checked.";
  }
  return SubnormalsMet(profile) + OtherValuesMet(*profile.code->values);
}

std::string ListMath(const CodeProfile& code) {
  constexpr size_t kMostLines = 3;
  std::map<MathOperation, std::vector<std::string>> lines;
  for (const MathSite& site : code.math) {
    std::vector<std::string>& places = lines[site.operation];
    if (!site.line.known() || places.size() > kMostLines) continue;
    places.push_back(places.size() < kMostLines ? FormatLine(site.line) : "…");
  }
  std::vector<std::string> items;
  for (const auto& [operation, places] : lines) {
    items.push_back(absl::StrCat(NameOf(operation.precision), " ", std::string(operation.name)));
    if (!places.empty()) absl::StrAppend(&items.back(), " (", absl::StrJoin(places, ", "), ")");
  }
  return absl::StrJoin(items, ", ");
}

std::string DescribeWait(const std::string& name) {
  static const std::map<std::string, std::string> kDoings = {{"memory", "waiting for memory"},
                                                             {"copy", "waiting for copies"},
                                                             {"barrier", "at barriers"},
                                                             {"fence", "at fences"},
                                                             {"constant", "waiting for constants"}};
  const auto found = kDoings.find(name);
  return found != kDoings.end() ? found->second : name;
}

std::string DescribeStall(const std::string& reason) {
  static constexpr auto kMeanings = std::to_array<std::pair<std::string_view, const char*>>({
      {"long_scoreboard", "global or local memory"},
      {"short_scoreboard", "shared memory or special functions"},
      {"wait", "the previous result"},
      {"barrier", "other warps"},
      {"math_pipe_throttle", "a busy arithmetic unit"},
      {"mio_throttle", "the queue to shared memory and special functions"},
      {"lg_throttle", "the queue to global and local memory"},
      {"branch_resolving", "a branch"},
      {"no_instructions", "instructions to be fetched"},
      {"imc_miss", "constants"},
      {"gmma", "tensor cores"},
  });
  for (const auto& [name, meaning] : kMeanings) {
    if (name == reason) return absl::StrFormat("%s (%s)", meaning, reason);
  }
  return reason;
}

}  // namespace fpprobe::analyzer
