#include "sass/analysis/equal_counts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <vector>

namespace fpprobe::sass {
namespace {

using testing::ElementsAre;

// Each block is one instruction. One without successors exits, and those in `may_exit` may.
std::vector<uint32_t> EqualCountsOf(const std::vector<std::vector<uint32_t>>& successors,
                                    const std::set<uint32_t>& may_exit = {},
                                    uint32_t second_routine = UINT32_MAX) {
  std::vector<Instruction> instructions;
  ControlFlow flow;
  for (uint32_t b = 0; b < successors.size(); ++b) {
    const bool exits = successors[b].empty() || may_exit.contains(b);
    instructions.push_back({.flow = exits ? Flow::kExit : Flow::kBranch});
    flow.blocks.push_back({.begin = b,
                           .end = b + 1,
                           .routine = b < second_routine ? 0U : 1U,
                           .successors = successors[b],
                           .reachable = true});
  }
  return FindEqualCounts(instructions, flow);
}

TEST(EqualCounts, JoinWhatComesBeforeAndAfterABranchButNotItsArms) {
  EXPECT_THAT(EqualCountsOf({{1, 2}, {3}, {3}, {}}), ElementsAre(0, 1, 2, 0));
  EXPECT_THAT(EqualCountsOf({{1, 3}, {2}, {3}, {}}), ElementsAre(0, 1, 1, 0));
}

TEST(EqualCounts, KeepALoopApartFromWhatIsAroundIt) {
  EXPECT_THAT(EqualCountsOf({{1}, {1, 2}, {}}), ElementsAre(0, 1, 0));
  EXPECT_THAT(EqualCountsOf({{1}, {2, 3}, {3}, {1, 4}, {}}), ElementsAre(0, 1, 2, 1, 0));
  // A test at the top runs once more than the body.
  EXPECT_THAT(EqualCountsOf({{1}, {2, 3}, {1}, {}}), ElementsAre(0, 1, 2, 0));
}

TEST(EqualCounts, EndWhereAThreadMayExit) {
  EXPECT_THAT(EqualCountsOf({{1}, {2}, {3}, {}}), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(EqualCountsOf({{1}, {2}, {3}, {}}, {1}), ElementsAre(0, 0, 2, 2));
}

TEST(EqualCounts, StayWithinARoutine) {
  EXPECT_THAT(EqualCountsOf({{1}, {}, {3}, {}}, {}, 2), ElementsAre(0, 0, 2, 2));
}

TEST(EqualCounts, KeepAnEndlessLoopApartFromTheWayIntoIt) {
  EXPECT_THAT(EqualCountsOf({{1}, {2}, {1}}), ElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace fpprobe::sass
