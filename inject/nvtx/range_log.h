// The host's NVTX ranges. NVTX may start before CUDA does, so they wait here for a trace.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Thread-safe, and safe across fork. It holds a bounded number of ranges, and counts the rest.
class RangeLog {
 public:
  // Never destroyed, since the host's static destructors may end ranges.
  static RangeLog& OfProcess();

  // Domains and registered strings go by such a number, which is never 0.
  uintptr_t Register(std::string text);

  // `text`, or if that is empty a registered string.
  struct Label {
    std::string text;
    uintptr_t registered = 0;
  };
  // A domain of 0 is the default one.
  void Push(uintptr_t domain, Label label);
  void Pop(uintptr_t domain);
  uint64_t Start(uintptr_t domain, Label label);
  void End(uint64_t id);

  // The names of the innermost ranges that this thread has pushed, outermost first.
  std::vector<std::string> Enclosing(size_t most);

  // Writes the ranges that have ended, or with `all` the open ones too.
  void Flush(TraceWriter& writer, bool all);
  // For a process that won't have a trace. Takes no lock.
  void Disable() { disabled_ = true; }
  bool disabled() const { return disabled_.load(std::memory_order_relaxed); }

 private:
  struct Range {
    std::string name;
    const std::string* domain = nullptr;
    uint32_t thread = 0;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
  };
  struct Stack {
    std::vector<Range> ranges;
    uint64_t unkept = 0;  // Pushed on top of a full stack.
  };

  RangeLog();
  // These need the lock.
  const std::string* Registered(uintptr_t number) const;
  Range Begin(uintptr_t domain, Label label);
  void Keep(Range range);

  std::atomic<bool> disabled_ = false;
  std::timed_mutex mutex_;
  std::map<std::string, uintptr_t> numbers_;
  std::vector<const std::string*> registered_;
  std::map<std::pair<uint32_t, uintptr_t>, Stack> stacks_;  // By thread and domain.
  std::map<uint64_t, Range> started_;
  std::unordered_set<size_t> name_hashes_;
  uint64_t last_id_ = 0;
  std::vector<Range> ended_;
  uint64_t dropped_ = 0;
};

}  // namespace fpprobe::inject
