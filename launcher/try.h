// fpprobe try.
#pragma once

#include <string>
#include <vector>

#include "analyzer/request.h"

namespace fpprobe::launcher {

struct TryOptions {
  std::vector<std::string> command;
  std::string folder;
  bool ignore_failure = false;
  analyzer::Request request;  // Without sides.
};

// Returns what the analyzer would. Throws std::runtime_error, also if the command fails.
int Try(const TryOptions& options);

}  // namespace fpprobe::launcher
