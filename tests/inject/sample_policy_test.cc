// What must hold however the policy's constants are tuned.
#include "inject/probe/sample_policy.h"

#include <gmock/gmock.h>

#include <vector>

namespace fpprobe::inject {
namespace {

class SamplePolicy : public testing::Test {
 protected:
  static constexpr uint32_t kLongLaunchNs = 10'000'000;
  static constexpr uint32_t kSms = 132;
  static constexpr uint64_t kLongRow = 100;

  // A wave is 8 blocks on each SM.
  SampleFacts FactsOf(uint32_t blocks, uint32_t threads = 128) const {
    return {.map = map,
            .shape = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}},
            .multiprocessors = kSms,
            .resident_blocks = 8};
  }

  sass::SampleMap map = {.rows = 4};
};

TEST_F(SamplePolicy, RefusesAnAxisThatTheTwinCannotTellApart) {
  SampleFacts launch = FactsOf(10);
  EXPECT_EQ(WhyUnfit(launch), nullptr);
  launch.shape.grid[1] = 2;
  EXPECT_THAT(WhyUnfit(launch), testing::HasSubstr("axis"));
  map.grid_axes = 2;
  EXPECT_EQ(WhyUnfit(launch), nullptr);
  launch.shape.block[2] = 2;
  map.block_axes = 2;
  EXPECT_THAT(WhyUnfit(launch), testing::HasSubstr("axis"));
  map.block_axes = 3;
  EXPECT_EQ(WhyUnfit(launch), nullptr);
}

TEST_F(SamplePolicy, RefusesWarpsThatCannotBeNumberedOrDoNotFit) {
  EXPECT_EQ(WhyUnfit(FactsOf((1U << 29) - 1)), nullptr);
  EXPECT_NE(WhyUnfit(FactsOf(1U << 29)), nullptr);
  EXPECT_NE(WhyUnfit(FactsOf(0)), nullptr);
  SampleFacts launch = FactsOf(10);
  launch.resident_blocks = 0;
  EXPECT_NE(WhyUnfit(launch), nullptr);
}

TEST_F(SamplePolicy, RefusesATightLoopUnlessManyWavesHideIt) {
  map.hot_loops = {
      {.instructions = 400, .cycles = 800, .added_instructions = 4, .added_cycles = 8}};
  EXPECT_EQ(WhyTooSlow(FactsOf(1, 32)), nullptr);
  map.hot_loops.push_back(
      {.instructions = 4, .cycles = 8, .added_instructions = 4, .added_cycles = 8});
  EXPECT_NE(WhyTooSlow(FactsOf(1, 32)), nullptr);
  EXPECT_EQ(WhyTooSlow(FactsOf(1'000'000)), nullptr);
}

TEST_F(SamplePolicy, RefusesALoopWhoseTwoCopiesOverflowTheCacheUnlessManyWavesHideIt) {
  map.hot_loops = {
      {.instructions = 4000, .cycles = 8000, .added_instructions = 4, .added_cycles = 8}};
  EXPECT_THAT(WhyTooSlow(FactsOf(100)), testing::HasSubstr("too long"));
  EXPECT_EQ(WhyTooSlow(FactsOf(1'000'000)), nullptr);
}

TEST_F(SamplePolicy, RefusesAnOuterLoopThatNeverFitsTheCacheUnlessManyWavesHideIt) {
  map.longest_loop = 1500;
  EXPECT_EQ(WhyTooSlow(FactsOf(kSms)), nullptr);
  map.longest_loop = 8000;
  EXPECT_THAT(WhyTooSlow(FactsOf(10 * 8 * kSms)), testing::HasSubstr("too long"));
  EXPECT_EQ(WhyTooSlow(FactsOf(100 * 8 * kSms)), nullptr);
}

TEST_F(SamplePolicy, HoldsAllStagesOfAPipelineAgainstTheCache) {
  const SampleFacts launch = FactsOf(kSms, 384);
  map.pipeline = {.instructions = 200, .added_instructions = 20};
  EXPECT_TRUE(CanTime(launch));
  map.pipeline.instructions = 800;
  EXPECT_FALSE(CanTime(launch));
  EXPECT_EQ(WhyTooSlow(launch), nullptr);
  map.pipeline.instructions = 1400;
  EXPECT_THAT(WhyTooSlow(launch), testing::HasSubstr("too long"));
}

TEST_F(SamplePolicy, AsksForLongerLaunchesWhereEveryWarpIsFollowed) {
  const LengthEvidence brief = {
      .known_ns = 20'000, .stream_is_busy = true, .launches_in_row = kLongRow};
  EXPECT_TRUE(HidesTwin(FactsOf(kSms, 512), brief));
  EXPECT_FALSE(HidesTwin(FactsOf(1, 512), brief));
  EXPECT_TRUE(HidesTwin(FactsOf(1, 512), {.known_ns = kLongLaunchNs}));
}

TEST_F(SamplePolicy, AsksForLongerLaunchesOfMuchCodeUnlessManyWavesHideIt) {
  const LengthEvidence brief = {
      .known_ns = 20'000, .stream_is_busy = true, .launches_in_row = kLongRow};
  map.instructions = 400;
  EXPECT_TRUE(HidesTwin(FactsOf(kSms), brief));
  map.instructions = 1600;
  EXPECT_FALSE(HidesTwin(FactsOf(kSms), brief));
  EXPECT_TRUE(HidesTwin(FactsOf(4 * 8 * kSms), brief));
  const LengthEvidence longer = {
      .known_ns = 70'000, .stream_is_busy = true, .launches_in_row = kLongRow};
  EXPECT_TRUE(HidesTwin(FactsOf(kSms), longer));
  map.instructions = 2500;
  EXPECT_FALSE(HidesTwin(FactsOf(kSms), longer));
  EXPECT_TRUE(HidesTwin(FactsOf(kSms), {.known_ns = kLongLaunchNs}));
}

TEST_F(SamplePolicy, RisksNoLaunchOfMuchCodeBehindAQueue) {
  const LengthEvidence queued = {.watched = {.ns = kLongLaunchNs, .behind_other_work = true},
                                 .stream_is_busy = true,
                                 .launches_in_row = kLongRow};
  EXPECT_TRUE(HidesTwin(FactsOf(kSms), queued));
  map.instructions = 2500;
  EXPECT_FALSE(HidesTwin(FactsOf(kSms), queued));
  EXPECT_TRUE(HidesTwin(FactsOf(kSms), {.watched = {.ns = kLongLaunchNs}}));
}

TEST_F(SamplePolicy, FollowsFewWarpsWhereAnSmWouldMeetASlowOneInEveryWave) {
  map.hot_loops = {
      {.instructions = 200, .cycles = 400, .added_instructions = 20, .added_cycles = 120}};
  const auto followed = [&](uint32_t waves) {
    SampleFacts launch = FactsOf(waves * kSms);
    launch.resident_blocks = 1;
    EXPECT_EQ(WhyTooSlow(launch), nullptr);
    return ChooseSamples(launch, kLongLaunchNs, 2, 0).front().Followed().size();
  };
  EXPECT_LE(followed(4), kFewWarps);
  EXPECT_GT(followed(40), kFewWarps);
}

TEST_F(SamplePolicy, TimesNoWarpsOfAShortLaunchUnlessManyWavesHideThem) {
  const auto times = [&](uint32_t blocks, uint64_t ns) {
    return !ChooseSamples(FactsOf(blocks), ns, 2, 0).front().TimedPages().empty();
  };
  EXPECT_FALSE(times(kSms, 25'000));
  EXPECT_TRUE(times(kSms, 50'000));
  EXPECT_TRUE(times(20 * 8 * kSms, 25'000));
}

TEST_F(SamplePolicy, WatchesAGridOfMillionsOfWarpsUntilItsChoiceIsHidden) {
  map.tested_axes = map.grid_axes = 2;
  const SampleFacts launch = FactsOf(500'000, 256);
  EXPECT_TRUE(HidesTwin(launch, {.watched = {.ns = static_cast<uint32_t>(WatchNs(launch))}}));
}

TEST_F(SamplePolicy, TimesNoWarpsWhereTheirClocksWouldShow) {
  const auto times = [&](uint32_t blocks) {
    return !ChooseSamples(FactsOf(blocks, 32), kLongLaunchNs, 2, 0).front().TimedPages().empty();
  };
  EXPECT_TRUE(times(kSms));
  map.timed_loops = {
      {.instructions = 8, .cycles = 30, .added_instructions = 7, .added_cycles = 30}};
  EXPECT_FALSE(times(kSms));
  EXPECT_TRUE(times(1'000'000));
}

TEST_F(SamplePolicy, AsksForLongerLaunchesWhereATwinCostsMore) {
  EXPECT_GT(ShortestNs(0, /*stream_is_busy=*/true), 0U);
  EXPECT_GT(ShortestNs(0, /*stream_is_busy=*/false), ShortestNs(0, /*stream_is_busy=*/true));
  EXPECT_GT(ShortestNs(2, /*stream_is_busy=*/true), ShortestNs(1, /*stream_is_busy=*/true));
}

TEST_F(SamplePolicy, HidesTheSwapOnlyInARowAsLongAsALoneLaunchMustBe) {
  const SampleFacts launch = FactsOf(kSms);
  const uint64_t lone_ns = ShortestNs(launch, /*stream_is_busy=*/false);
  const auto hides = [&](uint64_t ns, uint64_t launches, bool is_busy) {
    const LengthEvidence evidence = {
        .known_ns = ns, .stream_is_busy = is_busy, .launches_in_row = launches};
    EXPECT_EQ(MayHideTwin(launch.shape, evidence), HidesTwin(launch, evidence));
    return HidesTwin(launch, evidence);
  };
  EXPECT_TRUE(hides(lone_ns, 0, false));
  EXPECT_FALSE(hides(lone_ns / 5, 2, true));
  EXPECT_TRUE(hides(lone_ns / 5, 5, true));
  EXPECT_FALSE(hides(lone_ns / 5, kLongRow, false));
  EXPECT_FALSE(hides(2000, 10 * kLongRow, true));
}

TEST_F(SamplePolicy, WatchesLongEnoughToDecideButNotForEver) {
  EXPECT_EQ(WatchNs(FactsOf(kSms)), 0U);
  EXPECT_GT(WatchNs(FactsOf(100 * kSms)), 0U);
  map.longest_loop = 10;
  SampleFacts launch = FactsOf(1);
  for (const size_t copies : {0, 1, 2}) {
    launch.constant_copies = copies;
    const Watched watched = {.ns = static_cast<uint32_t>(WatchNs(launch))};
    EXPECT_GE(LeastNs(launch.shape, {.watched = watched}),
              ShortestNs(copies, /*stream_is_busy=*/false));
  }
  launch.constant_copies = 100'000;
  EXPECT_LT(WatchNs(launch), kLongLaunchNs);
}

TEST_F(SamplePolicy, RefusesWarpsTooBriefForTheirChoice) {
  // Each SM has 6,000 warps, and takes so long for each.
  const auto hides = [&](uint64_t warp_ns) {
    return HidesTwin(
        FactsOf(750 * kSms, 256),
        {.known_ns = 6000 * warp_ns, .stream_is_busy = true, .launches_in_row = kLongRow});
  };
  EXPECT_FALSE(hides(6));
  EXPECT_TRUE(hides(14));
  map.tested_axes = map.grid_axes = 3;
  EXPECT_FALSE(hides(14));
  EXPECT_TRUE(hides(30));
}

TEST_F(SamplePolicy, RefusesBlocksTooBriefWhereFewAreResident) {
  SampleFacts launch = FactsOf(1000 * kSms, 32);
  const LengthEvidence evidence = {
      .known_ns = 200'000, .stream_is_busy = true, .launches_in_row = kLongRow};
  EXPECT_TRUE(HidesTwin(launch, evidence));
  launch.resident_blocks = 1;
  EXPECT_FALSE(HidesTwin(launch, evidence));
}

TEST_F(SamplePolicy, RisksNoLaunchOfVeryManyWarpsBehindAQueue) {
  const Watched alone = {.ns = kLongLaunchNs};
  const Watched queued = {.ns = kLongLaunchNs, .behind_other_work = true};
  const SampleFacts large = FactsOf(200 * kSms, 1024);
  EXPECT_TRUE(
      HidesTwin(large, {.watched = alone, .stream_is_busy = true, .launches_in_row = kLongRow}));
  EXPECT_FALSE(
      HidesTwin(large, {.watched = queued, .stream_is_busy = true, .launches_in_row = kLongRow}));
  EXPECT_LT(GuessNodeNs(large, /*is_one_of_few=*/true), ShortestNs(large, /*stream_is_busy=*/true));
  EXPECT_TRUE(HidesTwin(FactsOf(kSms, 1024),
                        {.watched = queued, .stream_is_busy = true, .launches_in_row = kLongRow}));
  // So many small blocks take long enough just to start.
  EXPECT_TRUE(
      HidesTwin(FactsOf(1000 * kSms, 128), {.stream_is_busy = true, .launches_in_row = kLongRow}));
}

TEST_F(SamplePolicy, TestsNoBlocksByFewerAxesThanTheGridHas) {
  map.grid_axes = 2;
  SampleFacts launch = FactsOf(10'000);
  EXPECT_LT(ChooseSamples(launch, kLongLaunchNs, 2, 0).front().CandidateShare(), 0.1);
  launch.shape.grid[1] = 2;
  for (const sass::SampledLaunch& sample : ChooseSamples(launch, kLongLaunchNs, 2, 0)) {
    EXPECT_EQ(sample.request.block_step, 0U);
    EXPECT_LT(sample.request.block_seed, sample.request.block_bound);
  }
}

TEST_F(SamplePolicy, AsksBriefWarpsForMoreSnapshotsIfTheyAreSmall) {
  const auto sample = [&] { return ChooseSamples(FactsOf(250 * kSms), 25'000, 2, 0).front(); };
  const sass::SampledLaunch small = sample();
  map.rows = 60;
  const sass::SampledLaunch large = sample();
  EXPECT_GT(small.Followed().size(), 2 * large.Followed().size());
  EXPECT_LT(4 * small.request.period, large.request.period);
}

TEST_F(SamplePolicy, GoesEasyOnPipelinesAndAsserts) {
  const SampleFacts launch = FactsOf(kSms, 384);
  const auto sample = [&](uint64_t ns) { return ChooseSamples(launch, ns, 2, 0).front(); };
  const uint64_t shortest_ns = ShortestNs(launch, /*stream_is_busy=*/true);
  const size_t followed = sample(kLongLaunchNs).Followed().size();
  EXPECT_TRUE(sample(25'000).HasSnapshots());
  map.has_mbarriers = true;
  EXPECT_GT(ShortestNs(launch, /*stream_is_busy=*/true), shortest_ns);
  EXPECT_LT(sample(kLongLaunchNs).Followed().size(), followed);
  EXPECT_FALSE(sample(25'000).HasSnapshots());

  map.timed_loops = {{.instructions = 300, .cycles = 1500}};
  EXPECT_FALSE(sample(kLongLaunchNs).TimedPages().empty());
  map.timed_loops[0].has_asserts = true;
  EXPECT_TRUE(sample(kLongLaunchNs).TimedPages().empty());
}

TEST_F(SamplePolicy, TrustsARecordOverAWatch) {
  const LaunchShape shape = FactsOf(kSms).shape;
  EXPECT_LT(LeastNs(shape, {}), 1000U);
  EXPECT_EQ(LeastNs(shape, {.known_ns = 2000, .watched = {.ns = kLongLaunchNs}}), 2000U);
  EXPECT_THAT(LeastNs(shape, {.watched = {.ns = kLongLaunchNs}}),
              testing::AllOf(testing::Gt(kLongLaunchNs / 2), testing::Lt(kLongLaunchNs)));
}

TEST_F(SamplePolicy, RisksOneLargeLaunchBehindAQueue) {
  const LaunchShape large = FactsOf(100 * kSms).shape;
  const Watched queued = {.ns = kLongLaunchNs, .behind_other_work = true};
  const auto risks = [](const LaunchShape& shape, const LengthEvidence& evidence) {
    return LeastNs(shape, evidence) > LeastNs(shape, {});
  };
  EXPECT_TRUE(risks(large, {.watched = queued, .stream_is_busy = true}));
  EXPECT_FALSE(risks(large, {.watched = queued}));
  EXPECT_FALSE(risks(large, {.watched = queued, .stream_is_busy = true, .was_sampled = true}));
  EXPECT_FALSE(risks(FactsOf(1).shape, {.watched = queued, .stream_is_busy = true}));
}

TEST_F(SamplePolicy, GuessesThatOnlyALargeGraphNodeIsLong) {
  map.longest_loop = 10;
  EXPECT_EQ(GuessNodeNs(FactsOf(1), /*is_one_of_few=*/true), 0U);
  const SampleFacts large = FactsOf(100 * kSms);
  EXPECT_GT(GuessNodeNs(large, /*is_one_of_few=*/false), 0U);
  EXPECT_GE(GuessNodeNs(large, /*is_one_of_few=*/true),
            GuessNodeNs(large, /*is_one_of_few=*/false));
}

TEST_F(SamplePolicy, AlwaysOffersASampleAndTheFullestFirst) {
  for (const uint64_t earlier : {0, 1, 100}) {
    size_t shorter_bytes = 0;
    for (uint64_t ns = 1; ns < kLongLaunchNs; ns *= 2) {
      SCOPED_TRACE(testing::Message() << ns << " ns, after " << earlier);
      const auto samples = ChooseSamples(FactsOf(10'000), ns, 2, earlier);
      ASSERT_FALSE(samples.empty());
      EXPECT_GE(samples.front().log_bytes, shorter_bytes);
      shorter_bytes = samples.front().log_bytes;
      for (size_t i = 1; i < samples.size(); ++i) {
        EXPECT_LT(samples[i].log_bytes, samples[i - 1].log_bytes);
      }
    }
  }
}

TEST_F(SamplePolicy, TakesSnapshotsOnlyOfLongLaunches) {
  const SampleFacts launch = FactsOf(10'000);
  EXPECT_FALSE(ChooseSamples(launch, 1000, 2, 0).front().HasSnapshots());
  const auto first = ChooseSamples(launch, kLongLaunchNs, 2, 0);
  EXPECT_TRUE(first.front().HasSnapshots());
  // A kernel's first sample falls back to a census, should the log be full.
  EXPECT_FALSE(first.back().HasSnapshots());
  const auto later = ChooseSamples(launch, kLongLaunchNs, 2, 100);
  EXPECT_TRUE(later.front().HasSnapshots());
  EXPECT_LT(later.front().log_bytes, first.front().log_bytes);
  EXPECT_LT(ChooseStressSamples(launch, 2).front().request.period, first.front().request.period);
}

TEST_F(SamplePolicy, FollowsEveryPlaceOfTheLargestBlock) {
  for (const sass::SampledLaunch& sample :
       ChooseSamples(FactsOf(1000, 1024), kLongLaunchNs, 2, 0)) {
    uint32_t places = 0;
    for (const sass::FollowedWarp& warp : sample.Followed()) places |= 1U << warp.place;
    EXPECT_EQ(places, UINT32_MAX);
  }
}

TEST_F(SamplePolicy, ToleratesOnlyASlightlySlowerTwin) {
  EXPECT_FALSE(TookTooLong(900, 1000));
  EXPECT_FALSE(TookTooLong(1010, 1000));
  EXPECT_TRUE(TookTooLong(1500, 1000));
}

}  // namespace
}  // namespace fpprobe::inject
