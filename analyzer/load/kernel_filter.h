// What the user wants of a trace.
#pragma once

#include <functional>
#include <string>

#include "analyzer/symbols/names.h"

namespace fpprobe::analyzer {

struct KernelFilter {
  std::function<bool(const KernelName&)> keeps = [](const KernelName&) { return true; };
  // The user asked about some kernels, so nothing else is to be judged.
  bool kernels_only = false;
  // If not empty, only the NVTX ranges of this name count, with the work launched in them.
  std::string range;
  bool keeps_timeline = false;  // See Run::recording.
};

}  // namespace fpprobe::analyzer
