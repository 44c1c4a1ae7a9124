// Which warps are followed, and what is read from their log. No GPU wrote these logs.
#include "sass/sampling/log_reader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <utility>
#include <vector>

namespace fpprobe::sass {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr uint32_t kLoopTicks = 5;
constexpr uint32_t kLoopAddress = 0x40;
constexpr SampleMap::Word kFirstRow = {SampleMap::Word::Place::kRow, 1};
constexpr SampleMap::Word kSecondRow = {SampleMap::Word::Place::kRow, 2};

// Four instructions that run once, and a loop of ten whose snapshot has two rows.
SampleMap MapOfALoop() {
  return {
      .runs = {{0, 4, SampleMap::Counter{}},
               {kLoopAddress, 10, SampleMap::Counter{log_page::kFirstCounter, 0, 32}, kLoopTicks}},
      .snapshots = {{.run = 1}},
      .rows = 3,
      .most_ticks = kLoopTicks};
}

struct MadeUpLog {
  MadeUpLog(SampleMap its_map, uint32_t blocks, uint32_t block_warps, SampleDose dose,
            uint64_t launch_number = 1)
      : map(std::move(its_map)),
        launch(map, blocks, block_warps, dose, launch_number),
        words(launch.log_bytes / log_page::kWordBytes) {}

  uint32_t* Page(uint32_t page) {
    return &words.at(size_t{page} * launch.request.page_bytes / log_page::kWordBytes);
  }

  // Writes the census of each followed warp, which made `trips_of` its place in the block.
  template <typename Trips>
  MadeUpLog& EndWarps(Trips trips_of) {
    for (const FollowedWarp& warp : launch.Followed()) {
      const uint32_t trips = trips_of(warp.place);
      int64_t countdown = int64_t{trips} * kLoopTicks - warp.first_wait;
      uint32_t interval = warp.first_wait + launch.request.period;
      for (; countdown >= 0; interval *= 2) countdown -= interval;
      Page(warp.page)[log_page::kInterval] = 0U - interval;
      Page(warp.page)[log_page::kCountdown] = static_cast<uint32_t>(countdown);
      Page(warp.page)[log_page::kFirstCounter] = trips;
    }
    return *this;
  }
  MadeUpLog& EndWarpsAfter(uint32_t trips) {
    return EndWarps([&](uint32_t) { return trips; });
  }

  // Of page 0.
  uint32_t* Row(uint32_t row, uint32_t snapshot = 0) {
    return Page(0) + log_page::RowOffset(row) / log_page::kWordBytes +
           size_t{snapshot} * kWarpLanes;
  }
  void BeginSnapshot(uint32_t active_lanes, uint32_t snapshot = 0, uint32_t number = 1) {
    Row(0, snapshot)[log_page::kActiveLanes] = active_lanes;
    Row(0, snapshot)[log_page::kNumber] = number;
  }

  std::optional<EstimatedCounts> Read() const { return ReadLog(map, launch, words); }

  SampleMap map;
  SampledLaunch launch;
  std::vector<uint32_t> words;
};

constexpr SampleDose kSomeWarps = {.warps = 64, .period = 100};

TEST(SampledLaunch, ListsTheWarpsThatWouldChooseThemselves) {
  const SampleMap map = MapOfALoop();
  std::mt19937 random(1);
  for (uint64_t launch_number = 0; launch_number < 500; ++launch_number) {
    const uint32_t blocks = 1 + random() % (launch_number % 2 == 0 ? 8 : 2000);
    const uint32_t block_warps = 1 + random() % 32;
    const uint32_t dose = 1 + random() % 200;
    SCOPED_TRACE(testing::Message() << dose << " of " << blocks << " x " << block_warps);
    const SampledLaunch launch(map, blocks, block_warps, {dose, 100}, launch_number);
    std::vector<std::pair<uint32_t, uint32_t>> expected;
    for (uint64_t number = 0; number < uint64_t{blocks} * block_warps; ++number) {
      const uint64_t sum = number * launch.request.step + launch.request.seed;
      if (static_cast<uint32_t>(sum) < launch.request.step) {
        expected.emplace_back(sum >> 32, number / blocks);
      }
    }
    std::vector<std::pair<uint32_t, uint32_t>> followed;
    for (const FollowedWarp& warp : launch.Followed()) {
      followed.emplace_back(warp.page, warp.place);
      ASSERT_LE((warp.page + size_t{1}) * map.PageBytes(), launch.log_bytes);
      ASSERT_THAT(warp.first_wait, testing::AllOf(testing::Ge(1U), testing::Le(100U)));
    }
    ASSERT_EQ(followed, expected);
    ASSERT_NEAR(followed.size(), std::min(dose, blocks * block_warps),
                dose < blocks * block_warps ? 1 : 0);
  }
}

TEST(SampledLaunch, RulesOutMostBlocksAndNoneWithAChosenWarp) {
  for (const uint32_t blocks : {1U, 7U, 132U, 1000U, 32'768U, 103'680U}) {
    for (const uint32_t block_warps : {1U, 3U, 8U, 32U}) {
      for (const SampleDose dose : {SampleDose{61}, {61, 0, true}, {251, 0, true}}) {
        SCOPED_TRACE(testing::Message() << blocks << " of " << block_warps << ", " << dose.warps);
        const SampledLaunch launch(MapOfALoop(), blocks, block_warps, dose, blocks + block_warps);
        const SampleRequest& request = launch.request;
        uint32_t candidates = 0;
        uint32_t missed = 0;
        for (uint32_t block = 0; block < blocks; ++block) {
          const bool passes = block * request.block_step + request.block_seed < request.block_bound;
          candidates += passes ? 1 : 0;
          for (uint32_t place = 0; place < block_warps && !passes; ++place) {
            const uint32_t sum = (place * blocks + block) * request.wide_step + request.wide_seed;
            missed += sum < request.wide_step ? 1 : 0;
          }
        }
        EXPECT_EQ(missed, 0U);
        EXPECT_NEAR(candidates, launch.CandidateShare() * blocks, dose.warps * 4);
        EXPECT_LE(candidates, 600 + blocks / 8);
      }
    }
  }
}

TEST(SampledLaunch, ForACensusHasSmallPagesAndRoomForALateSnapshot) {
  const SampleMap map = MapOfALoop();
  const SampledLaunch launch(map, 10, 1, {.warps = 64}, 1);
  EXPECT_FALSE(launch.HasSnapshots());
  EXPECT_EQ(launch.log_bytes, 9 * log_page::kCensusBytes + map.PageBytes());
}

TEST(SampleLog, OfEveryWarpIsExact) {
  const EstimatedCounts estimate = MadeUpLog(MapOfALoop(), 8, 2, kSomeWarps)
                                       .EndWarps([trips = 0U](uint32_t) mutable { return ++trips; })
                                       .Read()
                                       .value();
  EXPECT_EQ(estimate.followed_warps, 16U);
  EXPECT_THAT(estimate.counts.runs,
              ElementsAre(FieldsAre(0, 4, 16, 0), FieldsAre(kLoopAddress, 10, 16 * 17 / 2, 0)));
  EXPECT_EQ(estimate.issues_error, 0U);
}

TEST(SampleLog, ScalesEachPlaceInTheBlockOnItsOwn) {
  for (const SampleDose dose : {kSomeWarps, SampleDose{.warps = 64}}) {
    const EstimatedCounts estimate =
        MadeUpLog(MapOfALoop(), 1000, 3, dose)
            .EndWarps([](uint32_t place) { return place == 0 ? 700 : 1; })
            .Read()
            .value();
    EXPECT_EQ(estimate.counts.runs.at(0).warps, 3000U);
    EXPECT_EQ(estimate.counts.runs.at(1).warps, 702'000U);
    EXPECT_EQ(estimate.issues_error, 0U);
  }
}

TEST(SampleLog, StatesAnErrorThatMatchesTheScatterOfItsEstimates) {
  constexpr int kLaunches = 200;
  std::mt19937 random(1);
  double squares = 0;
  double stated = 0;
  for (int number = 0; number < kLaunches; ++number) {
    const EstimatedCounts estimate = MadeUpLog(MapOfALoop(), 5000, 2, kSomeWarps, number)
                                         .EndWarps([&](uint32_t) { return random() % 101; })
                                         .Read()
                                         .value();
    squares += std::pow(static_cast<double>(estimate.counts.runs.at(1).warps) - 500'000, 2);
    stated += static_cast<double>(estimate.runs.at(1).warps_error) / kLaunches;
    ASSERT_NEAR(estimate.issues_error, 10 * estimate.runs[1].warps_error, 10);
  }
  EXPECT_NEAR(std::sqrt(squares / kLaunches) / stated, 1, 0.15);
}

TEST(SampleLog, CountsTheOneRunWithoutACounterByItsTicks) {
  SampleMap map = MapOfALoop();
  map.runs[1].counter.reset();
  for (const uint32_t trips : {1, 30, 100'000}) {
    const auto estimate = MadeUpLog(map, 100, 4, kSomeWarps).EndWarpsAfter(trips).Read();
    EXPECT_EQ(estimate.value().counts.runs.at(1).warps, 400 * trips);
  }
}

TEST(SampleLog, UnpacksCountersThatShareAWordAndLeavesOutWhatNeverRan) {
  SampleMap map;
  for (const uint8_t shift : {0, 6, 12}) {
    map.runs.push_back(
        {shift * kInstructionBytes, 6, SampleMap::Counter{log_page::kFirstCounter, shift, 6}});
  }
  const auto estimate =
      MadeUpLog(map, 1, 1, {.warps = 1}).EndWarpsAfter(1 << 18 | 32 << 12 | 3).Read();
  EXPECT_THAT(estimate.value().counts.runs,
              ElementsAre(FieldsAre(0, 6, 3, 0), FieldsAre(12 * kInstructionBytes, 6, 32, 0)));
}

TEST(SampleLog, ThatIsEmptyOrLacksAWarpGivesNoEstimate) {
  for (const SampleDose dose : {kSomeWarps, SampleDose{.warps = 64}}) {
    MadeUpLog log(MapOfALoop(), 100, 4, dose);
    EXPECT_FALSE(log.Read());
    EXPECT_TRUE(log.EndWarpsAfter(10).Read());
    log.Page(log.launch.Followed().back().page)[log_page::kInterval] = 0;
    EXPECT_FALSE(log.Read());
  }
  EXPECT_FALSE(MadeUpLog(MapOfALoop(), 100, 4, {.warps = 0}).Read());
}

TEST(SampleLog, WithAnOverflowedIntervalGivesNoEstimateIfACountRestsOnIt) {
  MadeUpLog log(MapOfALoop(), 1, 1, kSomeWarps);
  log.EndWarpsAfter(10).Page(0)[log_page::kInterval] *= 3;
  EXPECT_TRUE(log.Read());
  log.map.runs[1].counter.reset();
  EXPECT_FALSE(log.Read());
}

TEST(SampleLog, ScalesTheValuesOfActiveLanesToAllPasses) {
  SampleMap map = MapOfALoop();
  map.snapshots[0].sites = {{.address = kLoopAddress,
                             .operations = {{.inputs = {{.high = kFirstRow}},
                                             .result = SampleMap::Value{.high = kSecondRow}}}}};
  MadeUpLog log(map, 1, 1, kSomeWarps);
  log.EndWarpsAfter(100).BeginSnapshot(0xff);
  log.BeginSnapshot(0xffff, 1);
  constexpr auto kSubnormal = std::bit_cast<uint32_t>(-1e-40F);
  constexpr auto kInfinite = std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());
  log.Row(1)[0] = log.Row(1)[1] = log.Row(1)[2] = log.Row(2)[0] = kSubnormal;
  log.Row(1)[3] = std::bit_cast<uint32_t>(-0.0F);
  log.Row(1)[4] = std::bit_cast<uint32_t>(std::numeric_limits<float>::min());
  // Only two of these three results are new, and lane 8 is idle.
  log.Row(1)[5] = log.Row(2)[5] = log.Row(2)[6] = log.Row(2)[7] = kInfinite;
  log.Row(1)[8] = kSubnormal;
  const EstimatedCounts estimate = log.Read().value();
  EXPECT_EQ(estimate.counts.runs.at(1).threads, 1200U);
  EXPECT_THAT(estimate.counts.values,
              ElementsAre(FieldsAre(kLoopAddress, ElementsAre(150, 50, 0, 0, 0, 0, 100, 0), true)));
  EXPECT_EQ(estimate.runs.at(1).snapshots, 2U);
  EXPECT_EQ(estimate.subnormal_snapshots, 1U);
  EXPECT_EQ(estimate.sampled_operations, 24U);
}

TEST(SampleLog, TellsADoubleByBothOfItsWordsAndHeedsAGuard) {
  SampleMap map = MapOfALoop();
  const SampleMap::Lanes unless_low = {kSecondRow, true};
  map.snapshots[0].guards = {{kLoopAddress, unless_low}};
  map.snapshots[0].sites = {
      {.address = kLoopAddress,
       .operations = {{.inputs = {{FloatType::kFp64, kFirstRow, kSecondRow}}}}}};
  MadeUpLog log(map, 1, 1, kSomeWarps);
  log.EndWarpsAfter(1).BeginSnapshot(0xf);
  log.Row(2)[0] = 1;
  // The least normal double, whose upper word would be a subnormal float.
  log.Row(1)[1] = 0x00100000;
  const ExecutedCounts counts = log.Read().value().counts;
  EXPECT_THAT(counts.values,
              ElementsAre(FieldsAre(kLoopAddress, ElementsAre(1, 0, 0, 0, 0, 0, 0, 0), true)));
  EXPECT_THAT(counts.guards, ElementsAre(FieldsAre(kLoopAddress, 3)));
}

TEST(SampleLog, CountsSectorsAndBankConflicts) {
  const auto spread = [](uint32_t stride, uint32_t bank_bytes) {
    SampleMap map = MapOfALoop();
    map.snapshots[0].accesses = {{kLoopAddress, {}, kFirstRow, 0, bank_bytes}};
    MadeUpLog log(map, 1, 1, kSomeWarps);
    log.EndWarpsAfter(100).BeginSnapshot(UINT32_MAX);
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) log.Row(1)[lane] = lane * stride;
    return log.Read().value().counts.accesses.at(0).spread;
  };
  EXPECT_THAT((std::vector{spread(0, 0), spread(4, 0), spread(128, 0)}), ElementsAre(1, 4, 32));
  EXPECT_THAT(
      (std::vector{spread(0, 4), spread(4, 4), spread(8, 4), spread(128, 4), spread(16, 16)}),
      ElementsAre(1, 1, 2, 32, 1));
}

TEST(SampleLog, DoubtsACountThatAssumesConvergenceOnlyWhereLanesDiverged) {
  const auto error = [](bool assumes_convergence, uint32_t second_lanes) {
    SampleMap map = MapOfALoop();
    map.runs.push_back({0x100, 10, map.runs[1].counter, 0, assumes_convergence});
    map.snapshots.push_back({.run = 2});
    MadeUpLog log(map, 1, 1, kSomeWarps);
    log.EndWarpsAfter(100).BeginSnapshot(0xffff);
    log.BeginSnapshot(second_lanes, 1, /*number=*/2);
    return log.Read().value().issues_error;
  };
  EXPECT_GT(error(true, 0xff), 0U);
  EXPECT_GT(error(true, 0x1), error(true, 0xff));
  EXPECT_EQ(error(true, 0xffff), 0U);
  EXPECT_EQ(error(false, 0xff), 0U);
}

TEST(SampleLog, SkipsASnapshotWhoseNumberTheMapLacks) {
  MadeUpLog log(MapOfALoop(), 1, 1, kSomeWarps);
  log.EndWarpsAfter(100).BeginSnapshot(UINT32_MAX, 0, /*number=*/2);
  EXPECT_EQ(log.Read().value().runs.at(1).snapshots, 0U);
}

}  // namespace
}  // namespace fpprobe::sass
