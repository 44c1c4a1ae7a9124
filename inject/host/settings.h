// What the FPPROBE_ variables ask for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fpprobe::inject {

enum class Mode : uint8_t { kAuto, kTiming, kCount };

struct Settings {
  std::string output;
  Mode mode = Mode::kAuto;
  std::string label;
  bool quiet = false;
  std::string cupti_path;
  // A POSIX extended regular expression for the kernels to probe. Empty for all.
  std::string kernels;
  // The share of the run that probes may take in auto mode.
  double probe_budget_percent = 5;
  // Count through CUPTI even on a GPU for which there are twins.
  bool force_sass_metrics = false;

  // A line for each value that made no sense, and was replaced by its default.
  std::vector<std::string> complaints;
};

Settings ReadSettings();

// Empty if unset.
std::string GetVariable(const char* name);

}  // namespace fpprobe::inject
