#include "analyzer/verdict/comparability.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// Probes may take a count run over a time limit, which says nothing of the timed runs beside it.
RunList RunsThatCount(RunList runs) {
  if (std::ranges::any_of(runs, &Run::timed)) {
    std::erase_if(runs, [](const Run* run) { return !run->timed; });
  }
  return runs;
}

RunList RunsOf(const Process& process) {
  RunList runs = process.timed.empty() ? process.counted : process.timed;
  if (process.cold != nullptr) runs.push_back(process.cold);
  return runs;
}

struct Endings {
  std::set<Exit> failures;
  bool any_known = false;
  bool all_known = true;
};

Endings EndingsOf(const RunList& runs, std::optional<Exit> Run::*exit) {
  Endings endings;
  for (const Run* run : RunsThatCount(runs)) {
    const std::optional<Exit>& ending = run->*exit;
    endings.any_known |= ending.has_value();
    endings.all_known &= ending.has_value();
    if (ending && ending->Failed()) endings.failures.insert(*ending);
  }
  return endings;
}

void AddDoubt(Doubt doubt, std::vector<Doubt>& doubts, std::vector<std::string>& warnings) {
  warnings.push_back(doubt.reason);
  doubts.push_back(std::move(doubt));
}

void DoubtLoneProcess(const Process& process, size_t side, bool kernels_only, Analysis& analysis) {
  const Run& run = process.first();
  const std::string reason =
      absl::StrFormat("'%s' ran only in %s, and was left out", process.name, kSideNames[side]);
  const bool has_time = std::reduce(run.part_ns.begin(), run.part_ns.end()) > 0;
  const bool used_gpu =
      !run.kernels.empty() || !run.complete || (!kernels_only && !run.gpu_busy.empty());
  // Nothing of it was selected, by --kernel or --range.
  if (!used_gpu && (kernels_only || !has_time)) return analysis.warnings.push_back(reason);
  AddDoubt({reason, /*bars_same=*/used_gpu || analysis.kernels.empty()}, analysis.doubts,
           analysis.warnings);
}

void DoubtKinship(const ProcessMatching::Pair& pair, Analysis& analysis) {
  const auto& [a, b] = pair.sides;
  if (pair.kinship == Kinship::kOtherArguments) {
    analysis.warnings.push_back(absl::StrFormat("'%s' had other arguments in a", b->name));
  } else if (pair.kinship == Kinship::kNone) {
    AddDoubt({absl::StrFormat("'%s' in a and '%s' in b have no kernel in common. If they are the "
                              "same program, record both with the same FPPROBE_LABEL",
                              a->name, b->name)},
             analysis.doubts, analysis.warnings);
  }
}

void DoubtCpuTime(const Sides<RunList>& runs, std::vector<Doubt>& doubts) {
  size_t lacking = 0;
  for (const RunList& side : runs) lacking += std::ranges::count_if(side, &Run::cpu_time_only);
  if (lacking == 0) return;
  if (lacking == runs[0].size() + runs[1].size()) {
    return doubts.push_back(
        {"perf stat gave no elapsed time, so a change in waiting can't be seen: add -e "
         "duration_time"});
  }
  doubts.push_back({.reason = "perf stat gave no elapsed time for some runs, and CPU time can't be "
                              "compared with it: add -e duration_time",
                    .too_short = {true, true}});
}

bool Bars(const Doubt& doubt, Verdict verdict) {
  if (verdict == Verdict::kSlower) return doubt.too_short[0];
  if (verdict == Verdict::kFaster) return doubt.too_short[1];
  // In place of the noise, which more runs would settle to no purpose.
  return verdict == Verdict::kSame ? doubt.bars_same : doubt.SpoilsTimes();
}

}  // namespace

RunList RunsOf(const Side& side) {
  RunList runs;
  runs.reserve(side.runs.size());
  for (const Run& run : side.runs) runs.push_back(&run);
  return runs;
}

std::optional<Exit> ExitOf(const RunList& runs) {
  for (const auto exit : {&Run::command_exit, &Run::exit}) {
    const Endings endings = EndingsOf(runs, exit);
    if (!endings.failures.empty()) return *endings.failures.begin();
    if (endings.any_known && endings.all_known) return Exit();
  }
  return std::nullopt;
}

void CompareExits(const std::string& subject, const Sides<RunList>& runs,
                  std::optional<Exit> Run::*exit, std::vector<Doubt>& doubts,
                  std::vector<std::string>& warnings) {
  const Sides<Endings> endings = {EndingsOf(runs[0], exit), EndingsOf(runs[1], exit)};
  const auto& [a, b] = endings;
  if (a.failures == b.failures) {
    if (a.failures.empty()) return;
    return warnings.push_back(absl::StrFormat("%s failed on both sides, with %s", subject,
                                              a.failures.begin()->Describe()));
  }
  // The failure that the other side didn't have.
  const size_t side = std::ranges::includes(a.failures, b.failures) ? 0 : 1;
  const Endings& other = endings[1 - side];
  const Exit failure = *std::ranges::find_if(
      endings[side].failures, [&](const Exit& one) { return !other.failures.contains(one); });
  const char* other_name = kSideNames[1 - side];
  const std::string rest =
      !other.failures.empty()
          ? absl::StrFormat("in %s with %s", other_name, other.failures.begin()->Describe())
      : other.any_known ? absl::StrCat("not in ", other_name)
                        : absl::StrCat(other_name, "'s status was not recorded");
  AddDoubt({.reason = absl::StrFormat("%s failed in %s with %s, and %s", subject, kSideNames[side],
                                      failure.Describe(), rest),
            .too_short = {!a.failures.empty(), !b.failures.empty()}},
           doubts, warnings);
}

void WarnOfFailure(const Side& side, std::vector<std::string>& warnings) {
  const RunList runs = RunsOf(side);
  if (const Endings command = EndingsOf(runs, &Run::command_exit); !command.failures.empty()) {
    return warnings.push_back(
        absl::StrCat(kRecordedCommand, " failed with ", command.failures.begin()->Describe()));
  }
  for (const Run* run : runs) {
    if (!run->exit || !run->exit->Failed()) continue;
    warnings.push_back(
        absl::StrFormat("'%s' failed with %s", ProcessName(*run), run->exit->Describe()));
  }
}

void WeighDoubts(const Sides<const Side*>& sides, const ProcessMatching& matching,
                 bool kernels_only, Analysis& analysis) {
  const Sides<RunList> runs = {RunsOf(*sides[0]), RunsOf(*sides[1])};
  CompareExits(kRecordedCommand, runs, &Run::command_exit, analysis.doubts, analysis.warnings);
  for (const ProcessMatching::Pair& pair : matching.pairs) {
    DoubtKinship(pair, analysis);
    const Sides<RunList> own = {RunsOf(*pair.sides[0]), RunsOf(*pair.sides[1])};
    // A process that is the command itself has been spoken of.
    const auto told = [](const Run* run) { return run->exit == run->command_exit; };
    if (std::ranges::all_of(own[0], told) && std::ranges::all_of(own[1], told)) {
      continue;
    }
    CompareExits("'" + pair.sides[1]->name + "'", own, &Run::exit, analysis.doubts,
                 analysis.warnings);
  }
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Process* process : matching.lone[side]) {
      DoubtLoneProcess(*process, side, kernels_only, analysis);
    }
  }
  DoubtCpuTime(runs, analysis.doubts);
  if (analysis.parts.outlasted_estimates) {
    analysis.doubts.push_back(
        {"untraced launches may have taken longer than estimated: use FPPROBE_TRACING=all"});
  }
  const auto bars = [&](const Doubt& doubt) { return Bars(doubt, analysis.verdict); };
  const auto doubt = std::ranges::find_if(analysis.doubts, bars);
  if (doubt != analysis.doubts.end()) WithdrawVerdict(doubt->reason, analysis);
}

void WithdrawVerdict(std::string reason, Analysis& analysis) {
  analysis.why_inconclusive = std::move(reason);
  analysis.verdict = Verdict::kInconclusive;
  analysis.runs_needed = 0;
  analysis.resolution.reset();
  for (const PartKind& kind : PartKinds()) {
    PartTimes& part = analysis.parts[kind.part];
    if (part.Changed()) part.judged = false;
    if (analysis.delta_ns != 0) part.unsettled = false;
  }
  analysis.delta_ns = analysis.unexplained_ns = analysis.spread_ns = 0;
  analysis.explanation = {};
}

}  // namespace fpprobe::analyzer
