// Gathers the program's CUDA API calls into columns.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "inject/cuda/cupti_api.h"
#include "inject/record/launch_calls.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Whether the API function is one that traces leave out.
bool IsTrivialCall(std::string_view name);

// Not thread-safe.
class ApiLog {
 public:
  ApiLog(const CuptiApi& cupti, LaunchCalls& launch_calls, TraceWriter& writer)
      : cupti_(cupti), launch_calls_(launch_calls), writer_(writer) {}

  // Asks CUPTI for the records. Throws std::runtime_error.
  void Start() const;

  void Add(const CUpti_ActivityAPI& record);
  // Also takes the launch calls so far.
  void Flush();

 private:
  struct Batch {
    Column name_ids, starts, durations, threads, correlations;
  };

  struct Function {
    uint32_t name_id = 0;  // 0 for a call to leave out.
    bool launches = false;
  };

  const Function& FunctionOf(const CUpti_ActivityAPI& record);
  void Append(uint32_t name_id, const CUpti_ActivityAPI& record);

  const CuptiApi& cupti_;
  LaunchCalls& launch_calls_;
  TraceWriter& writer_;
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, Function> functions_;
  Batch batch_;
};

}  // namespace fpprobe::inject
