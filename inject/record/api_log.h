// Gathers the program's CUDA API calls into columns.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "inject/cuda/cupti_api.h"
#include "inject/host/correlation_ring.h"
#include "inject/record/launch_calls.h"
#include "inject/record/launch_log.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Whether the API function is one that traces leave out.
bool IsTrivialCall(std::string_view name);

// Not thread-safe, but for its handlers.
class ApiLog {
 public:
  ApiLog(const CuptiApi& cupti, LaunchCalls& launch_calls, LaunchLog& launches, TraceWriter& writer)
      : cupti_(cupti), launch_calls_(launch_calls), launches_(launches), writer_(writer) {}

  // Before all other handlers of calls.
  void WatchEntries(CallRouter& router);
  // Throws std::runtime_error.
  void AskForRecords(bool on) const;

  void Add(const CUpti_ActivityAPI& record);
  // Also takes the launch calls so far, and gives the untraced ones to the log of launches.
  void Flush();

 private:
  struct Batch {
    Column name_ids, starts, durations, threads, correlations;
  };

  struct Function {
    uint32_t name_id = 0;  // 0 for a call to leave out.
    bool launches = false;
  };

  const Function& FunctionOf(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  bool IsOwnCall(const CUpti_ActivityAPI& record);
  void Append(uint32_t name_id, uint64_t start_ns, uint64_t end_ns, uint32_t thread,
              uint32_t correlation);

  const CuptiApi& cupti_;
  LaunchCalls& launch_calls_;
  LaunchLog& launches_;
  TraceWriter& writer_;
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, Function> functions_;
  Batch batch_;
  // The callback ids of the program's driver calls. The calls that fpprobe makes from their
  // callbacks get the same correlation id.
  CorrelationRing recent_calls_;
};

}  // namespace fpprobe::inject
