// What a twin's counters mean. The twin keeps several copies of them, so that multiprocessors
// don't queue for the same addresses, and never resets them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/probes/value_events.h"

namespace fpprobe::sass {

// The variable of the twin's module that holds them.
inline constexpr const char* kCountersSymbol = "fpprobe_counters";

// What launches executed, as ProbeCounts in the trace schema has it.
struct ExecutedCounts {
  struct Run {
    uint32_t address;
    uint32_t instructions;
    uint64_t warps;
    uint64_t threads;
  };
  struct Guard {
    uint32_t address;
    uint64_t threads;
  };
  struct Values {
    uint32_t address;
    ByEvent<uint64_t> events;
    bool kept_only;
  };
  struct Access {
    uint32_t address;
    uint64_t requests;
    uint64_t threads;
    uint64_t spread;
  };

  std::vector<Run> runs;
  std::vector<Guard> guards;
  bool values_checked = false;
  std::vector<Values> values;
  std::vector<Access> accesses;
};

struct CounterMap {
  struct Run {
    uint32_t address;
    uint32_t instructions;
    // Counts warps. The next one counts the lanes that were missing from them, which is mostly
    // none, and then costs no atomic.
    uint32_t counter;
  };
  struct Guard {
    uint32_t address;
    uint32_t run;                      // Index into `runs`.
    std::optional<uint32_t> counter;   // Of threads. Absent for a predicate that is always false.
    bool inverted;                     // The counter is of those for which the guard was false.
    bool falls_into_next_run = false;  // Those threads, and no others. It then has no counter.
  };
  struct Values {
    struct Counter {
      ValueEvent event;
      uint32_t index;
    };
    uint32_t address;
    std::vector<Counter> counters;  // An event has one for each of the instruction's operations.
    bool kept_only;
  };
  struct Access {
    // From `counter`.
    enum Counter : uint8_t { kRequests, kThreads, kSpread, kCounters };
    uint32_t address;
    uint32_t counter;
  };

  uint32_t Allocate(uint32_t count) { return (counters += count) - count; }
  // Once every counter is allocated: chooses `copies` and `stride`.
  void LayOut();
  size_t Bytes() const { return size_t{copies} * stride * sizeof(uint64_t); }

  // Adds up the copies in the twin's memory.
  std::vector<uint64_t> Totals(std::span<const uint64_t> memory) const;
  // Leaves out what is zero and may be.
  ExecutedCounts Interpret(std::span<const uint64_t> totals) const;

  std::vector<Run> runs;
  std::vector<Guard> guards;
  bool values_checked = false;
  std::vector<Values> values;
  std::vector<Access> accesses;

  uint32_t counters = 0;
  uint32_t copies = 0;  // A power of two.
  uint32_t stride = 0;  // In counters.
};

}  // namespace fpprobe::sass
