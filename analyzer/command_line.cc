#include "analyzer/command_line.h"

#include <absl/strings/str_cat.h>

#include <CLI/CLI.hpp>

#include "analyzer/load/names.h"
#include "analyzer/report/result.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kExamples = R"(Examples:
  fpprobe-analyze run.pb                      where the time goes, and what looks wasteful
  fpprobe-analyze a.pb b.pb                   why b differs from a
  fpprobe-analyze old/ new/ --format json     folders of repeats and count traces, or of a suite
  fpprobe-analyze a.pb b.pb --kernel gemm     only the kernels whose names match
  fpprobe-analyze old/ new/ --fail-if-slower 5 --fail-on fp64-promotion

Exit status: 0 if the report was written, 1 if a --fail gate tripped, 2 for bad usage or unreadable
input, 3 if a gate can't be judged.)";

}  // namespace

void DeclareRequestOptions(CLI::App& app, Request& request) {
  // Each use of such a flag takes one word, and leaves the next to be a side.
  const auto repeatable = [&](const char* flag, const char* type, std::vector<std::string>& words,
                              const char* help) {
    app.add_option(flag, words, help)->type_name(type)->allow_extra_args(false);
  };
  std::vector<std::string> formats;
  formats.reserve(kFormats.size());
  for (const Format& format : kFormats) formats.emplace_back(format.name);
  app.add_option("--format", request.format,
                 "The report's format; if none, by -o's extension, or text")
      ->transform(CLI::IsMember(formats, CLI::ignore_case));
  app.add_option("-o,--output", request.output, "Write the report to this file")->type_name("FILE");
  repeatable("--kernel", "REGEX", request.kernels, "Judge only the kernels whose names match");
  repeatable("--exclude-kernel", "REGEX", request.excluded_kernels,
             "Leave out the kernels that match");
  app.add_option("--range", request.range, "Judge only the work launched within these NVTX ranges")
      ->type_name("NVTX_NAME");
  repeatable("--test", "REGEX", request.tests, "Judge only the tests whose names match");
  repeatable("--exclude-test", "REGEX", request.excluded_tests, "Leave out the tests that match");
  app.add_flag("--per-process", request.per_process, "Judge each command on its own, as a test");
  app.add_option_function<std::string>(
         "--fail-if-slower", [&](const std::string& text) { request.fail_if_slower = text; },
         "Exit 1 if b, or any test in it, is slower by more than this")
      ->type_name("PERCENT");
  repeatable("--fail-on", "CAUSE", request.fail_on,
             "Exit 1 if b has this finding and a hasn't; with one side, if it has");
}

int RunAnalyzer(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  const auto refuse = [&](const std::string& message) {
    err << "fpprobe-analyze: " << Printable(message) << '\n';
    return kExitBadInput;
  };
  CLI::App app("Says where a CUDA program's time goes, and why one build is slower than another.",
               "fpprobe-analyze");
  Request request;
  app.footer(kExamples);
  app.set_version_flag("--version", "fpprobe-analyze " FPPROBE_VERSION);
  app.add_option("traces", request.sides, "One side, or two to compare: each a file or a folder")
      ->type_name("PATH");
  DeclareRequestOptions(app, request);
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::Success& success) {
    return app.exit(success, out, err);
  } catch (const CLI::ParseError& error) {
    return refuse(std::string(error.what()) + " (see --help)");
  }
  const absl::StatusOr<Result> result = Answer(request);
  const absl::StatusOr<int> status =
      result.ok() ? Deliver(*result, request, out, err) : result.status();
  return status.ok() ? *status : refuse(absl::StrCat(status.status().message()));
}

}  // namespace fpprobe::analyzer
