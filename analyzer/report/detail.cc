#include "analyzer/report/detail.h"

#include <algorithm>
#include <array>
#include <limits>

#include "analyzer/report/kernel_digest.h"

namespace fpprobe::analyzer {
namespace {

struct Grant {
  size_t Detail::*kind;
  size_t most;
};

// The most important first. Each is given if the report then still fits.
// clang-format off
constexpr auto kGrants = std::to_array<Grant>({
    {&Detail::paragraph_lines, 6},
    {&Detail::experiment_notes, 2},
    {&Detail::edits, 3},
    {&Detail::tried_kernels, 2},
    {&Detail::experiment_notes, 4},
    {&Detail::tried_kernels, 3},
    {&Detail::edits, 6},
    {&Detail::experiment_notes, 8},
    {&Detail::tried_kernels, 5},
    {&Detail::edits, 12},
    {&Detail::evidence, 1},
    {&Detail::unexplained_notes, 2},
    {&Detail::causes, 2},
    {&Detail::evidence, 2},
    {&Detail::unexplained_notes, 4},
    {&Detail::listed_tests, 5},
    {&Detail::kernels, 3},
    {&Detail::hot_kernels, 1},
    {&Detail::warnings, 5},
    {&Detail::evidence, 4},
    {&Detail::accounts, 2},
    {&Detail::causes, 3},
    {&Detail::findings, 1},
    {&Detail::changed_parts, 1},
    {&Detail::tests, 2},
    {&Detail::tests, 3},
    {&Detail::warnings, 8},
    {&Detail::kernels, 5},
    {&Detail::findings, 3},
    {&Detail::hot_kernels, 2},
    {&Detail::evidence, 8},
    {&Detail::ruled_out, 1},
    {&Detail::hints, 1},
    {&Detail::listed_tests, 10},
    {&Detail::accounts, 3},
    {&Detail::causes, 5},
    {&Detail::hot_kernels, 3},
    {&Detail::unexplained_notes, 8},
    {&Detail::findings, 5},
    {&Detail::kernels, 7},
    {&Detail::tests, 5},
    {&Detail::listed_tests, 20},
    {&Detail::listed_tests, 30},
    {&Detail::all_parts, 1},
    {&Detail::kernels, kMostKernelRows},
    {&Detail::hints, 3},
    {&Detail::accounts, 5},
    {&Detail::callers, 3},
    {&Detail::paragraph_lines, kMostReportLines},
});
// clang-format on

constexpr size_t kUnlimited = std::numeric_limits<int>::max();

constexpr Detail kVerboseDetail = {.paragraph_lines = kUnlimited,
                                   .warnings = 8,
                                   .causes = 5,
                                   .accounts = 5,
                                   .evidence = kUnlimited,
                                   .unexplained_notes = kUnlimited,
                                   .findings = 8,
                                   .kernels = kMostKernelRows,
                                   .callers = kMostKernelRows,
                                   .hot_kernels = kMostKernelRows,
                                   .tried_kernels = kUnlimited,
                                   .edits = kUnlimited,
                                   .experiment_notes = kUnlimited,
                                   .hints = 8,
                                   .tests = 10,
                                   .listed_tests = 40,
                                   .ruled_out = 1,
                                   .changed_parts = 1,
                                   .all_parts = 1,
                                   .verbose = 1};

Page PageWith(const ReportWriter& write, const Detail& detail, const Terminal& terminal = {}) {
  Page page(terminal);
  page.CutParagraphsAt(detail.paragraph_lines * Terminal().columns / page.columns());
  write(detail, page);
  return page;
}

}  // namespace

std::string WriteWithDetail(const ReportWriter& write, bool verbose, const Terminal& terminal) {
  if (verbose) return PageWith(write, kVerboseDetail, terminal).text();
  const ReportWriter write_with_pointer = [&](const Detail& detail, Page& page) {
    write(detail, page);
    page.Paragraph("  ", "--verbose shows more.");
  };
  Detail detail;
  for (const Grant& grant : kGrants) {
    Detail more = detail;
    more.*grant.kind = grant.most;
    const size_t lines = std::ranges::count(PageWith(write_with_pointer, more).text(), '\n');
    if (lines <= kMostReportLines) detail = more;
  }
  const bool is_all = PageWith(write, detail).text() == PageWith(write, kVerboseDetail).text();
  return PageWith(is_all ? write : write_with_pointer, detail, terminal).text();
}

}  // namespace fpprobe::analyzer
