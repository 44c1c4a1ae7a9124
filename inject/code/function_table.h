// Gives launched functions their ids in the trace, and finds the id for an activity record, which
// has only a name and the correlation id of the call that launched it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "inject/code/module_registry.h"
#include "inject/host/correlation_ring.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Thread-safe.
class FunctionTable {
 public:
  FunctionTable(ModuleRegistry& modules, TraceWriter& writer)
      : modules_(modules), writer_(writer) {}

  // `module` is null if it is unknown. Loading the same cubin again gives the same ids.
  uint32_t Intern(std::string_view name, const std::shared_ptr<const Module>& module);

  // Takes no lock.
  void NoteLaunch(uint32_t correlation, uint32_t id) { recent_launches_.Note(correlation, id); }

  // `registers` tells namesakes apart in graphs, whose kernels no call announces.
  uint32_t Identify(uint32_t correlation, std::string_view name, uint32_t registers);

  // Puts the function in the trace unless it is there. Slow, so kept off the host's threads.
  void Write(uint32_t id);

 private:
  struct Entry {
    std::string name;
    std::optional<uint64_t> module_hash;
    std::optional<uint32_t> registers;
    std::shared_ptr<const Module> module;  // Until it is written.
    bool written = false;
  };

  std::vector<uint32_t> Namesakes(std::string_view name, uint32_t registers);

  ModuleRegistry& modules_;
  TraceWriter& writer_;
  CorrelationRing recent_launches_;

  std::mutex write_mutex_;  // Taken before `mutex_`.
  std::mutex mutex_;
  std::deque<Entry> entries_;  // At id - 1.
  std::map<std::string, std::vector<uint32_t>, std::less<>> ids_by_name_;
};

}  // namespace fpprobe::inject
