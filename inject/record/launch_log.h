// Gathers launches into columns, with all that they have in common written once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "inject/callers/origin_watch.h"
#include "inject/code/function_table.h"
#include "inject/record/launch_feedback.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// As LaunchConfig in the schema.
struct LaunchConfig {
  uint32_t function_id = 0;
  uint32_t device_id = 0;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> cluster{};  // Zeros without clusters.
  std::optional<uint32_t> static_shared_bytes;
  uint32_t dynamic_shared_bytes = 0;
  std::optional<uint32_t> carveout_percent;
  std::optional<uint32_t> launched_registers;
  std::optional<uint32_t> sm_count;
  bool in_graph = false;
  bool cooperative = false;
  bool probed = false;
  bool sampling_twin = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  friend auto operator<=>(const LaunchConfig&, const LaunchConfig&) = default;
};

// When and where a piece of GPU work ran. Either time is 0 if it is unknown.
struct Execution {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint32_t stream = 0;
  uint32_t correlation = 0;
  uint64_t graph_node = 0;

  bool Timed() const { return start_ns != 0 && end_ns >= start_ns; }
  // As the schema has it: 0 only if unknown.
  uint64_t DurationNs() const { return Timed() ? std::max<uint64_t>(end_ns - start_ns, 1) : 0; }
};

// Thread-safe.
class LaunchLog {
 public:
  LaunchLog(FunctionTable& functions, OriginWatch& origins, TraceWriter& writer)
      : functions_(functions), origins_(origins), writer_(writer) {}

  // Returns the configuration's id.
  uint32_t Add(const LaunchConfig& config, const Execution& execution);
  void AddUntraced(uint32_t config_id, uint64_t call_end_ns, uint32_t stream, uint32_t correlation);
  // Hands the launches so far to the writer.
  void Flush();

  struct Totals {
    uint64_t launches = 0;
    uint64_t in_graphs = 0;
    uint64_t probed = 0;
    uint64_t untraced = 0;
  };
  Totals totals();
  // The functions that were first seen unprobed in a graph since the last call.
  std::set<uint32_t> TakeUnprobedInGraphs();

  LaunchFeedback& feedback() { return feedback_; }

 private:
  struct Batch {
    Column config_ids, starts, durations, streams, correlations, origins;
  };
  struct UntracedBatch {
    Column config_ids, call_ends, streams, correlations, origins;
  };

  uint32_t Intern(const LaunchConfig& config);

  FunctionTable& functions_;
  OriginWatch& origins_;
  TraceWriter& writer_;
  std::mutex mutex_;
  std::map<LaunchConfig, uint32_t> config_ids_;
  uint32_t last_config_id_ = 0;
  Batch batch_;
  UntracedBatch untraced_;
  Totals totals_;
  std::set<uint32_t> unprobed_in_graphs_;

  LaunchFeedback feedback_;
};

}  // namespace fpprobe::inject
