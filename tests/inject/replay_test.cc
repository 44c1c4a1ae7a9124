// The made-up driver runs no code, so what happens in a replay is tested on a GPU. This is what
// comes before: the choice of launches and variants, and the refusals.
#include <gmock/gmock.h>

#include <fstream>

#include "inject/host/replay_plan.h"
#include "inject/replay/replay_policy.h"
#include "inject/replay/saved_memory.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<uint64_t> DueAmong(ReplaySchedule schedule, int launches, bool postponing) {
  std::vector<uint64_t> due;
  for (int i = 0; i < launches; ++i) {
    const std::optional<uint64_t> number = schedule.Next();
    if (!number) continue;
    due.push_back(*number);
    if (postponing) schedule.Postpone();
  }
  return due;
}

TEST(ReplaySchedule, WithoutAPlanTheLastLaunchIsInTheSecondHalf) {
  EXPECT_THAT(DueAmong(ReplaySchedule(std::nullopt), 31, false), ElementsAre(1, 2, 4, 8, 16));
}

TEST(ReplaySchedule, EachPlannedLaunchIsPostponedOnlyAFewTimes) {
  EXPECT_THAT(DueAmong(ReplaySchedule(std::set<uint64_t>{2, 20}), 99, true),
              ElementsAre(2, 3, 4, 5, 20, 21, 22, 23));
}

TEST(ReplayPlan, SurvivesItsFile) {
  const ReplayPlan plan = {{"A", {{1, uint64_t{1} << 40}, {32}, {0, 100}, {3}, false}}, {"B", {}}};
  const std::string bytes = EncodeReplayPlan(plan);
  EXPECT_EQ(DecodeReplayPlan(bytes), plan);
  EXPECT_ANY_THROW(DecodeReplayPlan(bytes.substr(0, 2)));
}

// Each as its kinds' numbers, with a line after ":" and an amount after "=".
std::vector<std::string> VariantsOf(const PlannedKernel& plan, uint32_t registers) {
  const ptx::Kernel kernel = ptx::KernelInText(R"(
      .version 8.0
      .target sm_90
      .address_size 64
      .visible .entry MadeUp(.param .u64 p) {
        .reg .f32 x; .reg .b64 at; .reg .pred more;
        ld.param.u64 at, [p];
        ld.global.f32 x, [at];
        .loc 1 10 0
        sqrt.rn.f32 x, x;
      Again:
        .loc 1 20 0
        sqrt.rn.f32 x, x;
        setp.gt.f32 more, x, 2.0;
        @more bra Again;
        st.global.f32 [at], x;
        ret;
      }
      .file 1 "made_up.cu")",
                                               "MadeUp")
                                 .value();
  std::vector<std::string> all;
  for (const Edits& edits : VariantsToTry(kernel, plan, {90, 2048, 32, 65536, 233472, 1024},
                                          {.threads = 256, .registers_per_thread = registers})) {
    std::string& text = all.emplace_back();
    for (const ptx::Edit& edit : edits) {
      text += std::to_string(static_cast<int>(edit.kind));
      if (edit.line) text += ":" + std::to_string(edit.line->line);
      if (edit.amount) text += "=" + std::to_string(*edit.amount);
    }
    EXPECT_EQ(ChangeValues(edits), edits[0].kind < KindOfEdit::kAsserts);
  }
  return all;
}

TEST(VariantsToTry, WholeKernelEditsComeFirstAndThenTheLinesInLoops) {
  EXPECT_THAT(VariantsOf({}, 32), ElementsAre("2", "3", "23", "2:20", "2:10"));
}

TEST(VariantsToTry, CapsAreThoseOfTheNextOccupancyStepsAndOfThePlan) {
  EXPECT_THAT(
      VariantsOf({.register_caps = {24}, .carveouts_percent = {0}, .barred_edits = {2}}, 64),
      ElementsAre("3", "7=24", "7=40", "7=48", "8=0"));
}

TEST(SavedMemory, OverlapsAreJoinedButAllocationsThatTouchAreNot) {
  EXPECT_THAT(WithoutOverlaps({{30, 40}, {}, {10, 20}, {12, 14}, {15, 30}}),
              ElementsAre(FieldsAre(10, 30), FieldsAre(30, 40)));
}

using ReplayMode = RecordingTest;

TEST_F(ReplayMode, SaysOnceWhyAKernelIsRefusedAndRecordsNoLaunch) {
  Record("FPPROBE_MODE=replay", "launch Printing launch NestedLoops");
  const Recording run = Read();
  EXPECT_EQ(run.header.mode(), MODE_REPLAY);
  EXPECT_THAT(run.replay_refusals,
              ElementsAre("Printing: it calls printf",
                          "NestedLoops: it may wait for another kernel or for the host"));
  EXPECT_THAT(run.launches, IsEmpty());
  EXPECT_TRUE(run.ended);
}

TEST_F(ReplayMode, DoesNotWaitForWorkThatMayBeWaiting) {
  Record(
      "FPPROBE_MODE=replay FPPROBE_KERNELS=Straight FAKE_DRIVER_STAYS_BUSY=1 "
      "FAKE_DRIVER_RUNS_TWINS=1",
      "once NestedLoops once Straight");
  EXPECT_THAT(Read().replay_refusals,
              ElementsAre("Straight: unfinished work may be waiting for it"));
}

TEST_F(ReplayMode, ThreadsGoOnAfterADriverCallFails) {
  Record("FPPROBE_MODE=replay FAKE_DRIVER_RUNS_TWINS=1", "once Straight threads 200");
  EXPECT_THAT(Read().replay_refusals,
              testing::Contains(StartsWith("Straight: cuModuleLoadDataEx")));
}

TEST_F(ReplayMode, TakesOnlyPlannedLaunches) {
  std::ofstream(folder() / "plan")
      << EncodeReplayPlan({{"Printing", {{3}}}, {"NestedLoops", {{4}}}});
  Record("FPPROBE_MODE=replay FPPROBE_REPLAY_PLAN=plan",
         "launch NestedLoops launch Straight launch Printing");
  EXPECT_THAT(Read().replay_refusals, ElementsAre("Printing: it calls printf"));
}

TEST_F(ReplayMode, NamesTheKernelInHandOnlyInAFileThatIsThere) {
  std::ofstream(folder() / "plan") << EncodeReplayPlan({{"Straight", {{1, 2}}}});
  const std::string variables = "FPPROBE_MODE=replay FPPROBE_REPLAY_PLAN=plan";
  Record(variables, "launch Straight");
  EXPECT_FALSE(exists(folder() / "plan.progress"));
  std::ofstream(folder() / "plan.progress") << "an earlier kernel\n";
  Record(variables, "launch Straight launch NestedLoops");
  EXPECT_EQ(test::ReadWholeFile(folder() / "plan.progress"), "Straight\n");
}

TEST_F(ReplayMode, CountModeWithPtxProbesSaysWhyAKernelHasNone) {
  Record("FPPROBE_MODE=count FPPROBE_COUNTER=ptx", "launch Printing");
  const Recording run = Read();
  EXPECT_EQ(run.header.mode(), MODE_COUNT);
  EXPECT_THAT(run.refusals, ElementsAre(HasSubstr("it calls printf")));
  EXPECT_THAT(run.replay_refusals, IsEmpty());
}

TEST_F(ReplayMode, APlanMayAskForProbesAlone) {
  std::ofstream(folder() / "plan") << EncodeReplayPlan({{"Printing", {.probed_launches = {2}}}});
  Record("FPPROBE_MODE=replay FPPROBE_REPLAY_PLAN=plan", "launch Printing launch NestedLoops");
  EXPECT_THAT(Read().refusals, ElementsAre(HasSubstr("it calls printf")));
  EXPECT_THAT(Read().replay_refusals, IsEmpty());
}

TEST_F(ReplayMode, AutoModeWithoutTwinsSaysHowToGetCounts) {
  EXPECT_THAT(Record("FPPROBE_MODE=auto FPPROBE_COUNTER=ptx", "launch Straight"),
              ElementsAre(HasSubstr("use FPPROBE_MODE=count FPPROBE_COUNTER=ptx")));
}

TEST_F(ReplayMode, NamesAPlanThatItCannotRead) {
  EXPECT_THAT(Record("FPPROBE_MODE=replay FPPROBE_REPLAY_PLAN=absent"),
              ElementsAre(HasSubstr("absent: can't read the plan of replays (No such file")));
}

}  // namespace
}  // namespace fpprobe::inject
