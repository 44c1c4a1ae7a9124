// Takes a call stack quickly on one of the host's threads, and names its frames later on another.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {

// The addresses of the calls in progress, innermost first.
using CallStack = std::vector<uintptr_t>;

// It ends before the first frame in `last_object`, unless that is null.
CallStack TakeCallStack(size_t most_frames, const LoadedObject* last_object);

// What is unknown is empty.
struct StackFrame {
  std::string module;
  std::string build_id;
  uint64_t offset = 0;
  std::string symbol;
  // In one of NVIDIA's libraries, or in this one. Such a frame has no symbol.
  bool beneath_api = false;
};

// Not thread-safe.
class FrameNames {
 public:
  // Reads each object's symbols once for all the addresses in it that are new.
  void Learn(std::span<const uintptr_t> addresses);
  // The address must have been learnt.
  const StackFrame& At(uintptr_t address) const { return frames_.at(address); }

 private:
  std::map<uintptr_t, StackFrame> frames_;
};

}  // namespace fpprobe::inject
