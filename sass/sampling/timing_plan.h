// Where a timed warp reads its clock.
//
// Each reading ends a lap, and adds it to one of a few sums. So the sums share out the warp's whole
// life: among the places where it waits, and for the rest among its loops.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sass/analysis/stalls.h"
#include "sass/rewrite/twin_source.h"
#include "sass/sampling/sample_map.h"
#include "sass/sampling/sampling_plan.h"

namespace fpprobe::sass {

struct TimingPlan {
  // Stalls of one kind that are so close together that they are timed as one.
  struct Span {
    Stall stall;  // From the first one's begin to the last one's end, with the last's scoreboards.
    uint8_t sum = 0;
  };

  // The uniform registers. Those of `state.census` are the words of a timed page.
  WarpState state;
  uint8_t span_began = 0;
  uint8_t lap_began = 0;
  // A clock can only be read into a lane's register. Without one, only the warp's life is timed.
  std::optional<ops::Register> clock;
  uint32_t registers = 0;  // What the twin needs, with that one.

  std::map<uint32_t, Span> entry_spans;  // For waits that were moved to just before their loop.
  std::vector<Span> spans;               // In the order of the code.
  std::vector<uint8_t> running_sum;      // For each block.
  std::map<uint32_t, uint8_t> lap_ends;  // The sum of each lap that ends before an instruction.
};

// Fills in the timed part of `sampling.map`.
TimingPlan PlanTiming(const TwinSource& source, SamplingPlan& sampling);

}  // namespace fpprobe::sass
