#include "inject/probe/schedule.h"

#include <gmock/gmock.h>

#include <functional>
#include <vector>

namespace fpprobe::inject {
namespace {

class Schedules : public testing::Test {
 protected:
  static LaunchShape Row(uint32_t blocks) { return {.grid = {blocks, 1, 1}, .block = {32, 1, 1}}; }

  // Samples each launch that is due. `blocks_of` is given its number.
  std::vector<uint64_t> SampledOf(uint32_t launches,
                                  const std::function<uint32_t(uint32_t)>& blocks_of) {
    std::vector<uint64_t> sampled;
    for (uint32_t number = 1; number <= launches; ++number) {
      const Schedule::Turn turn = schedule.Next(Row(blocks_of(number)));
      if (!turn.due) continue;
      schedule.MarkProbed(turn);
      sampled.push_back(turn.number);
    }
    return sampled;
  }

  void Watch(uint32_t blocks, Watched watched) {
    schedule.NoteWatched(schedule.Next(Row(blocks)), Row(blocks), watched);
  }
  Watched WatchedForNext(uint32_t blocks) {
    return schedule.WatchedFor(schedule.Next(Row(blocks)), Row(blocks));
  }

  Schedule schedule;
};

TEST_F(Schedules, SampleTheSecondLaunchAndThenAtGrowingGaps) {
  EXPECT_THAT(SampledOf(300, [](uint32_t) { return 1U; }),
              testing::ElementsAre(2, 4, 8, 16, 32, 64, 128, 256));
  EXPECT_EQ(schedule.probes(), 8U);
}

TEST_F(Schedules, SampleTheSecondLaunchOfANewShape) {
  EXPECT_THAT(SampledOf(30, [](uint32_t number) { return number < 20 ? 1U : 2U; }),
              testing::ElementsAre(2, 4, 8, 16, 21));
}

TEST_F(Schedules, PassTheTurnOfAShapesFirstLaunchOn) {
  EXPECT_THAT(SampledOf(15, [](uint32_t number) { return number == 8 ? 2U : 1U; }),
              testing::ElementsAre(2, 4, 9));
}

TEST_F(Schedules, NeverSampleTwoLaunchesInARow) {
  const std::vector<uint64_t> sampled =
      SampledOf(60, [](uint32_t number) { return 1 + number % 5; });
  ASSERT_GE(sampled.size(), 5U);
  for (size_t i = 1; i < sampled.size(); ++i) EXPECT_GT(sampled[i], sampled[i - 1] + 1);
}

TEST_F(Schedules, SampleAFewLaunchesOfAKernelWhoseShapesNeverRepeat) {
  const std::vector<uint64_t> sampled = SampledOf(1000, [](uint32_t number) { return number; });
  ASSERT_THAT(sampled, testing::SizeIs(testing::AllOf(testing::Gt(1U), testing::Lt(12U))));
  EXPECT_THAT(sampled.front(), testing::AllOf(testing::Gt(1U), testing::Lt(10U)));
  EXPECT_EQ(sampled.back(), 512U);
}

TEST_F(Schedules, TryARefusedKernelEverLessOften) {
  std::vector<uint64_t> attempts;
  for (int launch = 0; launch < 10'000; ++launch) {
    const Schedule::Turn turn = schedule.Next(Row(1));
    if (!turn.due) continue;
    attempts.push_back(turn.number);
    schedule.BackOff(turn);
  }
  ASSERT_THAT(attempts, testing::SizeIs(testing::AllOf(testing::Gt(2U), testing::Lt(500U))));
  EXPECT_EQ(attempts[1], attempts[0] + 1);
  EXPECT_GT(attempts.back(), 5000U);
}

TEST_F(Schedules, RememberWhatWasSeenOfEachShape) {
  Watch(10, {.ns = 700});
  Watch(20, {.ns = 300, .behind_other_work = true});
  EXPECT_THAT(WatchedForNext(10), testing::FieldsAre(700, false));
  EXPECT_THAT(WatchedForNext(20), testing::FieldsAre(300, true));
}

TEST_F(Schedules, JudgeANewShapeBySmallerOnesThatRanAlone) {
  Watch(10, {.ns = 200});
  Watch(20, {.ns = 100});
  Watch(30, {.ns = 800, .behind_other_work = true});
  Watch(50, {.ns = 900});
  EXPECT_EQ(WatchedForNext(40).ns, 200U);
  EXPECT_EQ(WatchedForNext(5).ns, 0U);
}

}  // namespace
}  // namespace fpprobe::inject
