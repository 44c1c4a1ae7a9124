#include "inject/probe/probe_policy.h"

#include <gmock/gmock.h>

namespace fpprobe::inject {
namespace {

class Policies : public testing::Test {
 protected:
  static constexpr uint64_t kSecondNs = 1'000'000'000;
  static constexpr uint64_t kStartNs = 1000 * kSecondNs;

  ProbePolicy sampling{false, 5, kStartNs};
  ProbePolicy counting{true, 0, kStartNs};
};

TEST_F(Policies, RuleAKernelOutForTheFirstReasonThatHolds) {
  KernelFacts facts = {.name = "ncclKernel", .wanted = false};
  EXPECT_EQ(WhyRuledOut(facts), kLeftOut);
  facts.wanted = true;
  EXPECT_EQ(WhyRuledOut(facts), kModuleUnknown);
  facts.architecture = 80;
  EXPECT_THAT(WhyRuledOut(facts), testing::HasSubstr("no twins for sm_80"));
  facts.architecture = 90;
  EXPECT_THAT(WhyRuledOut(facts), testing::HasSubstr("NCCL"));
  facts.name = "Plain";
  EXPECT_EQ(WhyRuledOut(facts), "");
}

TEST_F(Policies, AffordSomeLoadsAtOnceAndMoreAsTheRunGoesOn) {
  sampling.NoteLoad(kSecondNs / 100);
  EXPECT_TRUE(sampling.HasBudget(kStartNs));
  sampling.NoteLoad(10 * kSecondNs);
  EXPECT_FALSE(sampling.HasBudget(kStartNs + 100 * kSecondNs));
  EXPECT_TRUE(sampling.HasBudget(kStartNs + 201 * kSecondNs));
  // The clock was set back.
  EXPECT_FALSE(sampling.HasBudget(kStartNs - 1));
}

TEST_F(Policies, ChargeWaitsToTheBudget) {
  sampling.NoteWaitForIdle(10 * kSecondNs, /*came=*/true);
  EXPECT_FALSE(sampling.HasBudget(kStartNs));
}

TEST_F(Policies, AffordNothingWithoutABudgetUnlessCounting) {
  EXPECT_FALSE(ProbePolicy(false, 0, kStartNs).HasBudget(kStartNs + kSecondNs));
  counting.NoteLoad(10 * kSecondNs);
  EXPECT_TRUE(counting.HasBudget(kStartNs));
}

TEST_F(Policies, LoadAfterAWaitOnlyWhatIsLostInIt) {
  EXPECT_FALSE(sampling.MayWorkAfterWait(10'000, 0));
  EXPECT_TRUE(sampling.MayWorkAfterWait(kSecondNs, 0));
  EXPECT_FALSE(sampling.MayWorkAfterWait(kSecondNs, kSecondNs / 2));
  EXPECT_TRUE(counting.MayWorkAfterWait(0, kSecondNs));
}

TEST_F(Policies, StopWaitingForAGpuThatIsNeverIdle) {
  EXPECT_EQ(counting.PatienceNs(), 0U);
  sampling.NoteWaitForIdle(1, /*came=*/false);
  EXPECT_GT(sampling.PatienceNs(), 0U);
  for (int i = 0; i < 20; ++i) sampling.NoteWaitForIdle(1, /*came=*/false);
  EXPECT_EQ(sampling.PatienceNs(), 0U);
  sampling.NoteWaitForIdle(1, /*came=*/true);
  EXPECT_GT(sampling.PatienceNs(), 0U);
}

TEST_F(Policies, StopLoadingAheadOnceLoadsHaveTakenLong) {
  EXPECT_GT(sampling.MostNeighbours(), 0U);
  sampling.NoteLoad(kSecondNs);
  counting.NoteLoad(kSecondNs);
  EXPECT_EQ(sampling.MostNeighbours(), 0U);
  EXPECT_GT(counting.MostNeighbours(), 0U);
}

TEST_F(Policies, TidyInATenthOfTheRunAtMost) {
  EXPECT_TRUE(counting.TidiesNow(kStartNs));
  counting.NoteTidying(kStartNs, kSecondNs);
  EXPECT_FALSE(counting.TidiesNow(kStartNs + 9 * kSecondNs));
  EXPECT_TRUE(counting.TidiesNow(kStartNs + 11 * kSecondNs));
}

}  // namespace
}  // namespace fpprobe::inject
