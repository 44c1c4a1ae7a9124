// The code off the main line that turns the classes of values into counts of events.
#pragma once

#include <cstdint>
#include <optional>

#include "sass/probes/probe_context.h"

namespace fpprobe::sass {

// A lane may read this far past the last event in the table.
inline constexpr size_t kEventTablePadding = 32;

// Consecutive events in the table, with consecutive counters.
struct EventRange {
  uint32_t first_event = 0;
  uint32_t first_counter = 0;
  // These come first. To them a class's upper bit means subnormal, and its lower one not finite.
  // To the rest they mean infinite and NaN.
  uint32_t finite_events = 0;
  uint32_t events = 0;
  uint32_t upper_bits = 0;  // Of all classes.
};

// How many times over each lane's classes count, and a register to work in.
struct EventWeight {
  // So that the sum over a warp fits in a register.
  static constexpr uint32_t kMost = 1 << 26;

  ops::Register times;
  ops::Register temporary;
};

// Each lane takes one event, and counts it for the whole warp. All active lanes must come here
// together, some with `classes` not 0, and with the scratch predicate borrowed.
void AddEventCounting(ProbeContext& context, const EventRange& range, ops::Register classes,
                      std::optional<EventWeight> weight);

}  // namespace fpprobe::sass
