#include "analyzer/report/experiment_digest.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "analyzer/match/owner.h"
#include "analyzer/match/short_names.h"
#include "analyzer/report/wording/edits.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/verdict/experiment_caveats.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

// A launch of it must be worth the seconds that its variants take to compile.
constexpr double kLeastTriedShare = 0.02;
constexpr size_t kMostTriedKernels = 5;

double KernelsNs(const Analysis& analysis) {
  double ns = 0;
  for (const KernelEntry& kernel : analysis.kernels) ns += kernel.LongestNs();
  return ns;
}

// Of a step, or of all kernels' time.
std::optional<double> ShareOfWhole(const Analysis& analysis, const KernelProfile& profile,
                                   bool by_step) {
  if (by_step) return ShareOfStep(analysis, profile, 0);
  const double work_ns = KernelsNs(analysis) + analysis.parts[Part::kFilteredOut].difference.ns[0];
  if (!analysis.timed || work_ns <= 0) return std::nullopt;
  return profile.run.times.total_ns / work_ns;
}

// `tables` are ranked.
std::string HeadlineOf(const std::vector<ExperimentTable>& tables) {
  if (!tables.empty() && tables.front().best) {
    const BestEdit& best = *tables.front().best;
    return absl::StrCat("Best edit: ", best.name,
                        tables.size() > 1 ? " in " + tables.front().kernel : "", " ", best.effect);
  }
  return std::ranges::any_of(tables, &ExperimentTable::has_times)
             ? "No edit that was tried gains beyond noise"
             : "No kernel could be replayed";
}

// A program with several phases may repeat a step in only one of them.
bool StepsHoldMostWork(const Analysis& analysis) {
  constexpr double kMost = 0.75;
  if (analysis.kernels.empty() || !ShareOfStep(analysis, analysis.kernels[0].any(), 0))
    return false;
  double outside_ns = 0;
  for (const KernelEntry& kernel : analysis.kernels)
    outside_ns += kernel.any().run.times.outside_ns;
  return outside_ns <= (1 - kMost) * KernelsNs(analysis);
}

std::vector<std::string> KeyOf(const Analysis& analysis, bool by_step, bool fast_math) {
  constexpr double kNotablyIdle = 0.25;
  std::vector<std::string> key = {
      "Columns: 'changed' counts the outputs with other bits. 'error' is the worst |new - old| / "
      "|old|, and 'of peak' the worst |new - old| over the largest |output|."};
  if (fast_math) key.emplace_back(kRestOfFastMath);
  if (by_step) {
    double idle = 1;
    for (const Part part : {Part::kGpuWork, Part::kFilteredOut, Part::kCopies}) {
      idle -= analysis.parts[part].difference.ns[0] / analysis.parts.step->LoopNs(0);
    }
    if (idle > kNotablyIdle) {
      key.push_back("The GPU is idle for " + FormatShare(idle) +
                    " of a step, so a step may gain less than this.");
    }
  }
  const std::shared_ptr<const Activity>& activity = analysis.sides[0].activity;
  if (activity && std::ranges::any_of(activity->platform->libraries, [](const std::string& name) {
        return name.starts_with("libnvrtc");
      })) {
    key.emplace_back("For NVRTC and CuPy, flags go into the kernel's options.");
  }
  return key;
}

}  // namespace

std::vector<size_t> KernelsToTry(const Analysis& analysis) {
  const double least_ns = kLeastTriedShare * KernelsNs(analysis);
  std::vector<size_t> tried;
  // Libraries seldom ship PTX, so their kernels don't crowd out the program's own.
  std::map<bool, size_t> counts;
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    const KernelEntry& kernel = analysis.kernels[index];
    if (index > 0 && kernel.LongestNs() < least_ns) break;
    if (++counts[OwnerOf(kernel.any().kernel()) == Owner::kLibrary] <= kMostTriedKernels) {
      tried.push_back(index);
    }
  }
  return tried;
}

std::optional<double> ShareOfStep(const Analysis& analysis, const KernelProfile& profile,
                                  size_t side) {
  const std::optional<Step>& step = analysis.parts.step;
  const auto is_elsewhere = [&](const KernelEntry& kernel) {
    return kernel.process != analysis.kernels.front().process;
  };
  if (!step || step->LoopNs(side) <= 0 || std::ranges::any_of(analysis.kernels, is_elsewhere)) {
    return std::nullopt;
  }
  const LaunchTimes& times = profile.run.times;
  return std::clamp((times.total_ns - times.outside_ns) / step->LoopNs(side), 0.0, 1.0);
}

ExperimentDigest DigestExperiments(const Analysis& analysis, bool expected) {
  ExperimentDigest digest;
  if (analysis.comparing) return digest;
  const bool by_step = StepsHoldMostWork(analysis);
  const std::vector<size_t> hot = KernelsToTry(analysis);
  std::vector<HarmfulFlags> flags;
  for (const KernelEntry& kernel : analysis.kernels) {
    std::ranges::move(HarmfulFlagsFor(kernel.any()), std::back_inserter(flags));
  }
  std::map<std::string, std::vector<std::string>> kernels_by_reason;
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    const KernelProfile& profile = analysis.kernels[index].any();
    const KernelReplays* replays = profile.run.replays.get();
    if (replays != nullptr && !replays->launches.empty()) {
      digest.tables.push_back(
          TabulateExperiments(profile, ShareOfWhole(analysis, profile, by_step), by_step, flags));
    } else if ((replays != nullptr || expected) &&
               (!analysis.timed || std::ranges::count(hot, index) > 0)) {
      kernels_by_reason[absl::StrJoin(WhyNotReplayed(profile.run), "; ")].push_back(
          profile.short_name);
    }
  }
  for (const auto& [reason, names] : kernels_by_reason) {
    digest.not_replayed.push_back(
        absl::StrCat(AndOtherKernels(names.front(), names.size() - 1), ": ", reason));
  }
  // An edit that harms outputs leads only if no other gains.
  std::ranges::stable_sort(digest.tables, std::greater(), [](const ExperimentTable& table) {
    return table.best ? std::pair(!table.best->harms_outputs, table.best->worth)
                      : std::pair(false, -1.0);
  });
  digest.headline = HeadlineOf(digest.tables);
  if (!digest.tables.empty() && digest.tables.front().best) {
    digest.key = KeyOf(analysis, by_step,
                       std::ranges::any_of(digest.tables, &ExperimentTable::offers_fast_math));
  }
  return digest;
}

std::vector<std::string> RecipesOf(const ExperimentDigest& digest, size_t tables, size_t rows) {
  std::vector<std::string> recipes;
  std::set<std::string> told;
  for (size_t i = 0; i < std::min(tables, digest.tables.size()); ++i) {
    const auto& by_row = digest.tables[i].recipes;
    for (size_t row = 0; row < std::min(rows, by_row.size()); ++row) {
      for (const std::string& recipe : by_row[row]) {
        if (told.insert(recipe).second) recipes.push_back(recipe);
      }
    }
  }
  return recipes;
}

std::vector<std::string> NotesOf(const ExperimentDigest& digest, size_t tables) {
  std::vector<std::string> notes;
  if (tables < digest.tables.size()) {
    notes.push_back(
        FormatCountOf(digest.tables.size() - tables, "more kernel is", "more kernels are") +
        " in the full report.");
  }
  for (const std::string& line : digest.not_replayed) notes.push_back("Not replayed: " + line);
  for (const std::string& recipe : RecipesOf(digest, tables, SIZE_MAX))
    notes.push_back("How to get " + recipe);
  notes.insert(notes.end(), digest.key.begin(), digest.key.end());
  return notes;
}

}  // namespace fpprobe::analyzer
