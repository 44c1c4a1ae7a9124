// Which warps are timed, and what is read from their pages. No GPU wrote these logs.
#include "sass/sampling/clock_reader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace fpprobe::sass {
namespace {

using testing::Each;
using testing::Field;
using testing::IsEmpty;

constexpr SampleDose kTimedDose = {.warps = 61, .period = 100, .timed = true};
constexpr uint32_t kTimedBlocks = 1000;
constexpr uint32_t kLoadAddress = 0x10;

// Ten instructions, one of which waits for a load.
struct MadeUpClocks {
  // Each timed warp starts `step_ns` after the one before.
  MadeUpClocks& EndWarps(uint32_t first_ns, uint32_t step_ns, uint32_t running, uint32_t waiting) {
    for (const uint32_t number : launch.TimedPages()) {
      uint32_t* page = Page(number);
      page[timed_page::kStartNs] = first_ns += step_ns;
      page[timed_page::kEndNs] = first_ns + kLifeNs;
      page[timed_page::kFirstSum] = running;
      page[timed_page::kFirstSum + 1] = waiting;
    }
    return *this;
  }
  uint32_t* Page(uint32_t number) {
    return &words.at((launch.request.timed_offset + size_t{number} * timed_page::kBytes) /
                     log_page::kWordBytes);
  }
  std::optional<EstimatedTimes> Read() const {
    return ReadClocks(map, launch, {.runs = {{0, 10, kTimedBlocks, 0}}}, words);
  }

  static constexpr uint32_t kLifeNs = 5000;
  SampleMap map = {.runs = {{.address = 0, .instructions = 10, .cycles = 90}},
                   .sums = {{}, {Wait::kMemory, {{.address = 0x50, .awaited = {kLoadAddress}}}}}};
  SampledLaunch launch{map, kTimedBlocks, 1, kTimedDose, 1};
  std::vector<uint32_t> words = std::vector<uint32_t>(launch.log_bytes / log_page::kWordBytes);
};

TEST(TimedWarps, AreThoseThatWouldChooseThemselvesAndAreNotFollowed) {
  const SampleMap map = MadeUpClocks().map;
  std::mt19937 random(1);
  for (uint64_t launch_number = 0; launch_number < 200; ++launch_number) {
    const uint32_t blocks = 8 + random() % (launch_number % 2 == 0 ? 20 : 2000);
    const uint32_t block_warps = 1 + random() % 32;
    SCOPED_TRACE(testing::Message() << blocks << " x " << block_warps);
    const SampledLaunch launch(map, blocks, block_warps, kTimedDose, launch_number);
    const SampleRequest& request = launch.request;
    std::vector<uint32_t> timed;
    size_t followed = 0;
    for (uint64_t number = 0; number < uint64_t{blocks} * block_warps; ++number) {
      const uint64_t wide = number * request.wide_step + request.wide_seed;
      if (static_cast<uint32_t>(wide) >= request.wide_step) continue;
      if (static_cast<uint32_t>(number * request.step + request.seed) < request.step) {
        ++followed;
      } else {
        timed.push_back(wide >> 32);
      }
    }
    ASSERT_EQ(followed, launch.Followed().size());
    ASSERT_EQ(launch.TimedPages(), timed);
    ASSERT_FALSE(timed.empty());
    ASSERT_LE(request.timed_offset + (timed.back() + size_t{1}) * timed_page::kBytes,
              launch.log_bytes);
  }
}

TEST(TimedWarps, AreLeftOutOfAFewBlocksAndUnlessAskedFor) {
  const SampleMap map = MadeUpClocks().map;
  EXPECT_THAT(SampledLaunch(map, 7, 32, kTimedDose, 1).TimedPages(), IsEmpty());
  EXPECT_THAT(SampledLaunch(map, 700, 32, {.warps = 61}, 1).TimedPages(), IsEmpty());
}

TEST(WarpClocks, ChargeAWaitToItsLoadLessWhatTheReadingsTook) {
  const EstimatedTimes times = MadeUpClocks().EndWarps(1, 1, 100, 610).Read().value();
  EXPECT_THAT(times.shares, testing::UnorderedElementsAre(
                                testing::FieldsAre(kLoadAddress, 1, Wait::kMemory, 600'000),
                                testing::FieldsAre(0, 10, Wait::kRunning, 110'000)));
}

TEST(WarpClocks, CountStartsFromTheEarliestWhenTheClockWrapsRound) {
  const EstimatedTimes times = MadeUpClocks().EndWarps(UINT32_MAX - 95, 10, 1, 1).Read().value();
  // The tenth is the first to start after the wrap.
  ASSERT_GE(times.lives.size(), 10U);
  for (size_t i = 0; i < times.lives.size(); ++i) ASSERT_EQ(times.lives[i].start_ns, 10 * i);
  EXPECT_THAT(times.lives, Each(Field(&EstimatedTimes::Life::duration_ns, MadeUpClocks::kLifeNs)));
}

TEST(WarpClocks, GiveNothingIfAWarpIsMissingAndNoCyclesThatOutlastAWarp) {
  MadeUpClocks clocks;
  EXPECT_FALSE(clocks.Read());
  uint32_t* page = clocks.EndWarps(1, 1, 100, 600).Page(clocks.launch.TimedPages().back());
  page[timed_page::kFirstSum] = 100 * MadeUpClocks::kLifeNs;
  EXPECT_THAT(clocks.Read().value().shares, IsEmpty());
  page[timed_page::kStartNs] = page[timed_page::kEndNs] = 0;
  EXPECT_FALSE(clocks.Read());
}

}  // namespace
}  // namespace fpprobe::sass
