#include "launcher/command_line.h"

#include <absl/strings/str_cat.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <stdexcept>

#include "analyzer/command_line.h"
#include "base/usage/parser.h"
#include "launcher/compare.h"
#include "launcher/doctor/doctor.h"
#include "launcher/doctor/known_kernel.h"
#include "launcher/record.h"
#include "launcher/run/say.h"
#include "launcher/try.h"

namespace fpprobe::launcher {
namespace {

Manual LauncherManual() {
  return {
      .name = "fpprobe",
      .summary = "Record CUDA programs and test suites, and say why one build is slower",
      .synopsis = "COMMAND [OPTION]...",
      .description = {"Programs need no change and no rebuild; -lineinfo adds source lines. "
                      "Each command has its own --help."},
      .examples = {{"fpprobe compare ./app-fast ./app-slow", "Record both, and explain"},
                   {"fpprobe try -- ./app", "Measure what fast math and other edits would gain"},
                   {"fpprobe record -o old -- ctest", "Record a suite, for fpprobe-analyze"},
                   {"fpprobe doctor", "Check this machine"}},
      .environment =
          {{"FPPROBE_LIBRARY",
            "The libfpprobe.so to use, in place of the one that was installed with fpprobe"},
           {"FPPROBE_TESTS", "0 records without the names of tests"},
           {"FPPROBE_MODE, ...", "The recorder's variables: see libfpprobe(7)"}},
      .see_also = "fpprobe-analyze(1), libfpprobe(7)"};
}

CLI::App* DeclareRecord(Parser& parser, RecordOptions& options) {
  CLI::App* record = &parser.AddCommand(
      {.name = "record",
       .summary = "Run a command, and record each of its processes",
       .synopsis = "-o DIR [--append] -- COMMAND...",
       .examples = {{"fpprobe record -o old -- ./app --size 1000", "Then: fpprobe-analyze old"},
                    {"fpprobe record -o old --append -- ./app --size 1000",
                     "A repeat, for a surer verdict"},
                    {"FPPROBE_MODE=timing fpprobe record -o new -- ctest --test-dir build",
                     "A test suite, without probes"}},
       .exit_statuses = {{"2", "Bad usage"},
                         {"126, 127", "The command can't be run, or isn't found"},
                         {"Otherwise", "The command's own"}}});
  record->add_option("-o,--output", options.folder, "The folder for the traces")
      ->type_name("DIR")
      ->required();
  record->add_flag("--append", options.append, "Add to the traces that the folder holds");
  return record;
}

CLI::App* DeclareCompare(Parser& parser, CompareOptions& options) {
  constexpr int kMostRuns = 10'000;
  CLI::App* compare = &parser.AddCommand(
      {.name = "compare",
       .summary = "Record two commands in turn, and say why the second differs",
       .synopsis = "[OPTION]... 'COMMAND A' 'COMMAND B'",
       .description =
           {"Each command is one quoted word, which the shell reads. They are timed until "
            "the verdict is settled, and then run once more to count instructions. A further run "
            "shows what their warps wait for. A last one tests each cause that an edit can undo."},
       .examples =
           {{"fpprobe compare 'old/app 1000' 'new/app 1000'", "Why the new build differs"},
            {"fpprobe compare -o report.html ./app-fast ./app-slow", "A page with charts"},
            {"fpprobe compare --fail-if-slower 5 'ctest --test-dir old' 'ctest --test-dir new'",
             "Fail a CI job if a test got 5% slower"}},
       .exit_statuses = analyzer::ReportExitStatuses("Bad usage, or a command failed"),
       .environment = analyzer::ReportEnvironment()});
  compare->add_option("COMMAND_A", options.commands[0])->required();
  compare->add_option("COMMAND_B", options.commands[1])->required();
  compare
      ->add_option(
          "--runs", options.most_runs,
          absl::StrCat("Time each command at most so often; the default is ", options.most_runs))
      ->type_name("N")
      ->check(CLI::Range(1, kMostRuns));
  compare->add_option("--traces", options.folder, "Keep the traces here, not in fpprobe-compare-N")
      ->type_name("DIR");
  compare->add_flag("--no-counts", options.no_counts,
                    "Leave out the slow run that counts instructions");
  compare->add_flag("--no-samples", options.no_samples,
                    "Leave out the run that shows what warps wait for");
  compare->add_flag("--no-experiments", options.no_experiments,
                    "Leave out the run that tests the causes by undoing them");
  compare->add_flag("--ignore-failure", options.ignore_failure, "Go on whatever the exit status");
  analyzer::DeclareRequestOptions(*compare, options.request);
  return compare;
}

CLI::App* DeclareTry(Parser& parser, TryOptions& options) {
  CLI::App* command = &parser.AddCommand(
      {.name = "try",
       .summary = "Measure what each edit of a program's hot kernels would gain, and its error",
       .synopsis = "[OPTION]... -- COMMAND...",
       .description =
           {"The command runs twice: once to find its hot kernels, and once to replay a "
            "few of their launches with approximate division, flushed subnormals, other "
            "register caps and so on. Nothing is rebuilt, and the program computes what it "
            "would have. The kernels need their PTX, which -lineinfo keeps."},
       .examples = {{"fpprobe try -- ./app --size 1000", "A ranked table of edits for each kernel"},
                    {"fpprobe try --kernel Gravity -o edits.json -- python train.py",
                     "Only the kernels whose names match, as JSON"}},
       .exit_statuses = {{"0", "The report was written, even if an experiment failed"},
                         {"2", "Bad usage, or the command failed or launched no kernel"}},
       .environment = analyzer::ReportEnvironment()});
  command->add_option("--traces", options.folder, "Keep the traces here, not in fpprobe-try-N")
      ->type_name("DIR");
  command->add_flag("--ignore-failure", options.ignore_failure, "Go on whatever the exit status");
  analyzer::DeclareReportOptions(*command, options.request);
  return command;
}

CLI::App* DeclareDoctor(Parser& parser) {
  return &parser.AddCommand(
      {.name = "doctor",
       .summary = "Say what works on this machine, and how to mend the rest",
       .description = {"It records a small kernel whose counts are known, and needs no nvcc."},
       .examples = {{"fpprobe doctor", "After installing, or when a trace has no kernels"},
                    {"FPPROBE_CUPTI=/opt/cuda/lib64/libcupti.so fpprobe doctor",
                     "Try another copy of CUPTI"}},
       .exit_statuses = {{"0", "Recording works, maybe with limits"},
                         {"1", "Something that it needs is broken"}}});
}

// The command's words must reach it as they are, and CLI11 would read some of them as lists.
std::vector<std::string> TakeCommandOf(const CLI::App& app, std::vector<std::string>& words) {
  if (words.empty() || words.front() != app.get_name()) return {};
  auto word = words.begin() + 1;
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = app.get_option_no_throw(*word);
    const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
    word += takes_value && word + 1 != words.end() ? 2 : 1;
  }
  std::vector<std::string> command(word + (word != words.end() && *word == "--"), words.end());
  words.erase(word, words.end());
  return command;
}

}  // namespace

int RunLauncher(const std::vector<std::string>& arguments) {
  Parser parser(LauncherManual());
  RecordOptions record_options;
  const CLI::App* record = DeclareRecord(parser, record_options);
  CompareOptions compare_options;
  const CLI::App* compare = DeclareCompare(parser, compare_options);
  TryOptions try_options;
  const CLI::App* try_edits = DeclareTry(parser, try_options);
  const CLI::App* doctor = DeclareDoctor(parser);
  const CLI::App* known_kernel = parser.options().add_subcommand(kKnownKernelCommand)->group("");

  std::string problem = "give record, compare, try or doctor (see --help)";
  try {
    std::vector<std::string> words = arguments;
    record_options.command = TakeCommandOf(*record, words);
    try_options.command = TakeCommandOf(*try_edits, words);
    const absl::StatusOr<bool> goes_on = parser.Parse(words, std::cout);
    if (!goes_on.ok()) throw std::runtime_error(absl::StrCat(goes_on.status().message()));
    if (!*goes_on) return 0;
    if (record->parsed()) return Record(record_options);
    if (compare->parsed()) return Compare(compare_options);
    if (try_edits->parsed()) return Try(try_options);
    if (doctor->parsed()) return Doctor();
    if (known_kernel->parsed()) return RunKnownKernel();
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  Say(problem);
  return analyzer::kExitBadInput;
}

}  // namespace fpprobe::launcher
