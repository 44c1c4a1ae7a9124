#include "analyzer/report/html/report_view.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/activity.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/html/kernel_view.h"
#include "analyzer/report/html/waterfall.h"
#include "analyzer/report/json.h"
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
         {"ns", ForEachSide(analysis, [&](size_t side) { return Nanoseconds(ns[side]); })},
         {"outcome", judged ? Json(kOutcomes[static_cast<size_t>(part.Judge())]) : Json()},
         {"noiseNs", Nanoseconds(part.difference.noise_ns(), judged)}});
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

Json TestView(const TestResult& test) {
  const Analysis& analysis = test.analysis;
  const auto times = [&](auto ns_of) {
    return ForEachSide(analysis,
                       [&](size_t side) { return Nanoseconds(ns_of(side), analysis.timed); });
  };
  const auto cause_view = [](const ToldCause& cause) {
    const Attribution& largest = *cause.largest;
    return Merged(
        AccountView(largest.id, cause.title, largest.account, Nanoseconds(cause.delta_ns)),
        {{"kernel", OrNull(largest.kernel)}});
  };
  const auto finding_view = [](const ToldFinding& told) {
    return Merged(FindingView(*told.weightiest, told.title),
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
          {"deltaNs", Nanoseconds(analysis.delta_ns, compared && !test.Is(Verdict::kInconclusive))},
          {"referenceNs", Nanoseconds(ReferenceNs(analysis), compared)},
          {"workNs",
           times([&](size_t side) { return analysis.parts[Part::kGpuWork].difference.ns[side]; })},
          {"wallNs", times([&](size_t side) { return analysis.parts.WallNs(side); })},
          {"estimatedNs", times([&](size_t side) { return analysis.sides[side].estimated_ns; })},
          {"runs", ForEachSide(analysis, [&](size_t side) { return analysis.sides[side].runs; })},
          {"waterfall", WaterfallView({&analysis})},
          {"causes", ArrayOf(FoldCauses(analysis), cause_view)},
          {"unexplainedNs", Nanoseconds(analysis.unexplained_ns, compared)},
          {"unexplainedNotes", analysis.unexplained_notes},
          {"ruledOut", analysis.ruled_out},
          {"ruledOutIn", OrNull(analysis.most_changed_kernel)},
          {"findings", ArrayOf(NotableFindings(analysis), finding_view)},
          {"parts", PartViews(analysis)},
          {"counters", ArrayOf(ToldCounters(analysis), CounterView)},
          {"warnings", analysis.warnings},
          {"notes", NotesOn(test)},
          {"kernels", KernelViews(analysis)}};
}

}  // namespace

Json ReportView(const Result& result) {
  const Suite& suite = result.suite;
  std::vector<const Analysis*> analyses;
  analyses.reserve(suite.tests.size());
  for (const TestResult& test : suite.tests) analyses.push_back(&test.analysis);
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
          {"gates", ArrayOf(result.gates, gate_view)},
          {"warnings", WarningsOf(suite)},
          {"waterfall", suite.by_test ? WaterfallView(analyses) : Json()},
          {"classes", ArrayOf(kMixColumns, [](const MixColumn& column) { return column.title; })},
          {"tests", ArrayOf(suite.tests, TestView)}};
}

}  // namespace fpprobe::analyzer
