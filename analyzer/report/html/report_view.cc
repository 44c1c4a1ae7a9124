#include "analyzer/report/html/report_view.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/activity.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/experiment_digest.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/html/caller_view.h"
#include "analyzer/report/html/figure.h"
#include "analyzer/report/html/kernel_view.h"
#include "analyzer/report/html/waterfall.h"
#include "analyzer/report/json.h"
#include "analyzer/report/kernel_digest.h"
#include "analyzer/report/limits.h"
#include "analyzer/report/suite_digest.h"

namespace fpprobe::analyzer {
namespace {

template <typename Convert>
Json ForEachSide(const Analysis& analysis, Convert convert) {
  Json array = Json::array();
  for (size_t side = 0; side < analysis.SideCount(); ++side) array.push_back(convert(side));
  return array;
}

Json PartViews(const Analysis& analysis) {
  constexpr std::array kOutcomes = {"same", "unsettled", "changed"};
  Json views = Json::array();
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    const Sides<double>& ns = part.difference.ns;
    if (!analysis.timed || ns[0] + ns[1] == 0) continue;
    const bool judged = analysis.comparing && part.judged;
    views.push_back(
        {{"title", PartTitle(analysis, kind)},
         {"times",
          ForEachSide(analysis, [&](size_t side) { return FigureView(ns[side], FormatTime); })},
         {"change", FigureView(part.difference.delta_ns(), FormatTimeChange)},
         {"outcome", judged ? Json(kOutcomes[static_cast<size_t>(part.Judge())]) : Json()},
         {"noise", judged ? Json("±" + FormatTime(part.difference.noise_ns())) : Json()}});
  }
  return views;
}

Json CounterView(const ToldCounter& counter) {
  return {{"title", counter.title},
          {"values", ArrayOf(counter.values, TextOrNull)},
          {"growth", TextOrNull(counter.growth)}};
}

std::vector<std::string> NotesOn(const TestResult& test) {
  std::vector<std::string> notes = test.analysis.hints;
  if (test.shared_gpu) notes.emplace_back("It shared the GPU with another test while timed.");
  if (test.gpu_work_only) notes.emplace_back("Only its GPU work was judged.");
  return notes;
}

std::string PartsFootnote(const Analysis& analysis) {
  if (!analysis.timed) return "";
  return absl::StrCat("Wall time ", FormatTime(analysis.parts.WallNs(0)),
                      analysis.comparing ? " → " + FormatTime(analysis.parts.WallNs(1)) : "", ". ",
                      RunsRemark(analysis));
}

// The last row of the kernels' table, and what is needed to read the table.
std::string KernelsFootnote(const Analysis& analysis) {
  const KernelTotals totals(analysis);
  const std::vector<std::string> all = totals.Table(0).back();
  std::vector<std::string> sentences = {totals.Key(kMostKernelRows), ProbedRemark(analysis)};
  if (analysis.kernels.size() > 1) {
    sentences.insert(sentences.begin(),
                     absl::StrCat("All kernels: ", all[2],
                                  analysis.comparing ? " → " + all[3] + ", " + all[4] : "", "."));
  }
  std::erase(sentences, "");
  return absl::StrJoin(sentences, " ");
}

Json ExperimentsView(const Analysis& analysis) {
  const ExperimentDigest digest = DigestExperiments(analysis);
  if (digest.empty()) return nullptr;
  const auto table_view = [](const ExperimentTable& table) -> Json {
    return {{"kernel", table.kernel},
            {"setting", table.setting},
            {"rows", table.rows},
            {"alarms", table.alarms},
            {"notes", NotesOf(table)}};
  };
  return {{"headline", digest.headline},
          {"tables", ArrayOf(digest.tables, table_view)},
          {"notes", NotesOf(digest, digest.tables.size())}};
}

Json TestView(const TestResult& test) {
  const Analysis& analysis = test.analysis;
  const auto work_view = [&](size_t side) {
    const double ns = analysis.parts[Part::kGpuWork].difference.ns[side];
    return FigureView(KnownIf(analysis.timed, ns), FormatTime);
  };
  const auto cause_view = [&](const ToldCause& cause) {
    return Merged(CauseView(analysis, *cause.largest, cause.title, cause.delta_ns),
                  {{"kernel", OrNull(cause.largest->kernel)}});
  };
  const auto finding_view = [&](const ToldFinding& told) {
    return Merged(FindingView(analysis, *told.weightiest, told.title),
                  {{"kernel", OrNull(told.weightiest->kernel)}});
  };
  const bool compared = analysis.comparing && analysis.timed;
  return {{"name", test.name},
          // The analysis of a test that ran on one side calls that side a.
          {"sides",
           ForEachSide(analysis, [&](size_t side) { return kSideNames[test.ran[0] ? side : 1]; })},
          {"verdict", VerdictJson(analysis.comparing, analysis.verdict)},
          {"headline", Headline(analysis)},
          {"setting", Setting(analysis)},
          {"remarks", HeadlineRemarks(analysis)},
          {"change",
           FigureView(KnownIf(compared && !test.Is(Verdict::kInconclusive), analysis.delta_ns),
                      FormatTimeChange)},
          {"relativeChange", FigureView(RelativeChangeOf(test), FormatRelativeChange)},
          {"work", ForEachSide(analysis, work_view)},
          {"waterfall", WaterfallView({&analysis})},
          {"causes", ArrayOf(FoldCauses(analysis), cause_view)},
          {"unexplained", compared ? Json(FormatTimeChange(analysis.unexplained_ns)) : Json()},
          {"unexplainedShare", analysis.delta_ns != 0
                                   ? Json(FormatShare(analysis.unexplained_ns / analysis.delta_ns))
                                   : Json()},
          {"unexplainedNotes", UnexplainedNotes(analysis)},
          {"ruledOut", NotTheCause(analysis)},
          {"ruledOutIn", OrNull(analysis.explanation.acquitted_in)},
          {"findings", ArrayOf(NotableFindings(analysis), finding_view)},
          {"experiments", ExperimentsView(analysis)},
          {"parts", PartViews(analysis)},
          {"partsFootnote", PartsFootnote(analysis)},
          {"kernelsFootnote", KernelsFootnote(analysis)},
          {"counters", ArrayOf(ToldCounters(analysis), CounterView)},
          {"warnings", analysis.warnings},
          {"notes", NotesOn(test)},
          {"callers", CallerViews(analysis)},
          {"kernels", KernelViews(analysis)}};
}

}  // namespace

Json ReportView(const Result& result) {
  const Suite& suite = result.suite;
  std::vector<const Analysis*> analyses;
  analyses.reserve(suite.tests.size());
  size_t kernels = 0;
  for (const TestResult& test : suite.tests) {
    analyses.push_back(&test.analysis);
    kernels += test.analysis.kernels.size();
  }
  Json paths = Json::array({suite.paths[0]});
  if (suite.comparing) paths.push_back(suite.paths[1]);
  const auto gate_view = [](const Gate& gate) {
    return Merged(GateJson(gate), {{"summary", gate.Summary()}});
  };
  return {{"version", FPPROBE_VERSION},
          {"paths", paths},
          {"isSuite", suite.by_test},
          {"verdict", VerdictJson(suite.comparing, suite.Overall())},
          {"headline", HeadlineOf(suite)},
          {"setting", FormatCountOf(suite.tests.size(), "test", "tests") + ", " +
                          FormatCountOf(kernels, "kernel", "kernels")},
          {"gates", ArrayOf(result.gates, gate_view)},
          {"warnings", WarningsOf(suite)},
          {"waterfall", suite.by_test ? WaterfallView(analyses) : Json()},
          {"limitsKey", kLimitsKey},
          {"classes", ArrayOf(kMixColumns, [](const MixColumn& column) { return column.title; })},
          {"tests", ArrayOf(suite.tests, TestView)}};
}

}  // namespace fpprobe::analyzer
