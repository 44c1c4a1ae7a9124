// fpprobe compare.
#pragma once

#include <array>
#include <string>

#include "analyzer/request.h"

namespace fpprobe::launcher {

struct CompareOptions {
  std::array<std::string, 2> commands;  // For the shell.
  int most_runs = 10;
  std::string folder;
  bool no_counts = false;
  bool no_samples = false;
  bool no_experiments = false;
  bool ignore_failure = false;
  analyzer::Request request;  // Without sides.
};

// Returns what the analyzer would. Throws std::runtime_error, also if a command fails.
int Compare(const CompareOptions& options);

}  // namespace fpprobe::launcher
