// How much of each kind a text report shows, and how that is chosen to fit a screen.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/page.h"

namespace fpprobe::analyzer {

inline constexpr size_t kMostReportLines = 45;

// The most of each that is shown. The defaults are what no report goes without, and they fit
// whatever the texts are.
struct Detail {
  size_t paragraph_lines = 3;
  size_t warnings = 3;
  size_t causes = 1;
  size_t accounts = 1;  // The causes, or with one side the findings, that have evidence and a fix.
  size_t evidence = 0;  // Lines of each of those.
  size_t unexplained_notes = 0;
  size_t findings = 0;
  size_t kernels = 0;  // Rows of the table of kernels, or of callers where that takes its place.
  size_t callers = 0;  // Rows of the table of callers, where it follows that of the kernels.
  size_t hot_kernels = 0;       // With one side: those whose limits and waits are told.
  size_t tried_kernels = 1;     // With one side: those whose experiments are told.
  size_t edits = 2;             // Rows of each of those.
  size_t experiment_notes = 1;  // Of each kind.
  size_t hints = 0;
  size_t tests = 1;  // Told with their causes.
  size_t listed_tests = 0;
  // These are 0 or 1.
  size_t ruled_out = 0;
  size_t changed_parts = 0;
  size_t all_parts = 0;
  size_t verbose = 0;
};

using ReportWriter = std::function<void(const Detail&, Page&)>;

// Unless it is `verbose`, with as much detail as fits kMostReportLines at the default width. Any
// other terminal gets the same detail.
std::string WriteWithDetail(const ReportWriter& write, bool verbose, const Terminal& terminal);

}  // namespace fpprobe::analyzer
