#include "analyzer/report/experiments_json.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "analyzer/report/causes_json.h"
#include "analyzer/report/experiment_digest.h"
#include "analyzer/report/wording/edits.h"
#include "analyzer/verdict/experiment_caveats.h"

namespace fpprobe::analyzer {
namespace {

Json NumberOrNull(const std::optional<double>& value) { return value ? Number(*value) : Json(); }

Json OutputsJson(const std::optional<OutputDifference>& outputs) {
  const auto field = [&](auto member) { return outputs ? NumberOrNull(*outputs.*member) : Json(); };
  using O = OutputDifference;
  return {{"values", field(&O::values)},
          {"values_changed", field(&O::changed)},
          {"integers_changed", field(&O::changed_integers)},
          {"new_nonfinite", field(&O::new_nonfinite)},
          {"new_zeros", field(&O::new_zeros)},
          {"max_relative_error", field(&O::max_relative_error)},
          {"max_absolute_error", field(&O::max_absolute_error)},
          {"max_error_of_peak", field(&O::max_error_of_peak)}};
}

Json EditJson(const KernelEdits& edits) {
  const auto amount =
      std::ranges::find_if(edits, [](const KernelEdit& edit) { return edit.amount.has_value(); });
  const auto line = std::ranges::find_if(edits, &KernelEdit::line);
  const auto id = [](std::string* out, const KernelEdit& edit) { *out += IdOf(edit.kind); };
  return {{"edit", edits.empty() ? "none" : absl::StrJoin(edits, "+", id)},
          {"amount", amount != edits.end() ? Json(*amount->amount) : Json()},
          {"source", line != edits.end() ? LineJson({line->file, line->line}) : Json()}};
}

Json ExperimentJson(const Experiment& experiment, const KernelProfile& profile,
                    std::optional<double> share_of_step) {
  const bool timed = !experiment.fault;
  const auto figure = [&](double value) { return timed ? Number(value) : Json(); };
  Json json = EditJson(experiment.edits);
  json.update({{"title", Describe(experiment.edits)},
               {"advice", TextOrNull(HowToGet(experiment.edits, profile.kernel()))},
               {"failure", timed ? Json() : Json(experiment.fault->reason)},
               {"alarm", TextOrNull(AlarmOf(experiment))},
               {"base_ns", Nanoseconds(experiment.base_ns, timed)},
               {"edited_ns", Nanoseconds(experiment.edited_ns, timed)},
               {"gain", figure(experiment.Gain())},
               {"least_gain", figure(experiment.worst.gain)},
               {"most_gain", figure(experiment.best.gain)},
               {"noise", figure(experiment.noise)},
               {"step_gain", share_of_step ? figure(*share_of_step * experiment.Gain()) : Json()},
               {"stands_for_run",
                timed && profile.run.times.total_ns > 0 ? Json(experiment.stands_for_run) : Json()},
               {"registers", OrNull(experiment.registers)},
               {"local_bytes", OrNull(experiment.local_bytes)}});
  return Merged(json, OutputsJson(experiment.outputs));
}

}  // namespace

Json ExperimentsJson(const Analysis& analysis) {
  Json array = Json::array();
  for (size_t index = 0; index < analysis.kernels.size(); ++index) {
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      const std::optional<KernelProfile>& profile = analysis.kernels[index].sides[side];
      if (!profile) continue;
      for (const Experiment& experiment : ExperimentsOn(profile->run).experiments) {
        array.push_back(
            Merged({{"kernel", index}, {"side", kSideNames[side]}},
                   ExperimentJson(experiment, *profile, ShareOfStep(analysis, *profile, side))));
      }
    }
  }
  return array;
}

Json ReplaysJson(const KernelProfile& profile) {
  if (!profile.run.replays) return nullptr;
  const KernelExperiments all = ExperimentsOn(profile.run);
  const bool timed = !all.launch_numbers.empty();
  return {{"launches", all.launch_numbers},
          {"not_replayed", WhyNotReplayed(profile.run)},
          {"original_ns", Nanoseconds(all.original_ns, timed)},
          {"control_ns", Nanoseconds(all.control_ns, timed)},
          {"covered_share", NumberOrNull(all.covered_share)},
          {"original_outputs", OutputsJson(all.own_outputs)},
          {"control_outputs", OutputsJson(all.control_outputs)},
          {"untried_variants", all.untried_variants}};
}

Json CauseTestJson(const Attribution& cause) {
  if (!cause.test) return nullptr;
  return Merged(EditJson(cause.test->experiment.edits),
                {{"least_ns", Nanoseconds(cause.test->least_ns)},
                 {"most_ns", Nanoseconds(cause.test->most_ns)}});
}

}  // namespace fpprobe::analyzer
