#include "launcher/run/logged_run.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>

#include "base/printable.h"
#include "base/progress.h"
#include "inject/host/quiet_io.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

RecordedRun RecordWithProgress(const LoggedRun& run) {
  constexpr std::chrono::milliseconds kDelay(50);
  std::optional<Progress> progress;
  {
    // Its thread must take none of the signals that are to be passed on to the command.
    const inject::SignalBlock block;
    progress.emplace(STDERR_FILENO, kDelay);
  }
  progress->Begin(run.stage.c_str(), 0, run.item);
  return RecordOnce(run.child, run.folder);
}

}  // namespace

RecordedRun RecordLogged(const LoggedRun& run, const std::filesystem::path& home) {
  RecordedRun recorded = RecordWithProgress(run);
  if (recorded.ending.stop_request == 0) return recorded;
  Say("stopped; the traces so far are in " + home.string());
  DieOfSignal(recorded.ending.stop_request);
}

void ShowEndOfLog(const std::string& path) {
  constexpr std::streamoff kMostBytes = 2000;
  std::ifstream log(path, std::ios::ate);
  const std::streamoff size = log.tellg();
  log.seekg(std::max<std::streamoff>(0, size - kMostBytes));
  for (std::string line; std::getline(log, line);) {
    std::cerr << Printable(absl::StrReplaceAll(line, {{"\t", " "}})) << '\n';
  }
}

}  // namespace fpprobe::launcher
