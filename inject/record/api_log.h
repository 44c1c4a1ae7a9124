// Gathers the program's CUDA API calls into columns.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "inject/cuda/cupti_api.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Whether the API function is one that traces leave out.
bool IsTrivialCall(std::string_view name);

// Not thread-safe.
class ApiLog {
 public:
  ApiLog(const CuptiApi& cupti, TraceWriter& writer) : cupti_(cupti), writer_(writer) {}

  // Asks CUPTI for the records. Throws std::runtime_error.
  void Start() const;

  void Add(const CUpti_ActivityAPI& record);
  void Flush();

 private:
  struct Batch {
    Column name_ids, starts, durations, threads, correlations;
  };

  // 0 for a call to leave out.
  uint32_t NameId(CUpti_CallbackDomain domain, CUpti_CallbackId id);

  const CuptiApi& cupti_;
  TraceWriter& writer_;
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, uint32_t> name_ids_;
  Batch batch_;
};

}  // namespace fpprobe::inject
