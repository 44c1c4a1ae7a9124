#include "inject/probe/sample_policy.h"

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
constexpr double kPipelineStartNs = 3'300;
// In a grid so small that every warp is followed, nothing hides a slow fetch or store.
constexpr double kLoneStartNs = 12'000;
constexpr double kConstantCopyNs = 5'000;
constexpr double kSwapNs = 8'000;
// From a launch call's end until the host sees an empty kernel's.
constexpr uint32_t kLaunchLatencyNs = 5'000;
// From here on a launch can take a snapshot, and a full dose of them.
constexpr uint64_t kSnapshotNs = 20'000;
constexpr uint64_t kLongNs = 60'000;
// The first of those where snapshots are small and many waves hide them, and with mbarriers.
constexpr uint64_t kSmallSnapshotNs = 16'000;
constexpr uint64_t kPipelineSnapshotNs = 40'000;

// A GPU starts blocks no faster than this, all its SMs together.
constexpr double kBlockStartNs = 0.6;

uint32_t BlockWarps(const LaunchShape& shape) {
  return (shape.ThreadsPerBlock() + sass::kWarpLanes - 1) / sass::kWarpLanes;
}

// A launch whose own length is unknown is only risked if it has about a block for each SM.
bool FillsGpu(const LaunchShape& shape) {
  constexpr uint64_t kManyBlocks = 100;
  return shape.Blocks() >= kManyBlocks;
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
  const bool overflows = std::ranges::any_of(map.hot_loops, [&](const sass::SampleMap::Loop& loop) {
    return copies * loop.instructions + loop.added_instructions > kCachedInstructions;
  });
  // Around loops that never fit, all warps share each fetch, and a followed one fetches alone.
  const double fills = 1.0 * map.longest_loop / kCachedInstructions;
  return std::max(overflows ? kUncachedSlowdown : 0, fills > 1 ? fills : 0);
}

// Timed warps run a third copy, which must fit beside the others.
bool CanTime(const SampleFacts& launch) {
  // A warp jumps over each assert's code, and one in a copy of its own must fetch it all alone.
  constexpr double kJumpingSlowdown = 0.2;
  const auto& loops = launch.map.timed_loops;
  const bool jumps = std::ranges::any_of(loops, &sass::SampleMap::Loop::has_asserts);
  const double slowdown = std::max({CacheSlowdown(launch.map, /*copies=*/3),
                                    Slowdown(launch, loops), jumps ? kJumpingSlowdown : 0});
  return slowdown / launch.Waves() <= kBound;
}

// Primes fall in step with no grid. The least is more than a block has warps.
constexpr uint32_t kFewWarps = 61;

constexpr uint32_t kMoreWarps = 127;
constexpr uint32_t kMostWarps = 251;

uint32_t ManyWarps(const sass::SampleMap& map) {
  constexpr uint32_t kLargePageBytes = 8 << 10;
  return map.PageBytes() > kLargePageBytes ? kMoreWarps : kMostWarps;
}

sass::SampledLaunch Sample(const SampleFacts& launch, sass::SampleDose dose, uint64_t number) {
  sass::SampledLaunch sample(launch.map, static_cast<uint32_t>(launch.shape.Blocks()),
                             BlockWarps(launch.shape), dose, number);
  if (!UsesOnly(launch.shape.grid, launch.map.tested_axes)) sample.PassEveryBlock();
  return sample;
}

// In a short launch of many waves a warp lives so briefly that few would take a snapshot. All may,
// since the next wave hides the delay, as long as the bus to the host keeps up.
std::optional<sass::SampleDose> DoseForBriefWarps(const SampleFacts& launch, uint64_t least_ns,
                                                  uint32_t most_warps) {
  constexpr double kManyWaves = 8;
  constexpr double kBusBytesPerNs = 25;  // Half of what it carried before launches grew longer.
  // Of a warp's life, which is mostly waits that its ticks don't count. It takes at most four.
  constexpr double kPeriodShare = 1.0 / 16;
  constexpr double kTickNs = sass::kTickCycles / 1.75;
  if (least_ns < kSmallSnapshotNs || least_ns >= kLongNs || launch.Waves() < kManyWaves ||
      launch.map.has_mbarriers) {
    return std::nullopt;
  }
  const auto ns = static_cast<double>(least_ns);
  for (const uint32_t warps : {kMostWarps, kMoreWarps, kFewWarps}) {
    if (warps > most_warps || 1.0 * warps * launch.map.PageBytes() > kBusBytesPerNs * ns) continue;
    return sass::SampleDose{warps,
                            static_cast<uint32_t>(ns / launch.Waves() * kPeriodShare / kTickNs),
                            CanTime(launch)};
  }
  return std::nullopt;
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
  const double candidates = Sample(launch, {kFewWarps, 0, /*timed=*/true}, 1).CandidateShare();
  const double warp_ns = kBlockTestNs + launch.map.tested_axes * kAxisNs +
                         candidates * (1 + launch.map.block_axes) * kWarpTestNs;
  const double warps = static_cast<double>(launch.shape.Blocks()) * BlockWarps(launch.shape);
  return std::max(warps / launch.multiprocessors * warp_ns,
                  launch.Waves() * (1 + candidates) * kDelayNs);
}

double TwinStartNs(const SampleFacts& launch) {
  if (launch.shape.Blocks() * BlockWarps(launch.shape) <= kFewWarps) return kLoneStartNs;
  return launch.map.has_mbarriers ? kPipelineStartNs : kColdStartNs;
}

uint64_t StartingNs(const LaunchShape& shape) {
  return static_cast<uint64_t>(static_cast<double>(shape.Blocks()) * kBlockStartNs);
}

// A guess at a launch's length is only risked where the choice is the lesser cost. Otherwise the
// launch could be one of very many short warps.
bool MayGuessLength(const SampleFacts& launch) { return ChoiceNs(launch) <= kColdStartNs; }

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

const char* WhyTooSlow(const SampleFacts& launch) {
  if (Slowdown(launch, launch.map.hot_loops) / launch.Waves() > kBound) {
    return "it has a loop too tight for a sampling twin, and too few warps to hide that";
  }
  if (CacheSlowdown(launch.map, /*copies=*/2) / launch.Waves() > kBound) {
    return "it has a loop too long for a sampling twin, and too few blocks to hide that";
  }
  return nullptr;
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

uint64_t WatchNsToSee(uint64_t needed_ns) {
  constexpr uint64_t kLongestWatchNs = 1'000'000;
  return std::clamp(needed_ns, kLongNs, kLongestWatchNs) + kLaunchLatencyNs;
}

uint64_t WatchNs(const SampleFacts& launch) {
  // One wave without a loop is over in a few microseconds.
  if (!launch.map.HasLoops() && launch.Waves() == 1) return 0;
  const uint64_t needed_ns = ShortestNs(launch, /*stream_is_busy=*/false);
  return WatchNsToSee(StartingNs(launch.shape) < needed_ns ? needed_ns : 0);
}

uint64_t SeenNs(const LengthEvidence& evidence) {
  const auto [ns, behind_other_work] = evidence.watched;
  // A queue hides the cost from the host's clock. But the launch itself may be short, so only one
  // is risked.
  if (behind_other_work && (!evidence.stream_is_busy || evidence.was_sampled)) return 0;
  return ns - std::min(ns, kLaunchLatencyNs);
}

uint64_t LeastNs(const LaunchShape& shape, const LengthEvidence& evidence) {
  const uint64_t seen_ns =
      FillsGpu(shape) || !evidence.watched.behind_other_work ? SeenNs(evidence) : 0;
  return evidence.known_ns.value_or(std::max(seen_ns, StartingNs(shape)));
}

bool HidesTwin(const SampleFacts& launch, LengthEvidence evidence) {
  if (evidence.watched.behind_other_work && !MayGuessLength(launch)) evidence.watched = {};
  return LeastNs(launch.shape, evidence) >= ShortestNs(launch, evidence.stream_is_busy);
}

uint64_t GuessNodeNs(const SampleFacts& launch, bool is_one_of_few) {
  if (!FillsGpu(launch.shape)) return 0;
  const uint64_t guess_ns =
      is_one_of_few ? WatchNs(launch) : std::min(WatchNs(launch), kSnapshotNs);
  return std::max(MayGuessLength(launch) ? guess_ns : 0, StartingNs(launch.shape));
}

std::vector<sass::SampledLaunch> ChooseSamples(const SampleFacts& launch, uint64_t least_ns,
                                               uint64_t number, uint64_t earlier_samples) {
  // Some thirty times what a snapshot takes. Where blocks come in waves, a warp's delay is shared
  // among them, and matters less the longer the launch is.
  constexpr double kPeriodCycles = 100'000;
  // Later samples are only there to show a change, and must leave room in the log for each other.
  constexpr uint64_t kFullSamples = 3;
  const bool is_long = least_ns >= kLongNs;
  const auto period = static_cast<uint32_t>(kPeriodCycles / sass::kTickCycles /
                                            std::pow(launch.Waves(), is_long ? 1.5 : 1));
  const bool timed = CanTime(launch);
  std::vector<sass::SampledLaunch> samples;
  const bool is_full = earlier_samples < kFullSamples;
  // With many, nearly every block of a pipeline would have a slow warp of each kind.
  if (is_long && is_full && !launch.map.has_mbarriers) {
    samples.push_back(Sample(launch, {ManyWarps(launch.map), period, timed}, number));
  }
  if (const auto dose = DoseForBriefWarps(launch, least_ns, is_full ? kMostWarps : kFewWarps)) {
    samples.push_back(Sample(launch, *dose, number));
    if (dose->warps > kFewWarps)
      samples.push_back(Sample(launch, {kFewWarps, dose->period, timed}, number));
  } else if (least_ns >= (launch.map.has_mbarriers ? kPipelineSnapshotNs : kSnapshotNs)) {
    samples.push_back(Sample(launch, {kFewWarps, period, timed}, number));
  }
  if (samples.empty() || earlier_samples == 0)
    samples.push_back(Sample(launch, {kFewWarps}, number));
  return samples;
}

std::vector<sass::SampledLaunch> ChooseStressSamples(const SampleFacts& launch, uint64_t number) {
  return {Sample(launch, {ManyWarps(launch.map), 0, /*timed=*/true}, number),
          Sample(launch, {kFewWarps, 0, /*timed=*/true}, number)};
}

bool TookTooLong(uint64_t twin_ns, uint64_t known_ns) {
  return static_cast<double>(twin_ns) > (1 + kBound) * static_cast<double>(known_ns);
}

}  // namespace fpprobe::inject
