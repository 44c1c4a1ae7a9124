#include "analyzer/report/experiment_digest.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "analyzer/match/owner.h"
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

// "-41%", or "-0.4%"
std::string FormatGain(double gain) {
  constexpr double kLeastWhole = 0.095;
  if (std::abs(gain) < kLeastVisibleShare) return "0%";
  return std::abs(gain) < kLeastWhole ? absl::StrFormat("%+.1f%%", -100 * gain)
                                      : FormatRelativeChange(-gain);
}

// Of an edit that didn't gain: its loss, or the gain that its noise could hide.
std::string WhatWasSeen(const Experiment& experiment) {
  constexpr double kNotableNoise = 0.03;
  if (experiment.Loses()) return " (" + FormatGain(experiment.Gain()) + ")";
  return experiment.noise > kNotableNoise ? " (noise ±" + FormatShare(experiment.noise) + ")" : "";
}

std::vector<std::string> OutputCells(const std::optional<OutputDifference>& outputs) {
  if (!outputs || outputs->values == 0) return {"?", "?", "?"};
  if (outputs->changed == 0) return {"none", "0", "0"};
  const std::string changed = FormatCount(outputs->changed);
  if (outputs->IsAlarming()) {
    const char* alarm = outputs->new_nonfinite > 0 ? "NaN" : "ZEROS";
    return {changed, alarm, alarm};
  }
  return {changed, FormatError(outputs->max_relative_error),
          FormatError(outputs->max_error_of_peak)};
}

// The same recipe serves for any line, and names its own amount.
std::string RecipeOf(const KernelEdit& edit, const Kernel& kernel) {
  return absl::StrCat(Describe({{edit.kind, edit.amount}}), edit.line != 0 ? " at a line" : "",
                      ": ", HowToGet(edit, kernel));
}

class TableMaker {
 public:
  TableMaker(const Analysis& analysis, const KernelProfile& profile, bool by_step)
      : profile_(profile), all_(ExperimentsOn(profile.run)), by_step_(by_step) {
    const double work_ns =
        KernelsNs(analysis) + analysis.parts[Part::kFilteredOut].difference.ns[0];
    if (by_step) {
      share_ = ShareOfStep(analysis, profile, 0);
    } else if (analysis.timed && work_ns > 0) {
      share_ = profile.run.times.total_ns / work_ns;
    }
  }

  ExperimentTable Make() const {
    ExperimentTable table{profile_.short_name, Setting()};
    std::vector<std::string> idle;
    std::vector<std::string> out_of_reach;
    std::map<std::string, std::vector<std::string>> edits_by_alarm;
    for (const Experiment& experiment : all_.experiments) {
      const std::string name = Describe(experiment.edits);
      if (experiment.fault) {
        table.failures.push_back(FailureOf(experiment));
      } else if (IsOffered(experiment)) {
        AddRow(experiment, table);
      } else if (experiment.Gains()) {
        out_of_reach.push_back(name + " (" + FormatGain(experiment.Gain()) + ")");
      } else {
        idle.push_back(name + WhatWasSeen(experiment));
      }
      if (experiment.outputs && experiment.outputs->IsAlarming()) {
        edits_by_alarm[AlarmOf(*experiment.outputs)].push_back(name);
      }
    }
    for (const auto& [alarm, names] : edits_by_alarm) {
      table.alarms.push_back(absl::StrCat(alarm, " with ", absl::StrJoin(names, ", or with ")));
    }
    if (!idle.empty()) table.no_gain = {"No gain beyond noise: " + absl::StrJoin(idle, ", ") + "."};
    if (!out_of_reach.empty()) {
      table.no_gain.push_back(
          "Its language has no setting for: " + absl::StrJoin(out_of_reach, ", ") + ".");
    }
    if (all_.experiments.empty() && all_.untried_variants == 0 && all_.control_ns > 0) {
      table.no_gain = {"It has nothing that an edit would change."};
    }
    table.doubts = Doubts();
    if (profile_.HasPtxCounts()) table.doubts.push_back(SubnormalSummary(profile_));
    return table;
  }

  // Null if none gains.
  const Experiment* Best(bool alarming_too) const {
    const auto best = std::ranges::find_if(all_.experiments, [&](const Experiment& experiment) {
      return IsOffered(experiment) &&
             (alarming_too || !experiment.outputs || !experiment.outputs->IsAlarming());
    });
    return best == all_.experiments.end() ? nullptr : &*best;
  }

  // By which kernels are ranked. Without a timed run, all that is known is the time of a launch.
  double Worth(bool alarming_too) const {
    const Experiment* best = Best(alarming_too);
    return best == nullptr ? -1 : best->Gain() * share_.value_or(all_.control_ns);
  }

  std::string Headline(const Experiment& best, bool names_kernel) const {
    const char* whole = !share_ ? "the kernel's time" : by_step_ ? "a step" : "all kernels' time";
    return absl::StrCat(
        "Best edit: ", Describe(best.edits), names_kernel ? " in " + profile_.short_name : "",
        " saves ", FormatShare(best.Gain() * share_.value_or(1)), " of ", whole,
        best.outputs && best.outputs->IsAlarming() ? ", but " + AlarmOf(*best.outputs) : "");
  }

  bool OffersFastMathFlags() const {
    return std::ranges::any_of(all_.experiments, [&](const Experiment& experiment) {
      return IsOffered(experiment) && IsPartOfFastMath(experiment.edits, profile_.kernel());
    });
  }

  bool HasTimes() const { return all_.control_ns > 0; }

 private:
  bool IsOffered(const Experiment& experiment) const {
    return experiment.Gains() && CanGet(experiment.edits, profile_.kernel());
  }

  std::string Setting() const {
    std::vector<std::string> clauses;
    if (HasTimes()) clauses.push_back(FormatTime(all_.control_ns * all_.to_recorded) + " a launch");
    if (share_)
      clauses.push_back(FormatShare(*share_) + (by_step_ ? " of a step" : " of all kernels' time"));
    const std::vector<uint64_t>& numbers = all_.launch_numbers;
    constexpr size_t kMostListed = 4;
    if (numbers.size() > kMostListed) {
      clauses.push_back(
          absl::StrFormat("replayed %d launches up to number %d", numbers.size(), numbers.back()));
    } else if (!numbers.empty()) {
      clauses.push_back(
          absl::StrCat(numbers.size() == 1 ? "replayed launch " : "replayed launches ",
                       absl::StrJoin(numbers, ", ")));
    }
    if (all_.own_outputs)
      clauses.push_back(FormatCountOf(all_.own_outputs->values, "output", "outputs"));
    return absl::StrJoin(clauses, "; ");
  }

  void AddRow(const Experiment& experiment, ExperimentTable& table) const {
    const auto add = [&](std::vector<std::string> row, const std::string& of_whole,
                         const std::vector<std::string>& outputs) {
      if (share_) row.push_back(of_whole);
      row.insert(row.end(), outputs.begin(), outputs.end());
      table.rows.push_back(std::move(row));
    };
    if (table.rows.empty()) {
      add({"Edit", "time", "kernel"}, by_step_ ? "step" : "all", {"changed", "error", "of peak"});
    }
    add({Describe(experiment.edits), FormatTime(experiment.edited_ns * all_.to_recorded),
         FormatGain(experiment.Gain())},
        FormatGain(experiment.Gain() * share_.value_or(1)), OutputCells(experiment.outputs));
    std::vector<std::string>& recipes = table.recipes.emplace_back();
    for (const KernelEdit& edit : experiment.edits)
      recipes.push_back(RecipeOf(edit, profile_.kernel()));
  }

  std::vector<std::string> Doubts() const {
    std::vector<std::string> doubts = DoubtsAboutTimes(all_, profile_.run);
    if (all_.ControlDiffersInTime()) doubts.front() += "; gains are against that";
    if (all_.own_outputs && all_.own_outputs->changed > 0) {
      doubts.push_back("between two runs with no edit, " + WordOutputs(*all_.own_outputs) +
                       "; errors of that size mean nothing");
    } else if (all_.control_outputs && all_.control_outputs->changed > 0) {
      doubts.push_back("compiled again with no edit, " + WordOutputs(*all_.control_outputs) +
                       "; errors are against those outputs");
    }
    const auto odd = std::ranges::find_if(all_.experiments, &Experiment::LaunchesDisagree);
    if (odd != all_.experiments.end()) {
      const auto [first, last] =
          std::ranges::minmax(odd->worst, odd->best, {}, &Experiment::Launch::number);
      doubts.push_back(
          absl::StrFormat("the launches disagree: %s gives %s in launch %d and %s in launch %d",
                          Describe(odd->edits), FormatGain(first.gain), first.number,
                          FormatGain(last.gain), last.number));
    }
    const auto integers = std::ranges::find_if(all_.experiments, [](const Experiment& experiment) {
      return experiment.Gains() && experiment.outputs && experiment.outputs->changed_integers > 0;
    });
    if (integers != all_.experiments.end()) {
      doubts.push_back(absl::StrFormat(
          "%s changes %s not floating-point, which the errors leave out", Describe(integers->edits),
          FormatCountOf(integers->outputs->changed_integers, "output that is",
                        "outputs that are")));
    }
    if (all_.untried_variants > 0) {
      doubts.push_back(FormatCountOf(all_.untried_variants, "edit was", "edits were") +
                       " left untried, as compiling took too long");
    }
    return doubts;
  }

  const KernelProfile& profile_;
  KernelExperiments all_;
  bool by_step_;
  std::optional<double> share_;  // Of a step, or of all kernels' time.
};

// `makers` are ranked. An edit that ruins outputs leads only if no other gains.
std::string HeadlineOf(const std::vector<const TableMaker*>& makers) {
  for (const bool alarming_too : {false, true}) {
    const Experiment* best = makers.empty() ? nullptr : makers.front()->Best(alarming_too);
    if (best != nullptr) return makers.front()->Headline(*best, makers.size() > 1);
  }
  return std::ranges::any_of(makers, &TableMaker::HasTimes)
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
  std::vector<TableMaker> makers;
  std::map<std::string, std::vector<std::string>> kernels_by_reason;
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    const KernelProfile& profile = analysis.kernels[index].any();
    const KernelReplays* replays = profile.run.replays.get();
    if (replays != nullptr && !replays->launches.empty()) {
      makers.emplace_back(analysis, profile, by_step);
    } else if ((replays != nullptr || expected) &&
               (!analysis.timed || std::ranges::count(hot, index) > 0)) {
      kernels_by_reason[absl::StrJoin(WhyNotReplayed(profile.run), "; ")].push_back(
          profile.short_name);
    }
  }
  for (const auto& [reason, names] : kernels_by_reason) {
    const std::string others =
        names.size() == 1
            ? ""
            : " and " + FormatCountOf(names.size() - 1, "other kernel", "other kernels");
    digest.not_replayed.push_back(absl::StrCat(names.front(), others, ": ", reason));
  }
  std::vector<const TableMaker*> ranked;
  ranked.reserve(makers.size());
  for (const TableMaker& maker : makers) ranked.push_back(&maker);
  std::ranges::stable_sort(ranked, std::greater(), [](const TableMaker* maker) {
    return std::pair(maker->Worth(/*alarming_too=*/false), maker->Worth(/*alarming_too=*/true));
  });
  for (const TableMaker* maker : ranked) digest.tables.push_back(maker->Make());
  digest.headline = HeadlineOf(ranked);
  if (std::ranges::any_of(digest.tables,
                          [](const ExperimentTable& table) { return !table.rows.empty(); })) {
    digest.key =
        KeyOf(analysis, by_step, std::ranges::any_of(makers, &TableMaker::OffersFastMathFlags));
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

std::vector<std::string> NotesOf(const ExperimentTable& table) {
  std::vector<std::string> notes = table.no_gain;
  for (const std::string& failure : table.failures) notes.push_back("Failed: " + failure);
  for (const std::string& doubt : table.doubts) notes.push_back("Note: " + doubt);
  return notes;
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
