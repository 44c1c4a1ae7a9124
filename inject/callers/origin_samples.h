// Holds the sites that were read for origins until they can be written. One in a backward pass
// waits for a sample of its forward launches.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inject/callers/site_table.h"

namespace fpprobe::inject {

struct OriginSample {
  uint32_t origin = 0;
  std::string_view function;
  Site site;
};

class OriginSamples {
 public:
  explicit OriginSamples(TraceWriter& writer) : writer_(writer) {}

  // For any thread.
  void Add(OriginSample sample);
  // For one thread at a time. With `all`, nothing is kept waiting.
  void Flush(SiteTable& sites, bool all);

 private:
  struct Forward {
    PythonStack stack;
    std::vector<std::string> operators;
  };

  // Nothing while it may yet become known.
  std::optional<PythonStack> ForwardStackOf(const Site& site) const;

  TraceWriter& writer_;
  std::mutex mutex_;
  std::vector<OriginSample> added_;

  std::vector<OriginSample> waiting_;
  std::map<uint32_t, Forward> forward_;  // The latest of each origin.
};

}  // namespace fpprobe::inject
