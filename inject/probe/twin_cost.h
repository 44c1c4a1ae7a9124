// What a sampling twin would add to a launch's time, and whether that is within the bound. It calls
// no driver, reads no clock and takes no lock.
#pragma once

#include <cstdint>

#include "inject/cuda/launch_call.h"
#include "sass/sampling/sample_map.h"
#include "sass/sampling/sample_request.h"

namespace fpprobe::inject {

inline constexpr const char* kTwinTooSlow = "its sampling twin took over 15% longer than it does";

// The fewest that a sample follows. It is more than a block has warps, and a prime, which falls in
// step with no grid.
inline constexpr uint32_t kFewWarps = 61;

// One launch, as its twin would find it.
struct SampleFacts {
  const sass::SampleMap& map;
  size_t constant_copies = 0;
  LaunchShape shape;
  uint32_t multiprocessors = 0;
  uint32_t resident_blocks = 0;  // On each.

  double Waves() const;
};

// Why the twin can't take such a launch, or nothing. The rest are only for those that it can.
const char* WhyUnfit(const SampleFacts& launch);
sass::SampledLaunch SampleOf(const SampleFacts& launch, sass::SampleDose dose, uint64_t number);

// Why it would be too slow, however long the launch runs, or nothing.
const char* WhyTooSlow(const SampleFacts& launch);
// For more than kFewWarps.
bool CanFollow(const SampleFacts& launch, uint32_t warps);
// Timed warps run a third copy of the code, which must fit beside the others.
bool CanTime(const SampleFacts& launch);

// How long a launch must take for a twin's fixed costs to be lost in it. The recorder's own work
// before the launch is hidden only if the stream is busy.
uint64_t ShortestNs(size_t constant_copies, bool stream_is_busy);
// The same with what every warp pays to learn whether it is chosen.
uint64_t ShortestNs(const SampleFacts& launch, bool stream_is_busy);
// A guess at a launch's length is only risked where choosing the warps is the lesser cost.
// Otherwise the launch could be one of very many short warps.
bool MayGuessLength(const SampleFacts& launch);
// Its twin could double the time of a launch that turns out to be short.
bool IsSlowToFetch(const SampleFacts& launch);

bool TookTooLong(uint64_t twin_ns, uint64_t known_ns);

}  // namespace fpprobe::inject
