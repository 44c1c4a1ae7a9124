// One recorded process, reduced to what later stages need. Its size doesn't grow with the number
// of launches. All text is printable.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/exit.h"
#include "analyzer/model/loop.h"
#include "analyzer/model/site.h"
#include "analyzer/symbols/names.h"
#include "sass/analysis/occupancy.h"
#include "sass/analysis/stalls.h"
#include "sass/isa/float_types.h"
#include "sass/isa/hardware.h"
#include "sass/isa/kernel_code.h"

namespace fpprobe::analyzer {

inline constexpr double kWarpLanes = sass::kWarpLanes;

struct Interval {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  friend auto operator<=>(const Interval&, const Interval&) = default;
};

// A figure of 0 is unknown.
struct Gpu {
  std::string name;
  sass::MultiprocessorLimits limits;
  uint32_t sm_count = 0;
  uint32_t sm_clock_khz = 0;
  uint32_t fp32_to_fp64_ratio = 0;
  double memory_bytes_per_ns = 0;  // At its peak.
};

// A kernel as it was built.
struct Kernel {
  KernelName name;
  std::optional<uint32_t> registers;
  std::optional<uint32_t> local_bytes;
  uint32_t barriers = 0;
  std::optional<uint32_t> max_threads_per_block;
  std::string compiler_version;
  std::string compiler_options;
  bool has_debug_sections = false;
  bool launches_from_device = false;
  std::optional<sass::KernelCode> code;
  std::string code_missing_reason;
  size_t code_hash = 0;  // Of the instructions alone.
};

struct Shape {
  using Extent = std::array<uint32_t, 3>;
  Extent grid = {1, 1, 1};
  Extent block = {1, 1, 1};
  Extent cluster = {1, 1, 1};
  uint32_t shared_bytes = 0;  // Static and dynamic.
  std::optional<uint32_t> carveout_percent;

  double Blocks() const { return 1.0 * grid[0] * grid[1] * grid[2]; }
  uint32_t BlockThreads() const { return block[0] * block[1] * block[2]; }
  double Threads() const { return Blocks() * BlockThreads(); }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  friend auto operator<=>(const Shape&, const Shape&) = default;
};

// A set of launches. Those that were probed or not timed count as their neighbours do.
struct LaunchTimes {
  double launches = 0;
  double timed_launches = 0;
  double total_ns = 0;
  double estimated_ns = 0;  // The part of the total that stands in for launches without a time.
  double guessed_ns = 0;    // The part of that which rests on nothing but a twin's time.
  double twin_ns = 0;       // What the probed launches really took.
  double outlier_ns = 0;    // By how much the longest launch outlasted the next.
  double jitter_ns = 0;     // The standard error of the total, from launch-to-launch changes.
  // Those between the stretches that were traced. Their part of the total is an estimate too.
  double untraced_launches = 0;
  double untraced_ns = 0;
  double sampling_ns = 0;  // Its standard error.
  // Those before and after the program's loop, if it has one.
  double outside_launches = 0;
  double outside_ns = 0;
  std::optional<double> median_ns;

  double MeanNs() const { return launches > 0 ? total_ns / launches : 0; }
  // Leaves the median, which doesn't add up.
  void Add(const LaunchTimes& other);
};

// What one instruction did, summed over the probed launches.
struct InstructionCounts {
  double warps = 0;
  double active_threads = 0;
  double threads = 0;  // Those whose guard was true.
  double subnormal_inputs = 0;
  double subnormal_results = 0;
  double new_nonfinite_results = 0;
  // The earliest probed launch in which each happened; 0 for none, or for a launch in a graph.
  uint64_t first_subnormal_input = 0;
  uint64_t first_subnormal_result = 0;
  // The requests whose addresses were examined: see ProbeCounts in the schema.
  double measured_requests = 0;
  double measured_threads = 0;
  double measured_spread = 0;
  // With a sampling twin: the standard error of `warps`, and the part of them that is in launches
  // with no snapshot of the instruction. Those add nothing to the threads and values above.
  double warps_error = 0;
  double unseen_warps = 0;
};

// For launch numbers such as those above, of which 0 is none.
inline void KeepEarlier(uint64_t& first, uint64_t launch) {
  if (launch != 0 && (first == 0 || launch < first)) first = launch;
}

// The rest of what ProbeCounts says of the values of an instruction that met an unusual one.
struct ValueEvents {
  double nans = 0;
  double negative_infinities = 0;
  double flushed_results = 0;
  double underflows = 0;
  double saturations = 0;
  // As InstructionCounts has them.
  uint64_t first_nonfinite = 0;
  uint64_t first_flushed_result = 0;
  bool kept_only = true;
  // Only PTX probes count these two, which are of whole operations.
  double flushed_inputs = 0;
  double zero_divisors = 0;
  // They may belong to another instruction of its kind, in which they would be no fault.
  bool is_unplaced = false;
};

// Checked launches whose numbers are close together.
struct CheckedStretch {
  struct Subnormals {
    double inputs = 0;
    double results = 0;
  };
  uint64_t first_launch = 0;
  double launches = 0;
  std::map<size_t, Subnormals> by_instruction;  // Those that met any.
};

// What the counts of sampling twins rest on.
struct Sampling {
  struct Snapshots {
    double all = 0;
    double with_subnormals = 0;
  };

  // The standard error of all instructions issued, as a part of them.
  double RelativeError() const { return issues > 0 ? issues_error / issues : 0; }
  // The same for the subnormals, roughly: those of one snapshot come together or not at all.
  double SubnormalError() const { return 1 / std::sqrt(std::max(snapshots.with_subnormals, 1.0)); }

  double issues = 0;
  double issues_error = 0;
  double launch_ns = 0;   // What one of the launches took on average. 0 if that is unknown.
  double operations = 0;  // By thread: the floating-point operations whose values were seen.
  Snapshots snapshots;
  std::map<uint64_t, Snapshots> by_launch;  // Outside graphs.
};

using sass::Wait;

// An amount for each thing that can hold a warp up.
template <typename Amount>
struct ByWait : std::array<Amount, sass::kWaitCount> {
  Amount& Of(Wait wait) { return (*this)[static_cast<size_t>(wait)]; }
  const Amount& Of(Wait wait) const { return (*this)[static_cast<size_t>(wait)]; }
};

// When the timed warps of some launches began and ended. Each figure is summed over the launches.
struct WarpLives {
  struct Mean {
    double ns = 0;
    double variance = 0;  // Of that figure.
  };
  double launches = 0;
  double launch_ns = 0;
  double last_start_ns = 0;
  double warps = 0;  // Those that were timed.
  Mean warp;
  Mean block;  // Of the warps at those places in a block that last longest.
};

// What the timed warps of sampling twins measured: see WarpClocks in the schema.
struct Clocks {
  std::map<Shape, WarpLives> lives;         // By grid and block alone.
  std::map<size_t, ByWait<double>> cycles;  // By instruction.
  double issues = 0;                        // In the launches that have cycles.
};

struct Counts {
  double launches = 0;
  double checked_launches = 0;  // Those whose values were checked too.
  std::set<uint64_t> checked_launch_numbers;
  std::map<uint64_t, CheckedStretch> checked_stretches;  // In order, and a few to each doubling.
  std::optional<double> launched_threads = 0;            // Absent if a probe didn't give its shape.
  std::vector<InstructionCounts> instructions;
  std::map<size_t, ValueEvents> value_events;  // By instruction.
  // In every checked launch. Earlier recorders counted only subnormals and some non-finite values.
  std::bitset<sass::kCheckedTypeCount> checked_types;
  bool has_all_events = false;
  std::optional<Sampling> sampling;  // Absent if the counts are exact.
  Clocks clocks;
  // The values are those of PTX operations, each given to one instruction that came from it.
  bool has_ptx_values = false;
  // The other figures are estimates, scaled by the counts of those operations.
  bool is_scaled = false;
};

// Where PC sampling found a kernel's warps.
struct Samples {
  std::vector<double> issuing;              // For each instruction: in proportion to its issues.
  std::map<std::string, double> by_reason;  // Such as "selected" and "long_scoreboard".
  // For each reason, by the instruction that the warps were waiting to issue.
  std::map<std::string, std::map<size_t, double>> stalled;
  // How many launches they cover. Absent if some samples were lost, or if the run is a part of the
  // process that they are from. They then give only proportions.
  std::optional<double> launches;
};

struct KernelReplays;
struct PtxRun;

struct KernelRun {
  std::shared_ptr<const Kernel> kernel;
  Gpu gpu;
  LaunchTimes times;
  // Timed launches at evenly spaced ranks, from the shortest to the longest. All, if they are few.
  std::vector<float> ranked_ns;
  std::map<Shape, LaunchTimes> shapes;
  std::vector<SiteTotals> sites;           // Of the launches whose site is known.
  std::shared_ptr<const Counts> counts;    // Null if no launch was probed.
  std::shared_ptr<const Samples> samples;  // Null without PC sampling.
  std::shared_ptr<const PtxRun> ptx;       // Null without PTX probes.
  // Null unless its side has a replay run.
  std::shared_ptr<const KernelReplays> replays;
  uint64_t module_hash = 0;
  bool launched_in_graphs = false;
  bool launched_directly = false;
  std::set<std::string> not_probed;
  std::set<std::string> values_not_checked;
  double migrating_ns = 0;  // Of the launches during which managed memory migrated.

  double LaunchedThreads() const {
    double threads = 0;
    for (const auto& [shape, of_shape] : shapes) threads += shape.Threads() * of_shape.launches;
    return threads;
  }
};

// Every moment of a process belongs to the first of these that applies.
enum class Part : uint8_t {
  kGpuWork,
  kFilteredOut,
  kCopies,
  kTool,
  kCodeLoading,
  kDriverStartup,
  kHost,       // Before the first GPU activity.
  kWarmUp,     // Gaps before the first kernel, and before the first use of any kernel.
  kGpuIdle,    // All other gaps.
  kHostAfter,  // After the last GPU activity.
  // A comparison takes these out of the first and the third, where they lie outside the loop.
  kSetUpWork,
  kSetUpCopies,
};
inline constexpr size_t kPartCount = static_cast<size_t>(Part::kSetUpCopies) + 1;

// Whether the part grows with the trips that a program makes round its main loop.
inline bool IsInLoop(Part part) { return part <= Part::kCopies || part == Part::kGpuIdle; }

// Whether GPU work that a trace lacks would be counted in the part.
inline bool IsGapAfterWork(Part part) { return part >= Part::kWarmUp && part <= Part::kHostAfter; }

struct JitTimes {
  double compilations = 0;
  double compile_ns = 0;
  double cache_loads = 0;
  double cache_load_ns = 0;
};
inline constexpr std::array kJitFields = {&JitTimes::compilations, &JitTimes::compile_ns,
                                          &JitTimes::cache_loads, &JitTimes::cache_load_ns};

struct Activity;
struct Recording;

// A process, or the part of one that belongs to a test or to an NVTX range.
struct Run {
  std::string path;
  std::string label;
  std::vector<std::string> command;  // Less its secrets. For matching: reports show the next.
  std::string short_command;         // As much as tells it from the others of its side.
  std::string build_id;
  std::optional<uint32_t> rank;
  std::optional<uint64_t> run_id;
  std::map<std::string, std::string> environment;
  bool timed = true;  // False in count and replay modes.
  bool replaying = false;
  bool complete = false;
  bool has_unreported_work = false;  // The GPU may have run kernels that CUPTI doesn't report.
  bool outlasted_estimates = false;  // Untraced launches seem to have taken longer than estimated.
  bool cpu_time_only = false;        // A perf stat printout that states no elapsed time.
  std::optional<Exit> exit;          // The process's own.
  std::optional<Exit> command_exit;  // Of the command that the launcher ran.
  std::string host;
  std::optional<Interval> lifetime;
  std::set<std::string> gpu_uuids;  // Of those that it launched on, in hexadecimal.
  std::vector<Interval> gpu_busy;   // In order, and with the smallest gaps closed if they are many.
  std::shared_ptr<const Activity> activity;  // What happened outside kernels. Never null.
  // Every event of a whole process, if KernelFilter::keeps_timeline asked for them.
  std::shared_ptr<const Recording> recording;

  std::string test;
  std::vector<std::string> test_command;  // If the test is named by a command, all of that.
  // If the process marked tests, one run for each name, with "" for the time outside tests. They
  // have no command, so that they match whichever process ran them.
  std::vector<Run> tests;

  std::array<double, kPartCount> part_ns = {};
  std::optional<Loop> loop;
  JitTimes jit;
  std::vector<KernelRun> kernels;  // In order of first launch.

  // One entry of `tests` is for the time outside them.
  bool RanSeveralTests() const { return tests.size() > 2; }
  double PartNs(Part part) const { return part_ns[static_cast<size_t>(part)]; }
};

}  // namespace fpprobe::analyzer
