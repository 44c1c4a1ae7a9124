// Gathers each kernel's repeats, and finds its counterpart on the other side.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/load/run.h"
#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

struct KernelRecord {
  // The repeat with the median time, and the fullest counts of any run.
  KernelRun run;
  // The mean time of a launch in each repeat that timed one.
  std::vector<double> launch_ns;
  size_t position = 0;  // Among the process's kernels, by first launch.
};

struct KernelMatch {
  Sides<std::optional<KernelRecord>> sides;  // At least one.
  // The names have nothing in common: the two only have the same place in the run, and as many
  // launches of as many threads.
  bool by_position = false;
};

std::vector<KernelRecord> GatherKernels(const Process& process);

std::vector<KernelMatch> MatchKernels(const Sides<std::vector<KernelRecord>>& kernels);

}  // namespace fpprobe::analyzer
