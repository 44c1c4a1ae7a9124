// Loads one side of a comparison: a file, a pipe, or the traces in a folder.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "analyzer/load/recording.h"
#include "analyzer/load/run.h"

namespace fpprobe::analyzer {

struct Side {
  std::string path;
  std::vector<Run> runs;  // Never empty.
  std::vector<std::string> warnings;
};

// An error's message is one line that names the file and the cause.
absl::StatusOr<Side> LoadSide(const std::string& path, const KernelFilter& filter);

}  // namespace fpprobe::analyzer
