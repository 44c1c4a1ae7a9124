#include "analyzer/explain/evidence.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

Spending SumOf(const Workload& work, std::span<const Purpose> purposes) {
  Spending sum;
  for (const Purpose purpose : purposes) sum.Add(work[purpose]);
  return sum;
}

const char* BasisOf(const Workload& work) {
  static constexpr std::array kPhrases = {"in the code", "sampled, of every 1,000 issued",
                                          "executed per thread"};
  return kPhrases[static_cast<size_t>(work.basis)];
}

std::string AmountOf(const Workload& work, const Spending& spending) {
  if (work.basis == Basis::kStatic) return FormatCount(spending.in_code);
  if (work.basis == Basis::kSampled) {
    return FormatCount(1000 * spending.demand[Resource::kIssue] /
                       work.total.demand[Resource::kIssue]);
  }
  return PerThread(work, spending.instructions);
}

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

std::string ProbedLaunches(const KernelProfile& profile, double launches) {
  if (launches >= profile.run.times.launches) {
    return absl::StrCat("the ", FormatCountOf(launches, "launch", "launches"), " probed");
  }
  return absl::StrFormat("the %s of %s launches probed", FormatCount(launches),
                         FormatCount(profile.run.times.launches));
}

std::optional<std::string> RegisterCap(const KernelProfile& profile) {
  constexpr uint32_t kMostRegisters = 255;
  static const RE2 kCap("-maxrregcount[ =]([0-9]+)");
  const Kernel& kernel = profile.kernel();
  if (std::string most; RE2::PartialMatch(kernel.compiler_options, kCap, &most))
    return "-maxrregcount=" + most;
  if (kernel.registers == kMostRegisters) return "the limit of 255";
  if (kernel.max_threads_per_block) return "__launch_bounds__";
  return std::nullopt;
}

std::string RegisterChange(const KernelChange& change) {
  return change.FromTo([](const Build& build) {
    const std::optional<uint32_t> registers = build.profile->kernel().registers;
    return registers ? FormatCount(*registers) : "?";
  });
}

std::string PerThread(const Workload& work, double count) {
  return work.threads > 0 ? FormatCount(count / work.threads) : "?";
}

std::string PerThreadChange(const KernelChange& change, const char* what,
                            double (*count)(const Workload&)) {
  if (change.slow.work->executed()) {
    return absl::StrFormat("%s per thread: %s", what, change.FromTo([&](const Build& build) {
      return PerThread(*build.work, count(*build.work));
    }));
  }
  return absl::StrFormat(
      "%s per 100 instructions (%s): %s", what,
      change.slow.work->basis == Basis::kSampled ? "sampled" : "estimated from the code",
      change.FromTo([&](const Build& build) {
        return FormatCount(100 * count(*build.work) / build.work->total.instructions);
      }));
}

std::string StallChange(const KernelChange& change) {
  const Samples* fast = change.fast.profile->run.samples.get();
  const Samples* slow = change.slow.profile->run.samples.get();
  if (fast == nullptr || slow == nullptr) return "";
  const auto per_issue = [](const Samples& samples, const std::string& reason) {
    const auto found = samples.by_reason.find(reason);
    return found == samples.by_reason.end() ? 0 : found->second / samples.by_reason.at("selected");
  };
  if (!change.fast.profile->code || !change.fast.profile->code->sampled_work ||
      !change.slow.profile->code || !change.slow.profile->code->sampled_work) {
    return "";
  }
  constexpr double kLeastNewCycles = 0.5;
  std::vector<std::pair<double, std::string>> growths;
  for (const auto& [reason, count] : slow->by_reason) {
    const double growth = per_issue(*slow, reason) - per_issue(*fast, reason);
    // A warp that is ready and not selected has lost nothing: another one issued.
    if (growth > kLeastNewCycles && reason != "not_selected") growths.emplace_back(growth, reason);
  }
  if (growths.empty()) return "";
  const std::string reason = std::ranges::max(growths).second;
  return absl::StrFormat("sampled: cycles of waiting for %s, for each instruction issued: %s",
                         DescribeStall(reason), change.FromTo([&](const Build& build) {
                           return FormatCount(per_issue(*build.profile->run.samples, reason));
                         }));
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

std::string InstructionGrowth(const KernelChange& change) {
  if (change.slow.work->basis == Basis::kSampled) {
    return "sampled: samples that found an instruction being issued, for each launch: " +
           change.FromTo([](const Build& build) {
             return FormatCount(build.work->total.demand[Resource::kIssue] /
                                std::max(1.0, build.profile->run.times.timed_launches));
           });
  }
  const auto total = [](const Build& build) { return AmountOf(*build.work, build.work->total); };
  return absl::StrFormat("%s: %s instructions", BasisOf(*change.slow.work), change.FromTo(total));
}

std::string InstructionGrowth(const KernelChange& change, std::span<const Purpose> purposes,
                              const char* what) {
  const auto part = [&](const Build& build) {
    return AmountOf(*build.work, SumOf(*build.work, purposes));
  };
  if (change.slow.work->basis == Basis::kSampled) {
    return absl::StrFormat("%s: %s instructions %s", BasisOf(*change.slow.work),
                           change.FromTo(part), what);
  }
  return absl::StrFormat("%s, %s of them %s", InstructionGrowth(change), change.FromTo(part), what);
}

std::optional<Observation> Observe(const KernelProfile& profile, std::span<const Purpose> purposes,
                                   const char* what, double least_share) {
  if (!profile.code) return std::nullopt;
  const Workload& work = profile.code->work();
  Spending spending = SumOf(work, purposes);
  // An approximation still needs the special function unit, though not for a division's range
  // check.
  for (const Purpose purpose : purposes) {
    if (purpose > Purpose::kExponential) continue;
    spending.demand[Resource::kSpecial] -=
        work[purpose].demand[Resource::kSpecial] / (purpose == Purpose::kDivision ? 2 : 1);
  }
  const double share = ShareOfTime(profile, spending);
  if (spending.cycles <= 0 || share < least_share) return std::nullopt;
  return Observation{
      {.evidence = {absl::StrFormat("%s: %s of %s instructions %s", BasisOf(work),
                                    AmountOf(work, spending), AmountOf(work, work.total), what)},
       .source = HeaviestLines(spending.line_cycles)},
      share};
}

std::string ListMath(const CodeProfile& code, bool (*wanted)(const MathSite&)) {
  constexpr size_t kMostLines = 3;
  std::map<MathOperation, std::vector<std::string>> lines;
  for (const MathSite& site : code.math) {
    if (!wanted(site)) continue;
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
