// The experiments on one kernel, as a table with its remarks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/replay.h"
#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

// A compiler's flag reaches the kernels beside the one that it is meant for.
struct HarmfulFlags {
  KernelEdits edits;
  std::string harm;  // "in Scale, 12 outputs become ZERO"
};
std::vector<HarmfulFlags> HarmfulFlagsFor(const KernelProfile& profile);

// The edit that gains most. One that harms outputs is that only if no other gains.
struct BestEdit {
  std::string name;
  std::string effect;  // "saves 37% of a step"
  bool harms_outputs = false;
  double worth = 0;  // Only for ranking the kernels of one build.
};

struct ExperimentTable {
  std::string kernel;
  std::string setting;  // "1.34 ms a launch; replayed launches 2, 11"
  // A heading, the best edit and the others that gain, or nothing.
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> alarms;  // New NaNs and zeros, and large errors.
  std::vector<std::string> failures;
  std::vector<std::string> doubts;
  std::vector<std::string> no_gain;               // The other edits.
  std::vector<std::vector<std::string>> recipes;  // For each row under the heading.
  std::optional<BestEdit> best;
  bool has_times = false;
  bool offers_fast_math = false;
};

// `share` is the kernel's part of a step, or else of all kernels' time. Absent without a timed run.
// `flags` are those of all kernels in the build.
ExperimentTable TabulateExperiments(const KernelProfile& profile, std::optional<double> share,
                                    bool by_step, const std::vector<HarmfulFlags>& flags);

// For formats that have one list under each table.
std::vector<std::string> NotesOf(const ExperimentTable& table);

}  // namespace fpprobe::analyzer
