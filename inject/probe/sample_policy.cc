#include "inject/probe/sample_policy.h"

#include <algorithm>
#include <cmath>

namespace fpprobe::inject {
namespace {

// From a launch call's end until the host sees an empty kernel's.
constexpr uint32_t kLaunchLatencyNs = 5'000;
// From here on a launch can take a snapshot, and a full dose of them.
constexpr uint64_t kSnapshotNs = 20'000;
constexpr uint64_t kLongNs = 60'000;
// The first of those where snapshots are small and many waves hide them, and with mbarriers.
constexpr uint64_t kSmallSnapshotNs = 16'000;
constexpr uint64_t kPipelineSnapshotNs = 40'000;
// Timed warps fetch a third copy of the code. That takes about 2.5 µs more, unless waves hide it.
constexpr uint64_t kTimedNs = 35'000;
constexpr double kHidingWaves = 7;

// A GPU starts blocks no faster than this, all its SMs together.
constexpr double kBlockStartNs = 0.6;

// A launch whose own length is unknown is only risked if it has about a block for each SM.
bool FillsGpu(const LaunchShape& shape) {
  constexpr uint64_t kManyBlocks = 100;
  return shape.Blocks() >= kManyBlocks;
}

// Primes too, as kFewWarps is.
constexpr uint32_t kMoreWarps = 127;
constexpr uint32_t kMostWarps = 251;

uint32_t ManyWarps(const sass::SampleMap& map) {
  constexpr uint32_t kLargePageBytes = 8 << 10;
  return map.PageBytes() > kLargePageBytes ? kMoreWarps : kMostWarps;
}

// In a short launch of many waves a warp lives so briefly that few would take a snapshot. All may,
// since the next wave hides the delay, as long as the bus to the host keeps up.
std::optional<sass::SampleDose> DoseForBriefWarps(const SampleFacts& launch, uint64_t least_ns,
                                                  uint32_t most_warps) {
  constexpr double kManyWaves = 8;
  constexpr double kBusBytesPerNs = 25;  // Half the rate at which launches begin to take longer.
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

uint64_t StartingNs(const LaunchShape& shape) {
  return static_cast<uint64_t>(static_cast<double>(shape.Blocks()) * kBlockStartNs);
}

// The work in a busy stream may end during the swap. So the whole row must be long enough to hide
// that, if its launches are alike, as an autotuner's are.
template <typename Twin>
bool IsLongEnough(uint64_t least_ns, const LengthEvidence& evidence, const Twin& twin) {
  const uint64_t row = evidence.stream_is_busy ? evidence.launches_in_row + 1 : 1;
  return least_ns >= ShortestNs(twin, /*stream_is_busy=*/true) &&
         row * least_ns >= ShortestNs(twin, /*stream_is_busy=*/false);
}

}  // namespace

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
  if (evidence.watched.behind_other_work && (!MayGuessLength(launch) || IsSlowToFetch(launch))) {
    evidence.watched = {};
  }
  return IsLongEnough(LeastNs(launch.shape, evidence), evidence, launch);
}

bool MayHideTwin(const LaunchShape& shape, const LengthEvidence& evidence) {
  constexpr size_t kNoConstantCopies = 0;
  return IsLongEnough(LeastNs(shape, evidence), evidence, kNoConstantCopies);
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
  const bool timed = CanTime(launch) && (least_ns >= kTimedNs || launch.Waves() >= kHidingWaves);
  std::vector<sass::SampledLaunch> samples;
  const bool is_full = earlier_samples < kFullSamples;
  // With many, nearly every block of a pipeline would have a slow warp of each kind.
  const uint32_t many = ManyWarps(launch.map);
  if (is_long && is_full && !launch.map.has_mbarriers && CanFollow(launch, many)) {
    samples.push_back(SampleOf(launch, {many, period, timed}, number));
  }
  if (const auto dose = DoseForBriefWarps(launch, least_ns, is_full ? kMostWarps : kFewWarps)) {
    samples.push_back(SampleOf(launch, *dose, number));
    if (dose->warps > kFewWarps)
      samples.push_back(SampleOf(launch, {kFewWarps, dose->period, timed}, number));
  } else if (least_ns >= (launch.map.has_mbarriers ? kPipelineSnapshotNs : kSnapshotNs)) {
    samples.push_back(SampleOf(launch, {kFewWarps, period, timed}, number));
  }
  if (samples.empty() || earlier_samples == 0)
    samples.push_back(SampleOf(launch, {kFewWarps}, number));
  return samples;
}

std::vector<sass::SampledLaunch> ChooseStressSamples(const SampleFacts& launch, uint64_t number) {
  return {SampleOf(launch, {ManyWarps(launch.map), 0, /*timed=*/true}, number),
          SampleOf(launch, {kFewWarps, 0, /*timed=*/true}, number)};
}

}  // namespace fpprobe::inject
