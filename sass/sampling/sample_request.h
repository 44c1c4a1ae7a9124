// Which warps of a launch a sampling twin follows, and when they take their snapshots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

// The twin's last parameter.
//
// Warps are numbered by their place in the block first, and then by their block. A warp is followed
// if `number * step + seed` has just passed a multiple of 2^32, and that multiple is its page. So
// the followed warps are evenly spread over the blocks, and over the places in a block.
struct SampleRequest {
  uint64_t log = 0;  // The address of page 0, a multiple of 256. No page may cross one of 2^32.
  uint32_t step = 0;
  uint32_t seed = 0;
  uint32_t blocks = 0;
  // In ticks. A warp takes a snapshot in the first so many, another in the next twice as many, and
  // so on. Each replaces one of its two at random, so those that last are spread evenly over its
  // life, however long that is.
  uint32_t period = 0;
  uint32_t delay = 0;  // The ticks before all that.
  uint32_t page_bytes = 0;
  // These choose warps in the same way, and the followed ones among them. The rest are timed.
  uint32_t wide_step = 0;
  uint32_t wide_seed = 0;
  uint64_t timed_offset = 0;  // Of the first timed page, in the log.
  // A block can only hold a chosen warp if `block * block_step + block_seed` is under the bound.
  // That is quicker to test, and rules out nearly all warps of a large grid.
  uint32_t block_step = 0;
  uint32_t block_seed = 0;
  uint32_t block_bound = 1;
  uint32_t unused = 0;  // So that no byte of the parameter is padding.
};

// Fractions of this number's multiples spread as evenly as any can.
inline constexpr uint32_t kGoldenFraction = 0x9e3779b1;

struct FollowedWarp {
  uint32_t page;
  uint32_t place;       // In its block.
  uint32_t first_wait;  // The ticks until its first snapshot.
};

struct SampleDose {
  uint32_t warps = 0;  // About so many are followed.
  // As SampleRequest has it, though it may be raised. Without one there is only a census.
  std::optional<uint32_t> period;
  bool timed = false;  // Whether other warps are timed.
};

struct SampledLaunch {
  // The launch must have under 2^31 warps. The same `launch_number` picks the same ones.
  // `request.log` is left to the caller.
  SampledLaunch(const SampleMap& map, uint32_t blocks, uint32_t warps_per_block, SampleDose dose,
                uint64_t launch_number);

  bool HasSnapshots() const { return request.delay == 0; }
  // For a grid with more axes than the twin's test of a block reads.
  void PassEveryBlock();
  // The share of the blocks whose warps must work out their own numbers.
  double CandidateShare() const;
  std::vector<FollowedWarp> Followed() const;
  std::vector<uint32_t> TimedPages() const;

  SampleRequest request;
  uint32_t block_warps;
  uint32_t pages = 0;
  size_t log_bytes = 0;
};

}  // namespace fpprobe::sass
