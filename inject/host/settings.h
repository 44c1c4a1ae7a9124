// What the FPPROBE_ variables ask for.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "inject/host/process.h"

namespace fpprobe::inject {

enum class Mode : uint8_t { kAuto, kTiming, kCount, kReplay };
// Any but the first is used even on a GPU for which there are twins.
enum class Counter : uint8_t { kAuto, kSassMetrics, kPtx };

struct Settings {
  std::string output;
  Mode mode = Mode::kAuto;
  std::string label;
  bool quiet = false;
  std::string cupti_path;
  // A POSIX extended regular expression for the kernels to probe. Empty for all.
  std::string kernels;
  // The share of the run that making twins may take in auto mode.
  double probe_budget_percent = 5;
  // For testing twins: auto mode samples every launch that it can, often, whatever that costs.
  bool stress_twins = false;
  Counter counter = Counter::kAuto;
  bool pc_sampling = false;
  // Even in a launch-bound program.
  bool traces_all = false;
  bool records_callers = true;
  // A POSIX extended regular expression for the command lines to leave alone. Empty for none.
  std::string skip;
  // The first and last of each run of ranks to record. Empty for all.
  std::vector<std::pair<uint32_t, uint32_t>> ranks;

  // The file that lists the launches to replay. Empty to leave that to the library.
  std::string replay_plan;

  // A line for each value that made no sense, and was replaced by its default.
  std::vector<std::string> complaints;

  // Whether the trace's times are the program's own.
  bool TimesProgram() const { return mode == Mode::kAuto || mode == Mode::kTiming; }
  // Whether it replays launches, and records none.
  bool Replays() const {
    return mode == Mode::kReplay || (mode == Mode::kCount && counter == Counter::kPtx);
  }

  // Whether `skip` and `ranks` let the process through. One that has no rank passes `ranks`.
  bool Records(const ProcessInfo& process) const;
};

Settings ReadSettings();

// Empty if unset.
std::string GetVariable(const char* name);

}  // namespace fpprobe::inject
