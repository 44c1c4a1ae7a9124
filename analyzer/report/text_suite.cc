#include "analyzer/report/text_suite.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <span>

#include "analyzer/explain/figures.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/suite_digest.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostTestsInFull = 10;
constexpr size_t kMostCausesOfTest = 3;
constexpr size_t kMostTestsListed = 40;

void WriteChangedTest(const TestResult& test, Page& page) {
  const Analysis& analysis = test.analysis;
  const auto lead = [](double ns) { return Page::PadLeft(FormatTimeChange(ns), 13) + "  "; };
  const std::string indent = Page::Under(lead(0));
  page.Gap();
  page.Paragraph("  ", test.name, {.text = Tone::kStrong}, test.shared_gpu ? "shared the GPU" : "");
  page.Paragraph("    ", Headline(analysis));
  const std::vector<ToldCause> causes = FoldCauses(analysis);
  for (size_t i = 0; i < std::min(causes.size(), kMostCausesOfTest); ++i) {
    const Account& account = causes[i].largest->account;
    page.Paragraph(lead(causes[i].delta_ns), causes[i].title,
                   {.lead = ToneOfChange(causes[i].delta_ns)}, FirstLineOf(account));
    if (i > 0) continue;
    for (const std::string& evidence : account.evidence) page.Paragraph(indent, evidence);
    page.Paragraph(indent + "fix: ", account.advice, {.lead = Tone::kStrong});
  }
  if (analysis.unexplained_notes.empty()) return;
  page.Paragraph(lead(analysis.unexplained_ns), "[unexplained]");
  page.Paragraph(indent, analysis.unexplained_notes.front());
}

void WriteTestTable(const Suite& suite, std::span<const TestResult* const> tests, Page& page) {
  if (tests.empty()) return;
  std::vector<std::vector<std::string>> rows = {{"Test", "GPU work"}};
  if (suite.comparing) rows = {{"Other tests that changed", "change", "cause"}};
  for (const TestResult* test : tests.first(std::min(tests.size(), kMostTestsListed))) {
    const Analysis& analysis = test->analysis;
    if (suite.comparing) {
      rows.push_back({test->name, ChangeOfTest(*test),
                      analysis.causes.empty() ? "[unexplained]" : analysis.causes.front().id});
    } else {
      const double ns = analysis.parts[Part::kGpuWork].difference.ns[0];
      rows.push_back({test->name, analysis.timed ? FormatTime(ns) : "not timed"});
    }
  }
  if (tests.size() > kMostTestsListed) {
    rows.push_back({absl::StrCat("[", tests.size() - kMostTestsListed, " more]")});
  }
  page.Gap();
  page.Table(rows);
}

// In a comparison, what is new in b. Each is told once, however many tests have it.
void WriteSuiteFindings(const Suite& suite, Page& page) {
  std::vector<std::string> titles;
  std::map<std::string, std::vector<std::string>> tests_with;
  for (const TestResult& test : suite.tests) {
    for (const ToldFinding& told : NotableFindings(test.analysis)) {
      if (suite.comparing && told.weightiest->side != std::string_view("b")) continue;
      const std::string line = FirstLineOf(told.weightiest->account);
      const std::string title = told.title + (line.empty() ? "" : ", " + line);
      if (tests_with[title].empty()) titles.push_back(title);
      tests_with[title].push_back(test.name);
    }
  }
  for (std::string& title : titles) {
    const std::vector<std::string>& tests = tests_with[title];
    title +=
        " (" + (tests.size() == 1 ? tests[0] : FormatCountOf(tests.size(), "test", "tests")) + ")";
  }
  page.Some(suite.comparing ? "  Only in b: " : "  Worth a look: ", titles,
            {.lead = Tone::kCaution});
}

void WriteTestsWithoutVerdict(const Suite& suite, Page& page) {
  std::vector<std::string> inconclusive;
  for (const TestResult& test : suite.tests) {
    if (!test.Is(Verdict::kInconclusive)) continue;
    inconclusive.push_back(absl::StrCat(test.name, ": ", test.analysis.why_inconclusive));
  }
  page.Some("  Inconclusive: ", inconclusive, {.lead = Tone::kCaution});
  page.Gap();
  for (size_t side = 0; side < kSideNames.size(); ++side) {
    std::vector<std::string> names;
    for (const TestResult* test : suite.OnlyIn(side)) names.push_back(test->name);
    if (const size_t all = names.size(); all > kMostTestsListed) {
      names.resize(kMostTestsListed);
      names.push_back(absl::StrCat("[", all - kMostTestsListed, " more]"));
    }
    if (names.empty()) continue;
    page.Paragraph(absl::StrCat("  Used the GPU only in ", kSideNames[side], ": "),
                   absl::StrJoin(names, ", "));
  }
}

}  // namespace

void WriteSuite(const Suite& suite, Page& page) {
  page.Paragraph("", SuiteHeadline(suite),
                 {.text = suite.Count(Verdict::kSlower) > 0 ? Tone::kBad : Tone::kStrong});
  page.Some("  Warning: ", SuiteWarnings(suite), {.lead = Tone::kCaution});
  const std::vector<const TestResult*> notable = NotableTests(suite);
  const size_t in_full = suite.comparing ? std::min(notable.size(), kMostTestsInFull) : 0;
  for (size_t i = 0; i < in_full; ++i) WriteChangedTest(*notable[i], page);
  WriteTestTable(suite, std::span(notable).subspan(in_full), page);
  WriteSuiteFindings(suite, page);
  WriteTestsWithoutVerdict(suite, page);
  page.Gap();
  if (!notable.empty()) page.Paragraph("  Note: ", "--test REGEX gives one test's full report");
}

}  // namespace fpprobe::analyzer
