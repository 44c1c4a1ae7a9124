// Compares a process with its counterpart: kernel by kernel, and part by part.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/compare/habits.h"
#include "analyzer/compare/kernel_times.h"
#include "analyzer/compare/parts.h"
#include "analyzer/match/kernels.h"

namespace fpprobe::analyzer {

struct ProcessComparison {
  Sides<Process> processes;
  std::vector<KernelMatch> kernels;
  std::vector<std::optional<KernelTimes>> kernel_times;  // One for each of those.
  std::vector<Sides<LaunchTimes>> set_up;  // Likewise: the launches that those times leave out.
  std::optional<Parts> parts;              // Absent unless both were timed.
  // What brings a side's loop to the work that both did. 1 unless they ran for a fixed time.
  Sides<double> scale = {1, 1};
  std::vector<std::string> warnings;

  // The repeat whose time in that part is the median.
  ScaledRun TypicalRun(size_t side, Part part) const;
};

// With `kernels_only`, nothing but GPU work is judged.
ProcessComparison CompareProcesses(const Sides<Process>& processes, bool kernels_only);

// For a report on one side, which is both a and b here.
ProcessComparison MeasureProcess(const Process& process);

// The medians of a process's timed runs, of which there must be one.
JitTimes TypicalJit(const Process& process);

}  // namespace fpprobe::analyzer
