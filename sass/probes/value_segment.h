// Consecutive instructions whose checks fit in the bits of one register, and which of those bits
// make up each event.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sass/analysis/kept_results.h"
#include "sass/probes/event_code.h"
#include "sass/probes/value_checks.h"

namespace fpprobe::sass {

struct ValueSegment {
  static constexpr uint32_t kBits = 32;

  // Where an earlier segment of the block left a value's class.
  struct KnownClass {
    ops::Register classes;
    uint32_t bits_above;
  };
  struct Check {
    ValueCheck what;
    ops::Predicate guard;
    uint8_t scoreboards = 0;  // To wait for before a keeper is read.
    bool current = true;      // What it looks at has not been written since.
    std::optional<KnownClass> known;
  };
  // Numbers are indices into `checks`.
  struct Operation {
    std::vector<uint32_t> inputs;
    std::optional<uint32_t> result;
    std::optional<uint32_t> unflushed;
    std::optional<uint32_t> underflow;
    std::optional<uint32_t> saturation;
  };
  struct Site {
    uint32_t address = 0;
    std::vector<Operation> operations;
    std::optional<uint32_t> factors;
    std::vector<uint32_t> discards;
    KeepConditions unread;        // Those whose predicates have not been set yet.
    bool may_be_dropped = false;  // In ways that no condition tells.
  };

  // The first check's are the highest.
  uint32_t BitsFrom(size_t check) const;
  // Those that mean nothing by themselves.
  uint32_t DiscardBits() const;
  // Appends its events to the table, and gives each a counter.
  EventRange ListEvents(std::vector<EventMasks>& table, CounterMap& counters) const;

  std::vector<Check> checks;
  std::vector<Site> sites;
};

}  // namespace fpprobe::sass
