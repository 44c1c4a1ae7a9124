// Runs that the launcher makes for a report: their output goes to a log, and a line shows progress.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "launcher/run/recorded_run.h"

namespace fpprobe::launcher {

struct LoggedRun {
  Child child;  // Its `output_path` is the log.
  std::filesystem::path folder;
  std::string stage;                  // "timing a"
  std::function<std::string()> item;  // As in Progress::Begin.
};

// If the launcher is asked to stop meanwhile, it says that the traces are in `home`, and ends.
RecordedRun RecordLogged(const LoggedRun& run, const std::filesystem::path& home);

// On standard error.
void ShowEndOfLog(const std::string& path);

}  // namespace fpprobe::launcher
