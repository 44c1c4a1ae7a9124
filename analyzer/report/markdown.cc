// The report as a comment on a pull request: the answer, the gates and a table, with the text
// report folded away beneath. It stays under the 65,536 characters that GitHub allows.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "analyzer/report/caller_digest.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/experiment_digest.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/kernel_digest.h"
#include "analyzer/report/markdown_text.h"
#include "analyzer/report/result.h"
#include "analyzer/report/suite_digest.h"
#include "analyzer/report/text.h"
#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostCommentBytes = 60'000;
constexpr size_t kMostSectionBytes = 8'000;
constexpr size_t kMostTableRows = 20;
constexpr size_t kMostListItems = 5;

using Lines = std::vector<std::string>;

void AddSection(const std::string& head, const Lines& lines, size_t most, std::string& page) {
  if (lines.empty()) return;
  const size_t limit = page.size() + kMostSectionBytes;
  page += "\n" + head;
  size_t shown = 0;
  for (; shown < std::min(lines.size(), most) && page.size() < limit; ++shown) {
    page += lines[shown] + "\n";
  }
  if (shown < lines.size()) absl::StrAppend(&page, "\nAnd ", lines.size() - shown, " more.\n");
}

std::string TableRow(const Lines& cells) { return "| " + absl::StrJoin(cells, " | ") + " |"; }

std::string TitleAndLine(const std::string& title, const Account& account) {
  return MarkdownProse(title) +
         (account.source.empty() ? "" : " at " + MarkdownCode(FormatLine(account.source.front())));
}

void AddGates(const std::vector<Gate>& gates, std::string& page) {
  Lines lines;
  for (const Gate& gate : gates) {
    const char* weight = gate.objections.empty() ? "" : "**";
    lines.push_back(
        absl::StrCat("- ", MarkdownCode(gate.flag), " ", weight, gate.Summary(), weight));
    std::vector<const Objection*> objections = gate.Decisive();
    objections.resize(std::min(objections.size(), kMostListItems));
    for (const Objection* objection : objections) {
      lines.push_back(
          absl::StrCat("  - ", objection->test.empty() ? "Reason" : MarkdownCode(objection->test),
                       ": ", MarkdownProse(ReasonOf(*objection))));
    }
  }
  AddSection("", lines, lines.size(), page);
}

void AddKernels(const Analysis& analysis, std::string& page) {
  if (analysis.kernels.empty()) return;
  const KernelTotals totals(analysis);
  const CallerTotals callers(analysis);
  std::vector<Lines> table =
      callers.leads() ? callers.Table(kMostListItems) : totals.Table(kMostListItems);
  const size_t named =
      callers.leads() ? callers.RowsFor(kMostListItems) : totals.RowsFor(kMostListItems);
  Lines rows;
  for (size_t i = 1; i < table.size(); ++i) {
    if (i <= named) table[i][0] = MarkdownCode(table[i][0]);
    rows.push_back(TableRow(table[i]));
  }
  const char* rule = analysis.comparing ? "\n|---|--:|--:|--:|--:|\n" : "\n|---|--:|--:|\n";
  AddSection(TableRow(table[0]) + rule, rows, rows.size(), page);
  const std::string key = callers.leads() ? CallerTotals::KeyTo(table) : totals.Key(kMostListItems);
  absl::StrAppend(&page, "\n", key, key.empty() ? "" : " ", ProbedRemark(analysis), "\n");
}

void AddList(const char* lead, Lines items, std::string& page) {
  for (std::string& item : items) item = absl::StrCat("- ", lead, MarkdownProse(item));
  AddSection("", items, kMostTableRows, page);
}

void AddExperiments(const ExperimentDigest& digest, std::string& page) {
  constexpr size_t kMostTables = 3;
  for (size_t i = 0; i < std::min(digest.tables.size(), kMostTables); ++i) {
    const ExperimentTable& table = digest.tables[i];
    absl::StrAppend(&page, "\nExperiments on ", MarkdownCode(table.kernel), ": ", table.setting,
                    "\n");
    Lines rows;
    for (Lines cells : table.rows) {
      cells[0] = MarkdownProse(cells[0]);
      rows.push_back(TableRow(cells));
    }
    if (!rows.empty()) {
      std::string head = rows.front() + "\n|---|";
      for (size_t column = 1; column < table.rows[0].size(); ++column) head += "--:|";
      AddSection(head + "\n", {rows.begin() + 1, rows.end()}, kMostTableRows, page);
    }
    AddList("**Careful:** ", table.alarms, page);
    AddList("", NotesOf(table), page);
  }
  AddList("", NotesOf(digest, kMostTables), page);
}

void AddProgram(const Analysis& analysis, std::string& page) {
  const std::vector<ToldCause> causes = FoldCauses(analysis);
  const bool has_fix = std::ranges::any_of(
      causes, [](const ToldCause& cause) { return !cause.account.advice.empty(); });
  Lines rows;
  const auto add = [&](double ns, const std::string& title, const std::string& fix) {
    Lines cells = {FormatTimeChange(ns), title};
    if (has_fix) cells.push_back(MarkdownProse(fix));
    rows.push_back(TableRow(cells));
  };
  for (const ToldCause& cause : causes) {
    const Account& account = cause.account;
    const std::vector<Caller>& callers = cause.largest->diagnosis.callers;
    const auto user = std::ranges::find(callers, Caller::Role::kUser, &Caller::role);
    add(cause.delta_ns,
        TitleAndLine(cause.title, account) +
            (user == callers.end() ? "" : ", from " + MarkdownCode(FormatStep(user->step))),
        account.advice);
  }
  if (!analysis.explanation.remainders.empty()) add(analysis.unexplained_ns, "unexplained", "");
  AddSection(
      has_fix ? "| Change | Cause | Fix |\n|--:|---|---|\n" : "| Change | Cause |\n|--:|---|\n",
      rows, kMostTableRows, page);

  AddExperiments(DigestExperiments(analysis), page);

  Lines findings;
  for (const ToldFinding& told : NotableFindings(analysis)) {
    findings.push_back(absl::StrCat("- ", FindingLead(analysis, *told.weightiest), ": ",
                                    TitleAndLine(told.title, told.account)));
  }
  AddSection("", findings, kMostListItems, page);
  AddKernels(analysis, page);
}

void AddTests(const Suite& suite, std::string& page) {
  Lines rows;
  for (const TestResult* test : NotableTests(suite)) {
    const Analysis& analysis = test->analysis;
    const Sides<double>& ns = analysis.parts[Part::kGpuWork].difference.ns;
    Lines cells = {MarkdownCode(test->name) + (test->shared_gpu ? " (shared the GPU)" : ""),
                   analysis.timed ? FormatTime(ns[0]) : "not timed"};
    if (suite.comparing) {
      const std::vector<ToldCause> causes = FoldCauses(analysis);
      cells.insert(
          cells.end(),
          {FormatTime(ns[1]), ChangeOfTest(*test),
           causes.empty() ? "unexplained" : TitleAndLine(causes[0].title, causes[0].account)});
    }
    rows.push_back(TableRow(cells));
  }
  AddSection(suite.comparing
                 ? "| Test | GPU work in a | in b | Change | Main cause |\n|---|--:|--:|--:|---|\n"
                 : "| Test | GPU work |\n|---|--:|\n",
             rows, kMostTableRows, page);

  Lines lone;
  for (size_t side = 0; side < kSideNames.size(); ++side) {
    for (const TestResult* test : suite.OnlyIn(side)) {
      lone.push_back(absl::StrCat("- Used the GPU only in ", kSideNames[side], ": ",
                                  MarkdownCode(test->name)));
    }
  }
  AddSection("", lone, kMostTableRows, page);
}

}  // namespace

std::string ResultAsMarkdown(const Result& result) {
  const Suite& suite = result.suite;
  const Analysis* program = suite.by_test ? nullptr : &suite.tests.front().analysis;
  std::string page = absl::StrCat("### ", MarkdownProse(HeadlineOf(suite)), "\n");
  if (program != nullptr) {
    Lines remarks = HeadlineRemarks(*program);
    for (std::string& remark : remarks) remark = MarkdownProse(remark);
    AddSection("", remarks, kMostListItems, page);
  }
  AddGates(result.gates, page);
  if (program != nullptr) {
    AddProgram(*program, page);
  } else {
    AddTests(suite, page);
  }
  Lines warnings = WarningsOf(suite);
  for (std::string& warning : warnings) warning = "- Warning: " + MarkdownProse(warning);
  AddSection("", warnings, kMostListItems, page);
  const size_t room = kMostCommentBytes - std::min(page.size(), kMostCommentBytes);
  return absl::StrCat(page, "\n<details><summary>Full report</summary>\n\n",
                      MarkdownBlock(ResultAsText(result, /*verbose=*/true), room),
                      "\n</details>\n");
}

}  // namespace fpprobe::analyzer
