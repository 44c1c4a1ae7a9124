#include "analyzer/report/experiment_table.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analyzer/match/owner.h"
#include "analyzer/profile/experiments.h"
#include "analyzer/report/wording/edits.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/verdict/experiment_caveats.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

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

std::vector<std::string> OutputCells(const Experiment& experiment) {
  const std::optional<OutputDifference>& outputs = experiment.outputs;
  if (!outputs || outputs->values == 0) return {"?", "?", "?"};
  if (outputs->changed == 0) return {"none", "0", "0"};
  const std::string changed = FormatCount(outputs->changed);
  if (outputs->new_nonfinite > 0) return {changed, "NaN", "NaN"};
  if (outputs->new_zeros > 0) return {changed, "ZEROS", "ZEROS"};
  return {changed, experiment.has_large_error ? "LARGE" : FormatError(outputs->max_relative_error),
          FormatError(outputs->max_error_of_peak)};
}

std::string IntegersOf(const OutputDifference& outputs) {
  return FormatCountOf(outputs.changed_integers, "output that is", "outputs that are") +
         " not floating-point";
}

// Triton and Numba have their settings on each kernel.
bool AreFlags(const KernelEdits& edits, const Kernel& kernel) {
  const Owner owner = OwnerOf(kernel);
  return owner != Owner::kTriton && owner != Owner::kNumba &&
         std::ranges::all_of(edits, [](const KernelEdit& edit) {
           return edit.line == 0 && edit.kind <= KindOfEdit::kContraction;
         });
}

// The same recipe serves for any line, and names its own amount.
std::string RecipeOf(const KernelEdit& edit, const Kernel& kernel) {
  return absl::StrCat(Describe({{edit.kind, edit.amount}}), edit.line != 0 ? " at a line" : "",
                      ": ", HowToGet(edit, kernel));
}

class TableMaker {
 public:
  TableMaker(const KernelProfile& profile, std::optional<double> share, bool by_step,
             const std::vector<HarmfulFlags>& flags)
      : profile_(profile),
        all_(ExperimentsOn(profile.run)),
        by_step_(by_step),
        share_(share),
        flags_(flags) {}

  ExperimentTable Make() const {
    ExperimentTable table{profile_.short_name, Setting()};
    table.has_times = HasTimes();
    // It comes first, so that it is never folded away.
    const Experiment* best = Best();
    if (best != nullptr) {
      table.best = AsBest(*best);
      AddRow(*best, table);
    }
    std::vector<std::string> idle;
    std::vector<std::string> out_of_reach;
    std::map<std::string, std::vector<std::string>> edits_by_alarm;
    for (const Experiment& experiment : all_.experiments) {
      const std::string name = Describe(experiment.edits);
      if (experiment.fault) {
        table.failures.push_back(FailureOf(experiment));
      } else if (IsOffered(experiment)) {
        if (&experiment != best) AddRow(experiment, table);
      } else if (experiment.Gains()) {
        out_of_reach.push_back(name + " (" + FormatGain(experiment.Gain()) + ")");
      } else {
        idle.push_back(name + WhatWasSeen(experiment));
      }
      if (experiment.HarmsOutputs()) edits_by_alarm[AlarmOf(experiment)].push_back(name);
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

 private:
  // To this kernel or another. Empty for none.
  std::string HarmOf(const Experiment& experiment) const {
    if (experiment.HarmsOutputs()) return AlarmOf(experiment);
    if (!AreFlags(experiment.edits, profile_.kernel())) return "";
    for (const auto& [edits, harm] : flags_) {
      if (std::ranges::includes(experiment.edits, edits)) return "with the same flags " + harm;
    }
    return "";
  }

  // Null if none gains.
  const Experiment* Best() const {
    const Experiment* harmful = nullptr;
    for (const Experiment& experiment : all_.experiments) {
      if (!IsOffered(experiment)) continue;
      if (HarmOf(experiment).empty()) return &experiment;
      if (harmful == nullptr) harmful = &experiment;
    }
    return harmful;
  }

  BestEdit AsBest(const Experiment& best) const {
    const char* whole = !share_ ? "the kernel's time" : by_step_ ? "a step" : "all kernels' time";
    const std::string harm = HarmOf(best);
    std::string objection = harm;
    if (harm.empty() && best.outputs && best.outputs->changed_integers > 0)
      objection = "changes " + IntegersOf(*best.outputs);
    return {.name = Describe(best.edits),
            .effect = absl::StrCat("saves ", FormatShare(best.Gain() * share_.value_or(1)), " of ",
                                   whole, objection.empty() ? "" : ", but ", objection),
            .harms_outputs = !harm.empty(),
            // Without a timed run, all that is known is the time of a launch.
            .worth = best.Gain() * share_.value_or(all_.control_ns)};
  }

  bool HasTimes() const { return all_.control_ns > 0; }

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
        FormatGain(experiment.Gain() * share_.value_or(1)), OutputCells(experiment));
    table.offers_fast_math |= IsPartOfFastMath(experiment.edits, profile_.kernel());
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
      doubts.push_back(absl::StrCat(Describe(integers->edits), " changes ",
                                    IntegersOf(*integers->outputs),
                                    ", which the errors leave out"));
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
  std::optional<double> share_;
  const std::vector<HarmfulFlags>& flags_;
};

}  // namespace

std::vector<HarmfulFlags> HarmfulFlagsFor(const KernelProfile& profile) {
  std::vector<HarmfulFlags> flags;
  for (const Experiment& experiment : ExperimentsOn(profile.run).experiments) {
    if (!experiment.HarmsOutputs() || !AreFlags(experiment.edits, profile.kernel())) continue;
    flags.push_back(
        {experiment.edits, absl::StrCat("in ", profile.short_name, ", ", AlarmOf(experiment))});
  }
  return flags;
}

ExperimentTable TabulateExperiments(const KernelProfile& profile, std::optional<double> share,
                                    bool by_step, const std::vector<HarmfulFlags>& flags) {
  return TableMaker(profile, share, by_step, flags).Make();
}

std::vector<std::string> NotesOf(const ExperimentTable& table) {
  std::vector<std::string> notes = table.no_gain;
  for (const std::string& failure : table.failures) notes.push_back("Failed: " + failure);
  for (const std::string& doubt : table.doubts) notes.push_back("Note: " + doubt);
  return notes;
}

}  // namespace fpprobe::analyzer
