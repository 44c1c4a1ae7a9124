// Loads one file, which may hold several processes. Files are loaded side by side, so nothing here
// depends on the others.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/load/kernel_filter.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

class KernelPool;

struct LoadedProcess {
  Run run;
  std::vector<std::string> warnings;
  bool found_range = false;
  // For saying why it wasn't.
  std::set<std::string> range_names;
  bool nvtx_from_start = false;
};

// All messages begin with the file's path.
struct LoadedFile {
  absl::Status status;
  std::vector<LoadedProcess> processes;
  std::vector<Run> printouts;  // Of `perf stat`.
  std::vector<std::string> warnings;
  std::string near_miss;  // What a file in a folder is, if it looks meant for a trace.
};

struct FileToLoad {
  std::string path;
  bool in_folder = false;  // Then it needn't be a trace.
  // Is told of each stretch of bytes that is read, the first time or again. It may throw.
  std::function<void(size_t bytes)> watch;
};

LoadedFile LoadFile(const FileToLoad& file, const KernelFilter& filter, KernelPool& pool);

}  // namespace fpprobe::analyzer
