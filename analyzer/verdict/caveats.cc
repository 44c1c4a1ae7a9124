#include "analyzer/verdict/caveats.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>

#include "analyzer/verdict/kernel_caveats.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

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
    if (!a || !b || a->run.gpu.name.empty() || b->run.gpu.name.empty() ||
        a->run.gpu.name == b->run.gpu.name)
      continue;
    analysis.other_hardware = true;
    analysis.warnings.push_back(
        absl::StrFormat("the sides ran on different GPUs (%s and %s), which may be the whole cause",
                        a->run.gpu.name, b->run.gpu.name));
  }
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
  AddKernelCaveats(analysis);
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
