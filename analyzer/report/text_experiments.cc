#include "analyzer/report/text_experiments.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <span>

#include "analyzer/report/headline.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

void WriteTable(const ExperimentTable& table, const Detail& detail, Page& page) {
  page.Gap();
  page.Paragraph("  ", table.kernel + (table.setting.empty() ? "" : ": ") + table.setting,
                 {.text = Tone::kStrong});
  if (!table.rows.empty()) {
    std::vector<Page::Row> rows = table.rows;
    if (const size_t edits = rows.size() - 1; edits > detail.edits + 1) {
      rows.resize(1 + detail.edits);
      rows.push_back({absl::StrCat("[", edits - detail.edits, " more]")});
    }
    page.Table(std::move(rows));
  }
  page.Some("  CAREFUL: ", table.alarms, detail.experiment_notes, {Tone::kBad, Tone::kBad});
  for (const std::string& line : table.no_gain) page.Paragraph("  ", line);
  page.Some("  Failed: ", table.failures, detail.experiment_notes, {.lead = Tone::kCaution});
  page.Some("  Note: ", table.doubts, detail.experiment_notes, {.lead = Tone::kCaution});
}

// What must not be missed is counted for the kernels that are left out.
void WriteFoldedTables(std::span<const ExperimentTable> tables, Page& page) {
  if (tables.empty()) return;
  size_t failures = 0;
  bool alarming = false;
  for (const ExperimentTable& table : tables) {
    failures += table.failures.size();
    alarming |= !table.alarms.empty();
  }
  std::string text = FormatCountOf(tables.size(), "more kernel", "more kernels");
  if (failures > 0) text += "; " + FormatCountOf(failures, "experiment", "experiments") + " failed";
  if (alarming) text += "; some edits make NaNs, ZEROS OR LARGE ERRORS";
  page.Gap();
  page.Paragraph("  ", "[" + text + "]");
}

}  // namespace

void WriteExperiments(const ExperimentDigest& digest, const Detail& detail, Page& page) {
  if (digest.empty()) return;
  const std::span<const ExperimentTable> tables = digest.tables;
  const size_t told = std::min(tables.size(), detail.tried_kernels);
  for (const ExperimentTable& table : tables.first(told)) WriteTable(table, detail, page);
  WriteFoldedTables(tables.subspan(told), page);
  page.Gap();
  page.Some("  Not replayed: ", digest.not_replayed, detail.experiment_notes);
  page.Gap();
  // A table never folds a single row away.
  const std::vector<std::string> recipes = RecipesOf(digest, told, detail.edits + 1);
  for (size_t i = 0; i < recipes.size(); ++i) {
    page.Paragraph(i == 0 ? "  How: " : "       ", recipes[i], {.lead = Tone::kStrong});
  }
  if (!digest.key.empty()) page.Paragraph("  ", absl::StrJoin(digest.key, " "));
  page.Gap();
}

ReportWriter ExperimentsWriter(const Analysis& analysis) {
  return [&analysis, digest = DigestExperiments(analysis, /*expected=*/true)](const Detail& detail,
                                                                              Page& page) {
    page.Paragraph("", digest.headline, {.text = Tone::kStrong});
    if (analysis.timed) page.Paragraph("", Headline(analysis) + " (" + Setting(analysis) + ")");
    page.Gap();
    page.Some("  Warning: ", analysis.warnings, detail.warnings, {.lead = Tone::kCaution});
    WriteExperiments(digest, detail, page);
  };
}

}  // namespace fpprobe::analyzer
