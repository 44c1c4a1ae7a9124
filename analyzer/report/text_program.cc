#include "analyzer/report/text_program.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "analyzer/explain/figures.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/text_kernels.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostCauses = 5;

void WriteAccount(const std::string& lead, Tone tone, const std::string& title,
                  const Account& account, Page& page) {
  const std::string indent = Page::Under(lead);
  page.Paragraph(lead, title, {tone, Tone::kStrong}, FirstLineOf(account));
  if (account.source.size() > 1) {
    page.Paragraph(indent, "also at " + FormatLines(std::span(account.source).subspan(1)));
  }
  for (const std::string& evidence : account.evidence) page.Paragraph(indent, evidence);
  page.Paragraph(indent + "fix: ", account.advice, {.lead = Tone::kStrong});
}

void WriteCauses(const Analysis& analysis, Page& page) {
  const auto lead = [&](double ns) {
    return absl::StrCat(Page::PadLeft(FormatTimeChange(ns), 10),
                        Page::PadLeft(FormatShare(ns / analysis.delta_ns), 6), "  ");
  };
  page.Gap();
  double folded_ns = 0;
  const std::vector<ToldCause> causes = FoldCauses(analysis);
  for (size_t i = 0; i < causes.size(); ++i) {
    if (i < kMostCauses) {
      WriteAccount(lead(causes[i].delta_ns), ToneOfChange(causes[i].delta_ns), causes[i].title,
                   causes[i].largest->account, page);
    } else {
      folded_ns += causes[i].delta_ns;
    }
  }
  if (causes.size() > kMostCauses) {
    page.Paragraph(lead(folded_ns),
                   absl::StrFormat("[%d smaller causes]", causes.size() - kMostCauses));
  }
  if (std::abs(analysis.unexplained_ns / analysis.delta_ns) > kLeastVisibleShare ||
      !analysis.unexplained_notes.empty()) {
    page.Paragraph(lead(analysis.unexplained_ns), "[unexplained]");
  }
  for (const std::string& note : analysis.unexplained_notes) {
    page.Paragraph(Page::Under(lead(0)), note);
  }
  page.Gap();
  if (!analysis.ruled_out.empty()) {
    std::string text = absl::StrJoin(analysis.ruled_out, ", ");
    if (analysis.most_changed_kernel && analysis.kernels.size() > 1) {
      text += "; all in " + analysis.kernels[*analysis.most_changed_kernel].any().short_name;
    }
    page.Paragraph("  Not the cause: ", text + ".");
  }
}

void WriteFindings(const Analysis& analysis, Page& page) {
  const std::vector<ToldFinding> findings = NotableFindings(analysis, analysis.findings.size());
  for (size_t i = 0; i < std::min(findings.size(), kMostToldFindings); ++i) {
    const auto& [finding, title] = findings[i];
    const std::string lead = absl::StrCat("  ", FindingLead(analysis, *finding), ": ");
    if (analysis.comparing) {
      page.Paragraph(lead, title, {.lead = Tone::kCaution}, FirstLineOf(finding->account));
    } else {
      page.Gap();
      WriteAccount(lead, Tone::kCaution, title, finding->account, page);
    }
  }
  if (findings.size() <= kMostToldFindings) return;
  const std::string more =
      FormatCountOf(findings.size() - kMostToldFindings, "more finding", "more findings");
  page.Paragraph("  ", "[" + more + " in the JSON report]");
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

void WriteParts(const Analysis& analysis, Page& page) {
  std::vector<std::vector<std::string>> rows = {{"Time", "a", "b", "change", "noise"}};
  for (const PartKind& kind : PartKinds()) {
    const PartTimes& part = analysis.parts[kind.part];
    const Sides<double>& ns = part.difference.ns;
    if (ns[0] + ns[1] == 0) continue;
    rows.push_back({PartTitle(analysis, kind), FormatTime(ns[0]), FormatTime(ns[1]),
                    PartOutcome(part),
                    part.judged ? "±" + FormatTime(part.difference.noise_ns()) : ""});
  }
  rows.push_back(
      {"wall", FormatTime(analysis.parts.WallNs(0)), FormatTime(analysis.parts.WallNs(1))});
  if (!analysis.comparing) {
    for (std::vector<std::string>& row : rows) row.resize(2);
    rows.front().back().clear();
  }
  page.Gap();
  page.Table(rows);

  WriteCounters(analysis, page);

  std::vector<std::string> runs;
  std::vector<std::string> estimated;
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    const double work_ns = analysis.parts[Part::kGpuWork].difference.ns[side];
    runs.push_back(absl::StrCat(analysis.sides[side].runs));
    estimated.push_back(FormatShare(work_ns > 0 ? analysis.sides[side].estimated_ns / work_ns : 0));
  }
  std::string note = absl::StrCat("Runs: ", absl::StrJoin(runs, " and "), ".");
  if (analysis.sides[0].estimated_ns + analysis.sides[1].estimated_ns > 0) {
    absl::StrAppend(&note, " GPU work estimated for probed launches from their neighbours: ",
                    absl::StrJoin(estimated, " and "), ".");
  }
  page.Paragraph("  ", note);
}

}  // namespace

void WriteAnalysis(const Analysis& analysis, Page& page) {
  const std::string headline = Headline(analysis);
  const std::string setting = "(" + Setting(analysis) + ")";
  const Tones tones = {.text = analysis.delta_ns == 0 ? Tone::kStrong
                                                      : ToneOfChange(analysis.delta_ns)};
  if (DisplayWidth(headline) + DisplayWidth(setting) < page.columns()) {
    page.Paragraph("", headline + " " + setting, tones);
  } else {
    page.Paragraph("", headline, tones);
    page.Paragraph("", setting);
  }
  for (const std::string& remark : HeadlineRemarks(analysis)) page.Paragraph("  ", remark);
  page.Some("  Warning: ", analysis.warnings, {.lead = Tone::kCaution});
  page.Gap();
  if (analysis.delta_ns != 0) WriteCauses(analysis, page);
  WriteFindings(analysis, page);
  if (analysis.timed) WriteParts(analysis, page);
  WriteKernels(analysis, page);
  page.Some("  Note: ", analysis.hints);
}

}  // namespace fpprobe::analyzer
