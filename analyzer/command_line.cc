#include "analyzer/command_line.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>

#include "analyzer/report/result.h"
#include "base/printable.h"
#include "base/spelling.h"
#include "base/usage/parser.h"

namespace fpprobe::analyzer {
namespace {

Manual AnalyzerManual() {
  return {
      .name = "fpprobe-analyze",
      .summary = "Say where a CUDA program's time goes, and why one build is slower than another",
      .synopsis = "[OPTION]... A [B]",
      .description = {"A and B are each a trace or a folder of traces, from fpprobe or "
                      "libfpprobe.so. With one, the report says where the time goes and what looks "
                      "wasteful. With two, it says why B differs from A. No GPU is needed."},
      .examples = {{"fpprobe-analyze run.pb", "Where the time goes, and what looks wasteful"},
                   {"fpprobe-analyze a.pb b.pb", "Why b differs from a"},
                   {"fpprobe-analyze old new -o report.html",
                    "A page with charts, from folders of repeats or of a test suite"},
                   {"fpprobe-analyze a.pb b.pb --kernel gemm",
                    "Only the kernels whose names match, line by line"},
                   {"fpprobe-analyze old new --fail-if-slower 5 --fail-on fp64-promotion",
                    "Fail a CI job on a 5% slowdown, or on new double arithmetic"}},
      .exit_statuses = ReportExitStatuses("Bad usage or unreadable input"),
      .environment = ReportEnvironment(),
      .see_also = "fpprobe(1), libfpprobe(7)"};
}

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  names.reserve(kFormats.size());
  for (const Format& format : kFormats) names.emplace_back(format.name);
  return names;
}

// A format may also go by its extension, as in "md".
std::string ParseFormat(const std::string& typed) {
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(typed));
  for (const Format& format : kFormats) {
    if (word == format.name || "." + word == format.extension) return format.name;
  }

  throw CLI::ValidationError(
      absl::StrCat("'", typed, "' is not a format; ", GuessOrList(word, FormatNames())));
}

// Each use of such a flag takes one word, and leaves the next to be a side.
void AddRepeatable(CLI::App& app, const char* flag, const char* type,
                   std::vector<std::string>& words, const char* help) {
  app.add_option(flag, words, help)->type_name(type)->allow_extra_args(false);
}

}  // namespace

std::vector<ManualItem> ReportExitStatuses(const char* bad_input) {
  return {{absl::StrCat(kExitReportWritten), "The report was written"},
          {absl::StrCat(kExitGateTripped), "A --fail gate tripped"},
          {absl::StrCat(kExitBadInput), bad_input},
          {absl::StrCat(kExitGateUnjudged), "A gate can't be judged"}};
}

std::vector<ManualItem> ReportEnvironment() {
  return {{"COLUMNS", "The width of text, in place of the terminal's"},
          {"NO_COLOR", "No colour, even on a terminal"}};
}

void DeclareReportOptions(CLI::App& app, Request& request) {
  app.add_option(
         "--format", request.format,
         absl::StrJoin(FormatNames(), ", ") + ". The default goes by -o's extension, or is text")
      ->type_name("FORMAT")
      ->transform(ParseFormat, "{" + absl::StrJoin(FormatNames(), ",") + "}");
  app.add_option("-o,--output", request.output, "Write the report to this file")->type_name("FILE");
  app.add_flag("--verbose", request.verbose,
               "The long text report, in place of the one that fits a screen");
  AddRepeatable(app, "--kernel", "REGEX", request.kernels,
                "Judge only the kernels whose names match");
  AddRepeatable(app, "--exclude-kernel", "REGEX", request.excluded_kernels,
                "Leave out the kernels that match");
}

void DeclareRequestOptions(CLI::App& app, Request& request) {
  DeclareReportOptions(app, request);
  app.add_option("--range", request.range, "Judge only the work launched within these NVTX ranges")
      ->type_name("NVTX_NAME");
  AddRepeatable(app, "--test", "REGEX", request.tests, "Judge only the tests whose names match");
  AddRepeatable(app, "--exclude-test", "REGEX", request.excluded_tests,
                "Leave out the tests that match");
  app.add_flag("--per-process", request.per_process, "Judge each command on its own, as a test");
  app.add_option_function<std::string>(
         "--fail-if-slower", [&](const std::string& text) { request.fail_if_slower = text; },
         "Exit 1 if b, or any test in it, is slower by more than this")
      ->type_name("PERCENT");
  AddRepeatable(
      app, "--fail-on", "CAUSE", request.fail_on,
      "Exit 1 if b has this finding, such as fp64-promotion, and a hasn't; with one side, "
      "if it has");
}

int RunAnalyzer(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err,
                void (*leave)(int)) {
  const auto refuse = [&](const std::string& message) {
    err << "fpprobe-analyze: " << Printable(message) << '\n';
    return kExitBadInput;
  };
  Parser parser(AnalyzerManual());
  Request request;
  parser.options().add_option("traces", request.sides);
  DeclareRequestOptions(parser.options(), request);
  const absl::StatusOr<bool> goes_on = parser.Parse(arguments, out);
  if (!goes_on.ok()) return refuse(absl::StrCat(goes_on.status().message()));
  if (!*goes_on) return 0;
  const absl::StatusOr<Result> result = Answer(request);
  const absl::StatusOr<int> status =
      result.ok() ? Deliver(*result, request, out, err) : result.status();
  if (status.ok() && leave != nullptr) leave(*status);
  return status.ok() ? *status : refuse(absl::StrCat(status.status().message()));
}

}  // namespace fpprobe::analyzer
