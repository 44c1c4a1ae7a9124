#include "inject/probe/twin_cost.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace fpprobe::inject {
namespace {

// The most that a twin may add to a launch.
constexpr double kBound = 0.15;

// What it adds whatever the launch's length: its code is in no cache, and its last stores must
// reach the host.
constexpr double kColdStartNs = 1'400;
// Where warps hand work on through mbarriers, each kind meets its cold code in turn.
constexpr double kPipelineStartNs = 4'200;
// In a grid so small that every warp is followed, nothing hides a slow fetch or store.
constexpr double kLoneStartNs = 12'000;
constexpr double kConstantCopyNs = 5'000;
// On the host. It usually takes 7 µs, and twice that where other machines share the CPU's caches.
constexpr double kSwapNs = 16'000;

uint32_t BlockWarps(const LaunchShape& shape) {
  return (shape.ThreadsPerBlock() + sass::kWarpLanes - 1) / sass::kWarpLanes;
}

bool UsesOnly(const std::array<uint32_t, 3>& extents, uint32_t axes) {
  return std::all_of(extents.begin() + axes, extents.end(),
                     [](uint32_t size) { return size == 1; });
}

// How much later than the others a chosen warp ends, in its worst loop. One that waits for its
// own instructions loses the cycles that were added. One that waits for its turn at the scheduler
// falls behind by the share of added instructions, and makes up about half of that as the others
// end.
double Slowdown(const SampleFacts& launch, std::span<const sass::SampleMap::Loop> loops) {
  const double blocks = std::min<double>(
      launch.resident_blocks,
      std::ceil(static_cast<double>(launch.shape.Blocks()) / launch.multiprocessors));
  const double warps = std::ceil(blocks * BlockWarps(launch.shape) / sass::kSchedulersPerSm);
  double worst = 0;
  for (const sass::SampleMap::Loop& loop : loops) {
    const double in_turns = warps * loop.instructions;
    const double alone =
        (loop.cycles + loop.added_cycles) / std::max<double>(loop.cycles, in_turns);
    const double behind =
        1.0 * loop.added_instructions / (loop.instructions + loop.added_instructions);
    worst = std::max(worst, in_turns > loop.cycles ? alone * behind / 2 : alone - 1);
  }
  return worst;
}

// An SM runs both copies of a loop at once. Where they pass 32 KB together, as in cuBLAS's FP32
// products, a block with a followed warp takes over twice as long.
constexpr uint32_t kCachedInstructions = (32 << 10) / sass::kInstructionBytes;
constexpr double kUncachedSlowdown = 1.25;

double CacheSlowdown(const sass::SampleMap& map, uint32_t copies) {
  const auto is_too_long = [&](const sass::SampleMap::Loop& loop) {
    return copies * loop.instructions + (copies - 1) * loop.added_instructions >
           kCachedInstructions;
  };
  const bool overflows =
      std::ranges::any_of(map.hot_loops, is_too_long) || is_too_long(map.pipeline);
  // Around loops that never fit, all warps share each fetch, and a followed one fetches alone.
  const double fills = 1.0 * map.longest_loop / kCachedInstructions;
  return std::max(overflows ? kUncachedSlowdown : 0, fills > 1 ? fills : 0);
}

// What all warps' tests whether they are chosen add to the launch. An SM hands out one axis of a
// block's number a nanosecond, by the path that also serves the kernel's own constant loads. Where
// nothing is that busy, each wave of blocks still starts a little later.
double ChoiceNs(const SampleFacts& launch) {
  constexpr double kBlockTestNs = 0.2;  // These three are of an SM's time, for a warp.
  constexpr double kAxisNs = 1;
  constexpr double kWarpTestNs = 0.6;  // And as much for each axis of the block.
  constexpr double kDelayNs = 50;
  // The fewest followed warps leave the most blocks to test their warps.
  const double candidates = SampleOf(launch, {kFewWarps, 0, /*timed=*/true}, 1).CandidateShare();
  const double warp_ns = kBlockTestNs + launch.map.tested_axes * kAxisNs +
                         candidates * (1 + launch.map.block_axes) * kWarpTestNs;
  const double warps = static_cast<double>(launch.shape.Blocks()) * BlockWarps(launch.shape);
  return std::max(warps / launch.multiprocessors * warp_ns,
                  launch.Waves() * (1 + candidates) * kDelayNs);
}

// A followed warp waits alone for each line of its copy, the first time through. That takes longer
// in a kernel that an SM's cache can't hold. CUTLASS's kernels run nearly all their code once.
double FetchNs(const SampleFacts& launch) {
  constexpr double kFetchNs = 2.5;  // Both are for an instruction.
  constexpr double kUncachedFetchNs = 8;
  const uint32_t instructions = launch.map.instructions;
  return instructions * (instructions > kCachedInstructions ? kUncachedFetchNs : kFetchNs) /
         launch.Waves();
}

double TwinStartNs(const SampleFacts& launch) {
  const bool follows_all = launch.shape.Blocks() * BlockWarps(launch.shape) <= kFewWarps;
  return std::max({follows_all ? kLoneStartNs : kColdStartNs,
                   launch.map.has_mbarriers ? kPipelineStartNs : 0, FetchNs(launch)});
}

}  // namespace

double SampleFacts::Waves() const {
  return std::max(static_cast<double>(shape.Blocks()) / multiprocessors / resident_blocks, 1.0);
}

const char* WhyUnfit(const SampleFacts& launch) {
  const LaunchShape& shape = launch.shape;
  if (launch.multiprocessors == 0 || launch.resident_blocks == 0 || shape.Blocks() == 0 ||
      shape.Blocks() > INT32_MAX / std::max(BlockWarps(shape), 1U)) {
    return "its grid is too large for a sampling twin, or its blocks don't fit";
  }
  if (!UsesOnly(shape.block, launch.map.block_axes) ||
      !UsesOnly(shape.grid, launch.map.grid_axes)) {
    return "it is launched along an axis that it doesn't read";
  }
  return nullptr;
}

sass::SampledLaunch SampleOf(const SampleFacts& launch, sass::SampleDose dose, uint64_t number) {
  sass::SampledLaunch sample(launch.map, static_cast<uint32_t>(launch.shape.Blocks()),
                             BlockWarps(launch.shape), dose, number);
  if (!UsesOnly(launch.shape.grid, launch.map.tested_axes)) sample.PassEveryBlock();
  return sample;
}

const char* WhyTooSlow(const SampleFacts& launch) {
  if (Slowdown(launch, launch.map.hot_loops) / launch.Waves() > kBound) {
    return "it has a loop too tight for a sampling twin, and too few warps to hide that";
  }
  if (CacheSlowdown(launch.map, /*copies=*/2) / launch.Waves() > kBound) {
    return "it has a loop too long for a sampling twin, and too few blocks to hide that";
  }
  return nullptr;
}

bool CanFollow(const SampleFacts& launch, uint32_t warps) {
  // The launch ends with the SM that met the most followed blocks, one after another. That is two
  // standard deviations more than the mean.
  const double share = std::min(1.0 * warps / static_cast<double>(launch.shape.Blocks()), 1.0);
  const double later_ones = (launch.Waves() - 1) * share;
  const double slow_waves = std::min(1 + later_ones + 2 * std::sqrt(later_ones), launch.Waves());
  return Slowdown(launch, launch.map.hot_loops) * slow_waves / launch.Waves() <= kBound;
}

bool CanTime(const SampleFacts& launch) {
  // A warp jumps over each assert's code, and one in a copy of its own must fetch it all alone.
  constexpr double kJumpingSlowdown = 0.2;
  const auto& loops = launch.map.timed_loops;
  const bool jumps = std::ranges::any_of(loops, &sass::SampleMap::Loop::has_asserts);
  const double slowdown = std::max({CacheSlowdown(launch.map, /*copies=*/3),
                                    Slowdown(launch, loops), jumps ? kJumpingSlowdown : 0});
  return slowdown / launch.Waves() <= kBound;
}

uint64_t ShortestNs(size_t constant_copies, bool stream_is_busy) {
  const double fixed_ns = kColdStartNs + (stream_is_busy ? 0 : kSwapNs) +
                          kConstantCopyNs * static_cast<double>(constant_copies);
  return static_cast<uint64_t>(fixed_ns / kBound);
}

uint64_t ShortestNs(const SampleFacts& launch, bool stream_is_busy) {
  // The cold start allows for that of a small grid, and a large one hides half of it.
  const double more_ns =
      std::max(ChoiceNs(launch) - kColdStartNs / 2, 0.0) + TwinStartNs(launch) - kColdStartNs;
  return ShortestNs(launch.constant_copies, stream_is_busy) +
         static_cast<uint64_t>(more_ns / kBound);
}

bool MayGuessLength(const SampleFacts& launch) { return ChoiceNs(launch) <= kColdStartNs; }

bool IsSlowToFetch(const SampleFacts& launch) { return FetchNs(launch) > kPipelineStartNs; }

bool TookTooLong(uint64_t twin_ns, uint64_t known_ns) {
  return static_cast<double>(twin_ns) > (1 + kBound) * static_cast<double>(known_ns);
}

}  // namespace fpprobe::inject
