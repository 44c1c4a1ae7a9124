// Which launches `replay` mode should take. Only an earlier run can tell which kernels are hot and
// which launch is a late one, so the launcher writes this to a file for the library to read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace fpprobe::inject {

// Names the file.
inline constexpr const char* kReplayPlanVariable = "FPPROBE_REPLAY_PLAN";
// If a file has the plan's name and this suffix, the library keeps in it the name of the kernel
// that it replayed last, as one line.
inline constexpr const char* kReplayProgressSuffix = ".progress";
// The library ends a process with this status after a variant has ruined its context.
inline constexpr int kRuinedContextStatus = 70;

struct PlannedKernel {
  // Among the process's launches of that name outside graphs, counted from 1.
  std::set<uint64_t> launches;
  // To try beside those that the library thinks of.
  std::set<uint32_t> register_caps;
  std::set<uint32_t> carveouts_percent;
  // Values of the trace's EditKind. No variant has one of these.
  std::set<uint32_t> barred_edits;
  // Whether to try edits of single lines too.
  bool by_line = true;
  // Those to run with probes in their PTX, numbered as `launches`, which get the edits.
  std::set<uint64_t> probed_launches;

  friend bool operator==(const PlannedKernel&, const PlannedKernel&) = default;
};

// By mangled name.
using ReplayPlan = std::map<std::string, PlannedKernel, std::less<>>;

std::string EncodeReplayPlan(const ReplayPlan& plan);
// Throws std::exception if it is damaged.
ReplayPlan DecodeReplayPlan(std::string_view bytes);

}  // namespace fpprobe::inject
