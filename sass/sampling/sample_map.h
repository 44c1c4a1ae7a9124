// What a sampling twin writes, and what it means.
//
// Each warp that the twin follows has a page of the log to itself. The page begins with the warp's
// census: its counts of the blocks that it ran. Two snapshots come after that, with their rows
// interleaved. A snapshot is the operands of a stretch of straight code, as one pass found them.
// Each timed warp has a small page further on, for its clocks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sass/analysis/stalls.h"
#include "sass/isa/float_types.h"
#include "sass/isa/hardware.h"
#include "sass/isa/instruction.h"

namespace fpprobe::sass {

namespace log_page {

inline constexpr uint32_t kWordBytes = 4;
inline constexpr uint32_t kRowBytes = kWarpLanes * kWordBytes;
inline constexpr uint32_t kSnapshots = 2;
inline constexpr uint32_t kCensusBytes = kSnapshots * kRowBytes;

// The census's words. Both of the first two are negative, and count up. An interval of 0 means
// that the warp hasn't ended.
enum CensusWord : uint8_t { kInterval, kCountdown, kFirstCounter };
// The words of a snapshot's row 0. kNumber counts from 1, and is 0 where none was taken.
enum HeadWord : uint8_t { kActiveLanes, kNumber, kFirstScalar };

// In the first snapshot. The second is kRowBytes further on.
constexpr uint32_t RowOffset(uint32_t row) { return kCensusBytes + row * kSnapshots * kRowBytes; }

}  // namespace log_page

namespace timed_page {

inline constexpr uint32_t kBytes = log_page::kCensusBytes;
// The sums are of cycles.
enum TimedWord : uint8_t { kStartNs, kEndNs, kFirstSum };

}  // namespace timed_page

// A followed warp keeps time by what its blocks are expected to take, in ticks of so many cycles.
inline constexpr uint32_t kTickCycles = 8;

struct SampleMap {
  // Some bits of a word of the census. One bit only tells whether the block ran. With none, the
  // count is always 1.
  struct Counter {
    uint8_t word = 0;
    uint8_t shift = 0;
    uint8_t bits = 0;
  };
  struct Run {
    uint32_t address = 0;
    uint32_t instructions = 0;
    // The runs without one share the ticks that the others don't explain.
    std::optional<Counter> counter;
    // What each pass adds to the countdown. 0 for a run without a snapshot.
    uint32_t ticks = 0;
    // Its count is only right for a warp that has come together again after each branch.
    bool assumes_convergence = false;
    uint32_t cycles = 0;  // For a warp that never waits.
    uint8_t sum = 0;      // Where a timed warp adds the time in which it runs this.
  };

  // A stretch of code with a reading of the clock at each end.
  struct Span {
    uint32_t address = 0;
    uint32_t cycles = 0;            // For a warp that never waits.
    std::vector<uint32_t> awaited;  // Addresses.
  };
  struct Sum {
    Wait wait = Wait::kRunning;
    std::vector<Span> spans;  // None for a running sum.
  };

  struct Word {
    enum class Place : uint8_t { kImmediate, kRow, kScalar };
    Place place = Place::kImmediate;
    uint32_t at = 0;  // The bits themselves, a row, or a word of row 0.
  };
  struct Value {
    FloatType type = FloatType::kFp32;
    Word high;  // The only word of any type but a double.
    Word low;
    uint8_t shift = 0;
    bool magnitude = false;
    bool negated = false;
  };
  // The lanes whose word isn't 0, or the others.
  struct Lanes {
    Word predicate = {.at = 1};
    bool negated = false;
  };
  struct Guard {
    uint32_t address;
    Lanes lanes;
  };
  struct Operation {
    std::vector<Value> inputs;
    std::optional<Value> result;
  };
  // One instruction's FloatWork.
  struct Site {
    uint32_t address;
    Lanes lanes;
    std::vector<Operation> operations;
    std::vector<Value> factors;
    bool is_sum = false;
    bool flushes_results = false;
    bool narrows = false;
    bool saturates = false;
    bool zeroes_negatives = false;
    std::vector<Lanes> keepers;  // A lane that isn't in all of these discards its results.
    bool kept_only = true;
  };
  struct Access {
    uint32_t address;
    Lanes lanes;
    Word base;
    uint32_t offset;  // This and the next are AccessPattern's.
    uint32_t bank_bytes;
    bool is_constant = false;
  };
  struct Snapshot {
    uint32_t run = 0;
    std::vector<Guard> guards;
    std::vector<Site> sites;
    std::vector<Access> accesses;
  };

  // A pass through a loop that may take most of the time, if every block runs.
  struct Loop {
    uint32_t instructions = 0;
    uint32_t cycles = 0;  // For a warp that has its scheduler to itself.
    uint32_t added_instructions = 0;
    uint32_t added_cycles = 0;
    bool has_asserts = false;  // Known only of a timed loop.
  };

  bool HasLoops() const { return longest_loop != 0; }
  uint32_t PageBytes() const { return log_page::RowOffset(rows); }

  uint32_t instructions = 0;  // The kernel's own.
  std::vector<Run> runs;
  std::vector<Snapshot> snapshots;
  uint32_t rows = 1;         // Of the longest snapshot.
  uint32_t first_ticks = 0;  // Added to the countdown before the first instruction.
  uint32_t most_ticks = 1;   // Of any addition. With a shorter period, a warp would stop sampling.
  bool has_mbarriers = false;  // Its warps hand work on, and one that is late holds up the others.
  std::vector<Loop> hot_loops;
  // With mbarriers, different warps run different loops at once. This is all of those together,
  // without the outer ones. Only its instructions are known.
  Loop pipeline;
  uint32_t longest_loop = 0;      // In instructions, with those of its inner loops.
  std::vector<Sum> sums;          // None if timed warps only tell when they start and end.
  std::vector<Loop> timed_loops;  // The same loops in the timed copy.

  // The twin tells warps apart by so many axes, from x on.
  uint32_t block_axes = 1;
  uint32_t grid_axes = 1;
  // Every warp tests its block by so many. Each that it reads costs as much as five instructions.
  uint32_t tested_axes = 1;
  // Of its SampleRequest, which follows the kernel's own parameters.
  uint32_t parameter_ordinal = 0;
  uint32_t parameter_offset = 0;
};

}  // namespace fpprobe::sass
