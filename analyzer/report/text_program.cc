#include "analyzer/report/text_program.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "analyzer/attribute/findings.h"
#include "analyzer/report/caller_digest.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/text_experiments.h"
#include "analyzer/report/text_hot_kernels.h"
#include "analyzer/report/text_kernels.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

void WriteCauses(const Analysis& analysis, const std::vector<ToldCause>& causes,
                 const Detail& detail, Page& page) {
  // Below this share, a cause's evidence is worth less than the rows of the tables.
  constexpr double kWorthAnAccount = 0.1;
  const auto lead = [&](double ns) {
    return absl::StrCat(Page::PadLeft(FormatTimeChange(ns), 10), " ",
                        Page::PadLeft(FormatShare(ns / analysis.delta_ns), 5), "  ");
  };
  const size_t told = std::min(causes.size(), detail.causes);
  double folded_ns = 0;
  for (size_t i = 0; i < causes.size(); ++i) {
    const double ns = causes[i].delta_ns;
    if (i >= told) {
      folded_ns += ns;
      continue;
    }
    const bool in_full =
        i < detail.accounts &&
        (i == 0 || detail.verbose != 0 || std::abs(ns / analysis.delta_ns) >= kWorthAnAccount);
    WriteAccount(lead(ns), ToneOfChange(ns), causes[i].title, causes[i].account,
                 in_full ? &detail : nullptr, page);
  }
  if (told < causes.size()) {
    page.Paragraph(
        lead(folded_ns),
        "[" + FormatCountOf(causes.size() - told, "smaller cause", "smaller causes") + "]");
  }
  if (std::abs(analysis.unexplained_ns / analysis.delta_ns) > kLeastVisibleShare ||
      !analysis.explanation.remainders.empty()) {
    page.Paragraph(lead(analysis.unexplained_ns), "[unexplained]");
  }
  page.Some(Page::Under(lead(0)), UnexplainedNotes(analysis), detail.unexplained_notes);
  page.Gap();
  if (detail.ruled_out != 0 && !analysis.explanation.acquittals.empty()) {
    std::string text = absl::StrJoin(NotTheCause(analysis), ", ");
    if (analysis.explanation.acquitted_in && analysis.kernels.size() > 1) {
      text += "; all in " + analysis.kernels[*analysis.explanation.acquitted_in].any().short_name;
    }
    page.Paragraph("  Not the cause: ", text + ".");
  }
}

// With one side they are the answer, and take the place of the causes. Those about results are
// never left out.
void WriteFindings(const Analysis& analysis, const std::vector<ToldFinding>& findings,
                   const Detail& detail, Page& page) {
  const auto of_results = static_cast<size_t>(std::ranges::count_if(
      findings, [](const ToldFinding& told) { return IsAboutResults(*told.weightiest); }));
  const size_t in_full =
      std::max(analysis.comparing ? 0 : detail.accounts, std::min(of_results, detail.accounts));
  const size_t told = std::min(findings.size(), std::max({in_full, of_results, detail.findings}));
  for (size_t i = 0; i < told; ++i) {
    const auto& [finding, account, title] = findings[i];
    if (i <= in_full && !analysis.comparing) page.Gap();
    WriteAccount(absl::StrCat("  ", FindingLead(analysis, *finding), ": "), Tone::kCaution, title,
                 account, i < in_full ? &detail : nullptr, page);
  }
  if (told == 0 || told == findings.size()) return;
  page.Paragraph(
      "  ", "[" + FormatCountOf(findings.size() - told, "more finding", "more findings") + "]");
}

std::string PartOutcome(const PartTimes& part) {
  if (!part.judged) return "not judged";
  if (part.Judge() == Outcome::kSame) return "~";
  return FormatTimeChange(part.difference.delta_ns()) +
         (part.Judge() == Outcome::kUnsettled ? "?" : "");
}

void WriteCounters(const Analysis& analysis, Page& page) {
  std::vector<std::vector<std::string>> rows = {{"Counter", "a", "b", "change"}};
  for (const ToldCounter& counter : ToldCounters(analysis)) {
    Page::Row& row = rows.emplace_back(Page::Row{counter.title});
    for (const std::string& value : counter.values) row.push_back(value.empty() ? "?" : value);
    if (!counter.growth.empty()) row.push_back(counter.growth);
  }
  if (rows.size() == 1) return;
  if (!analysis.comparing) rows.front() = {"Counter", ""};
  page.Gap();
  page.Table(rows);
}

void WriteParts(const Analysis& analysis, const Detail& detail, Page& page) {
  if (!analysis.timed || detail.changed_parts + detail.all_parts == 0) return;
  std::vector<std::vector<std::string>> rows = {{"Time", "a", "b", "change", "noise"}};
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    const Sides<double>& ns = part.difference.ns;
    // With one side, a tenth of the time stands out as a change does with two.
    const bool stands_out =
        kind.part == Part::kGpuWork || (analysis.comparing ? part.Judge() != Outcome::kSame
                                                           : 10 * ns[0] > analysis.parts.WallNs(0));
    if (ns[0] + ns[1] == 0 || (detail.all_parts == 0 && !stands_out)) continue;
    rows.push_back({PartTitle(analysis, kind), FormatTime(ns[0]), FormatTime(ns[1]),
                    PartOutcome(part),
                    part.judged ? "±" + FormatTime(part.difference.noise_ns()) : ""});
  }
  if (detail.all_parts != 0) {
    rows.push_back(
        {"wall", FormatTime(analysis.parts.WallNs(0)), FormatTime(analysis.parts.WallNs(1))});
  }
  if (!analysis.comparing) {
    for (std::vector<std::string>& row : rows) row.resize(2);
    rows.front().back().clear();
  }
  page.Gap();
  page.Table(rows);
  if (detail.all_parts == 0) return;
  WriteCounters(analysis, page);
  page.Paragraph("  ", RunsRemark(analysis));
}

void WriteHeadline(const Analysis& analysis, const std::string& setting, Page& page) {
  const std::string headline = Headline(analysis);
  const Tones tones = {.text = analysis.delta_ns == 0 ? Tone::kStrong
                                                      : ToneOfChange(analysis.delta_ns)};
  if (DisplayWidth(headline) + DisplayWidth(setting) < page.columns()) {
    page.Paragraph("", headline + " " + setting, tones);
  } else {
    page.Paragraph("", headline, tones);
    page.Paragraph("", setting);
  }
  for (const std::string& remark : HeadlineRemarks(analysis)) page.Paragraph("  ", remark);
}

}  // namespace

void WriteAccount(const std::string& lead, Tone tone, const std::string& title,
                  const Account& account, const Detail* in_full, Page& page) {
  page.Paragraph(lead, title, {tone, in_full != nullptr ? Tone::kStrong : Tone::kPlain},
                 FirstLineOf(account));
  if (in_full == nullptr) return;
  const std::string indent = Page::Under(lead);
  if (account.source.size() > 1 && in_full->evidence > account.evidence.size()) {
    page.Paragraph(indent, "also at " + FormatLines(std::span(account.source).subspan(1)));
  }
  for (size_t i = 0; i < std::min(account.evidence.size(), in_full->evidence); ++i) {
    page.Paragraph(indent, account.evidence[i]);
  }
  if (account.advice.empty()) return;
  page.Paragraph(indent + "fix: ", account.advice, {.lead = Tone::kStrong});
}

ReportWriter ProgramWriter(const Analysis& analysis, const std::string& test) {
  return [&analysis, test, setting = "(" + Setting(analysis) + ")",
          warnings = DoubtsFirst(analysis.warnings, analysis.doubts), causes = FoldCauses(analysis),
          findings = NotableFindings(analysis, analysis.findings.size()),
          experiments = DigestExperiments(analysis), totals = KernelTotals(analysis),
          callers = CallerTotals(analysis),
          probed = ProbedRemark(analysis)](const Detail& detail, Page& page) {
    WriteHeadline(analysis, setting, page);
    page.Gap();
    page.Some("  Warning: ", warnings, detail.warnings, {.lead = Tone::kCaution});
    page.Gap();
    if (analysis.delta_ns != 0) WriteCauses(analysis, causes, detail, page);
    WriteExperiments(experiments, detail, page);
    WriteFindings(analysis, findings, detail, page);
    WriteHotKernels(analysis, totals, detail, page);
    WriteParts(analysis, detail, page);
    WriteKernels(analysis, totals, callers, detail, page);
    page.Gap();
    if (!test.empty()) page.Paragraph("  Test: ", test);
    if (!probed.empty()) page.Paragraph("  ", probed);
    page.Some("  Note: ", analysis.hints, detail.hints);
  };
}

}  // namespace fpprobe::analyzer
