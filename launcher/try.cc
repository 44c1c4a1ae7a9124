#include "launcher/try.h"

#include <absl/strings/str_cat.h>

#include <filesystem>
#include <optional>
#include <stdexcept>

#include "analyzer/report/experiment_digest.h"
#include "launcher/probe_planner.h"
#include "launcher/replay_planner.h"
#include "launcher/replay_run.h"
#include "launcher/reporting.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

Paths TimeCommand(LoggedRun run, bool ignore_failure) {
  const std::string log = run.folder / "timing.log";
  run.child.variables.insert({{"FPPROBE_MODE", "timing"}, {"FPPROBE_SAMPLING", ""}});
  run.child.output_path = log;
  run.stage = "timing the command";
  const RecordedRun timed = RecordLogged(run, run.folder);
  const Ending& ending = timed.ending;
  if (ending.start_error != 0)
    throw std::runtime_error(run.child.command.front() + " " + ending.Describe());
  if (!ending.Succeeded() && !ignore_failure) {
    ShowEndOfLog(log);
    throw std::runtime_error(absl::StrCat("the command ", ending.Describe(), "; see ", log,
                                          ", or go on with --ignore-failure"));
  }
  if (!timed.saw_kernel) {
    throw std::runtime_error(
        "no kernel was seen, so there is nothing to try. If there should be one, run fpprobe "
        "doctor");
  }
  return timed.traces;
}

inject::ReplayPlan PlanForHotKernels(const analyzer::Request& request, const Paths& traces) {
  const analyzer::Result result = Analyze(request);
  std::vector<WantedKernel> wanted;
  for (const analyzer::TestResult& test : result.suite.tests) {
    for (const size_t index : analyzer::KernelsToTry(test.analysis)) {
      wanted.push_back({&test.analysis.kernels[index].any().run});
    }
  }
  if (wanted.empty()) throw std::runtime_error("no kernel that the command launched was selected");
  inject::ReplayPlan plan = PlanReplays(wanted, traces, /*by_line=*/true);
  PlanProbes(result, 0, plan);
  return plan;
}

}  // namespace

int Try(const TryOptions& options) {
  if (options.command.empty())
    throw std::runtime_error("give a command, as in: fpprobe try -- ./app");
  CheckBeforeRuns(options.request, 1);
  const std::filesystem::path folder = HomeOfTraces(options.folder, "try");
  PrepareSide(folder);
  CheckReportPath(options.request.output);
  analyzer::Request request = options.request;
  request.sides = {folder};
  request.experiments_only = true;

  // A kernel is tried once, whichever tests launch it.
  const LoggedRun run{{.command = options.command, .variables = {{"FPPROBE_TESTS", "0"}}}, folder};
  const Paths traces = TimeCommand(run, options.ignore_failure);
  const std::optional<std::string> failure =
      RecordReplays(PlanForHotKernels(request, traces), run, folder, "replay");
  const int status = Report(Analyze(request), request);
  Say("the traces and logs are in " + folder.string());
  if (failure && !options.ignore_failure) {
    throw std::runtime_error("while replayed, the command " + *failure);
  }
  return status;
}

}  // namespace fpprobe::launcher
