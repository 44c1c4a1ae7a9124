#include "analyzer/verdict/analysis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/attribute/findings.h"
#include "analyzer/attribute/tested_findings.h"
#include "analyzer/verdict/callers.h"
#include "analyzer/verdict/caveats.h"
#include "analyzer/verdict/comparability.h"
#include "analyzer/verdict/experiment_caveats.h"
#include "analyzer/verdict/kernel_changes.h"
#include "analyzer/verdict/kernel_titles.h"
#include "analyzer/verdict/verdict.h"

namespace fpprobe::analyzer {
namespace {

Analysis Begin(std::initializer_list<const Side*> sides) {
  Analysis analysis{.comparing = sides.size() == 2, .sites = std::make_shared<SiteResolver>()};
  size_t index = 0;
  for (const Side* side : sides) {
    analysis.sides[index] = {
        .side = kSideNames[index], .path = side->path, .exit = ExitOf(RunsOf(*side))};
    std::ranges::copy(side->warnings, std::back_inserter(analysis.warnings));
    ++index;
  }
  return analysis;
}

double LongerNs(const decltype(KernelMatch::sides)& sides) {
  return std::max(sides[0] ? sides[0]->run.times.total_ns : 0,
                  sides[1] ? sides[1]->run.times.total_ns : 0);
}

// Profiles the kernels of all processes, and lists them longest first.
void ListKernels(Comparisons& comparisons, Analysis& analysis) {
  struct Place {
    size_t process = 0;
    size_t match = 0;
    double longest_ns = 0;
  };
  std::vector<Place> places;
  for (size_t process = 0; process < comparisons.processes.size(); ++process) {
    const std::vector<KernelMatch>& matches = comparisons.processes[process].kernels;
    for (size_t match = 0; match < matches.size(); ++match) {
      places.push_back({process, match, LongerNs(matches[match].sides)});
    }
  }
  std::ranges::stable_sort(places, std::greater(), &Place::longest_ns);
  analysis.kernels.reserve(places.size());
  comparisons.entries.resize(comparisons.processes.size());
  std::vector<KernelProfile*> profiles;
  for (const Place& place : places) {
    ProcessComparison& comparison = comparisons.processes[place.process];
    KernelMatch& match = comparison.kernels[place.match];
    comparisons.entries[place.process].push_back(analysis.kernels.size());
    KernelEntry& entry = analysis.kernels.emplace_back();
    entry.process = comparison.processes[1].name;
    entry.times = comparison.kernel_times[place.match];
    entry.set_up = comparison.set_up[place.match];
    entry.by_position = match.by_position;
    entry.swapped = match.swapped;
    for (size_t side = 0; side < match.sides.size(); ++side) {
      if (!match.sides[side]) continue;
      profiles.push_back(&entry.sides[side].emplace());
      profiles.back()->run = std::move(match.sides[side]->run);
    }
  }
  for (ProcessComparison& comparison : comparisons.processes) {
    comparison.kernels = std::vector<KernelMatch>();
    comparison.kernel_times.clear();
    comparison.set_up.clear();
  }
  ProfileKernels(profiles);
  GiveShortNames(analysis.kernels);
}

void AddUpJobs(const Comparisons& comparisons, Analysis& analysis) {
  std::vector<const Parts*> parts;
  std::pair<double, double> most_notable = {-1, 0};
  for (const Job& job : comparisons.jobs) {
    const ProcessComparison& comparison = comparisons.processes[job.decisive];
    parts.push_back(&*comparison.parts);
    std::pair<double, double> notable = {0, comparison.parts->WallNs(0)};
    for (const PartKind& kind : PartKinds()) {
      const PartTimes& part = (*comparison.parts)[kind.part];
      if (part.Changed()) notable.first += std::abs(part.difference.delta_ns());
    }
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      SideProfile& profile = analysis.sides[side];
      const size_t runs = comparison.processes[side].timed.size();
      profile.runs = profile.runs == 0 ? runs : std::min(profile.runs, runs);
      for (const size_t entry : comparisons.entries[job.decisive]) {
        const std::optional<KernelProfile>& kernel = analysis.kernels[entry].sides[side];
        if (!kernel) continue;
        profile.estimated_ns += kernel->run.times.estimated_ns;
        profile.untraced_ns += kernel->run.times.untraced_ns;
        profile.untraced_launches += kernel->run.times.untraced_launches;
        profile.launches += kernel->run.times.launches;
      }
      if (notable > most_notable) {
        profile.activity = comparison.TypicalRun(side, Part::kGpuIdle).run->activity;
      }
    }
    most_notable = std::max(most_notable, notable);
  }
  analysis.timed = !parts.empty();
  analysis.parts = Parts::Sum(parts);
}

void ScaleNoise(Strictness strictness, Comparisons& comparisons) {
  for (ProcessComparison& comparison : comparisons.processes) {
    if (!comparison.parts) continue;
    for (const PartKind& kind : PartKinds()) {
      Difference& difference = (*comparison.parts)[kind.part].difference;
      difference.noise.floor_ns *= strictness.floor;
      difference.noise.margin_ns *= strictness.margin;
      difference.below_ns *= strictness.margin;
      difference.above_ns *= strictness.margin;
    }
  }
}

void Conclude(Comparisons comparisons, bool kernels_only, Strictness strictness, const Rules& rules,
              Analysis& analysis) {
  comparisons.jobs = FindJobs(comparisons.processes, analysis.comparing, kernels_only);
  ScaleNoise(strictness, comparisons);
  ListKernels(comparisons, analysis);
  analysis.sites->tells_callers = EverySideHasCallers(analysis);
  AddUpJobs(comparisons, analysis);
  if (kernels_only && analysis.kernels.empty())
    analysis.why_inconclusive = "no kernel was selected";
  if (analysis.comparing) {
    TotalKernelChanges(comparisons, analysis);
    ReachVerdict(comparisons, rules, analysis);
  }
  analysis.findings = CollectFindings(comparisons.processes, comparisons.jobs, analysis.kernels,
                                      analysis.SideCount(), rules, *analysis.sites);
  AddCallers(analysis);
  AddCaveats(comparisons, analysis);
  if (analysis.comparing) {
    AddExperimentCaveats(analysis);
  } else {
    TestFindings(analysis.kernels, analysis.findings);
  }
}

}  // namespace

bool Analysis::HasKernelsOn(size_t side) const {
  return std::ranges::any_of(
      kernels, [&](const KernelEntry& kernel) { return kernel.sides[side].has_value(); });
}

Analysis AnalyzeOne(const Side& side) {
  Analysis analysis = Begin({&side});
  WarnOfFailure(side, analysis.warnings);
  Comparisons comparisons;
  for (const Process& process : GroupRuns(side, analysis.warnings)) {
    comparisons.processes.push_back(MeasureProcess(process));
  }
  Conclude(std::move(comparisons), /*kernels_only=*/false, {}, {}, analysis);
  return analysis;
}

Analysis AnalyzeTwo(const Side& a, const Side& b, bool kernels_only, Strictness strictness,
                    const Rules& rules) {
  Analysis analysis = Begin({&a, &b});
  const Sides<std::vector<Process>> processes = {GroupRuns(a, analysis.warnings),
                                                 GroupRuns(b, analysis.warnings)};
  Comparisons comparisons;
  const ProcessMatching matching = MatchProcesses(processes, /*whole_sides=*/true);
  for (const ProcessMatching::Pair& pair : matching.pairs) {
    comparisons.processes.push_back(
        CompareProcesses({*pair.sides[0], *pair.sides[1]}, kernels_only));
  }
  Conclude(std::move(comparisons), kernels_only, strictness, rules, analysis);
  WeighDoubts({&a, &b}, matching, kernels_only, analysis);
  return analysis;
}

}  // namespace fpprobe::analyzer
