#include "launcher/record.h"

#include <absl/strings/str_cat.h>
#include <sys/wait.h>

#include <filesystem>
#include <stdexcept>

#include "base/figures.h"
#include "inject/host/settings.h"
#include "launcher/run/recorded_run.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

void SayWhatWasRecorded(const RecordOptions& options, const RecordedRun& run) {
  if (run.ending.start_error != 0) {
    return Say(options.command.front() + " " + run.ending.Describe());
  }
  if (run.traces.empty()) return Say("no kernel was seen, and no trace was written");
  const std::string traces = absl::StrCat(FormatCountOf(std::ssize(run.traces), "trace", "traces"),
                                          " in ", options.folder);
  if (!run.used_cuda) {
    Say("no kernel was seen, as no recorded process started CUDA; " + traces +
        " has the host's counters");
  } else if (!run.saw_kernel) {
    Say("no kernel was seen, although CUDA was started; wrote " + traces +
        ". If there should be one, run fpprobe doctor");
  } else if (!inject::ReadSettings().quiet) {
    const bool counted = inject::ReadSettings().mode == inject::Mode::kCount;
    Say("wrote " + traces + (counted ? ". The program's own timers include any probes" : ""));
  }
}

}  // namespace

int Record(const RecordOptions& options) {
  if (options.command.empty()) {
    throw std::runtime_error("give a command, as in: fpprobe record -o DIR -- ./app");
  }
  if (options.folder.empty()) throw std::runtime_error("-o needs the name of a folder");
  if (!options.append && !TracesIn(options.folder).empty()) {
    throw std::runtime_error(options.folder +
                             " holds traces already: give another folder, or --append to add a "
                             "repeat of the same build");
  }
  PrepareFolder(options.folder);
  const std::filesystem::path other = inject::GetVariable("CUDA_INJECTION64_PATH");
  if (!other.empty() && other.filename() != "libfpprobe.so") {
    Say("the driver takes one tool, so " + other.string() + " is left out");
  }
  const RecordedRun run = RecordOnce({.command = options.command, .is_last = true}, options.folder);
  SayWhatWasRecorded(options, run);
  if (WIFSIGNALED(run.ending.wait_status)) DieOfSignal(WTERMSIG(run.ending.wait_status));
  return WEXITSTATUS(run.ending.wait_status);
}

}  // namespace fpprobe::launcher
