// The twins of one context: which are loaded, which were refused, and their counts.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "inject/code/kernel_directory.h"
#include "inject/host/name_filter.h"
#include "inject/probe/loaded_twin.h"
#include "inject/probe/readback.h"

namespace fpprobe::inject {

// Not thread-safe. Functions marked "idle" need the context current and an IdleWatch::Hold.
class ContextTwins {
 public:
  ContextTwins(Services& services, CountLog& log, const NameFilter& filter)
      : services_(services), log_(log), filter_(filter) {}

  // With neither a twin nor a refusal, it has yet to be loaded.
  struct Lookup {
    std::shared_ptr<LoadedTwin> twin;
    std::string refusal;
  };
  Lookup Find(const Kernel& kernel, uint32_t threads_per_block) const;

  // Idle.
  void Load(const Kernel& kernel, uint32_t threads_per_block);
  // Idle. All kernels of a small module get their twins, once: by the time that they
  // are first launched, the GPU may be busy for the rest of the run.
  void LoadAll(CUmodule handle, const std::shared_ptr<const Module>& module, size_t most_kernels);

  // There is one once an exact twin is loaded.
  Readback& readback() { return readback_.value(); }
  void Harvest();
  // Whether Tidy has anything to do.
  bool NeedsTidying() const;
  // Idle. Reads the counters that have unread launches, and unloads retired twins.
  void Tidy(uint32_t correlation);
  uint64_t UnreadLaunches() const;

  // The twins point at variables that are about to go. Makes no driver call.
  void Retire(CUmodule module);

 private:
  struct Entry {
    std::vector<std::shared_ptr<LoadedTwin>> twins;
    // Why there is none for blocks that leave at most `refused_registers`.
    std::string refusal;
    uint32_t refused_registers = 0;
  };

  void LoadEntry(CUmodule handle, const std::shared_ptr<const Module>& module,
                 const std::string& name, uint32_t most_registers);

  Services& services_;
  CountLog& log_;
  const NameFilter& filter_;
  std::optional<Readback> readback_;
  std::map<std::pair<CUmodule, std::string>, Entry> entries_;
  std::set<CUmodule> modules_with_neighbours_;
  std::vector<std::shared_ptr<LoadedTwin>> twins_;
  std::set<std::shared_ptr<LoadedTwin>> retired_;
};

}  // namespace fpprobe::inject
