// A launch-bound program is traced in stretches, and none of its launches is lost or doubled.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "inject/record/kernel_switch.h"
#include "inject/record/launch_kinds.h"
#include "inject/record/stretch_plan.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Lt;

class PlannedProgram {
 public:
  // Returns how many were traced.
  int Launch(int count, uint64_t gap_ns, uint64_t gpu_ns) {
    int traced = 0;
    for (int i = 0; i < count; ++i) traced += plan_.Next(now_ns_ += gap_ns, gpu_ns, phase_) ? 1 : 0;
    return traced;
  }
  void LeaveStretch() {
    for (int i = 0; i < 20'000; ++i) {
      if (Launch(1, 4000, 1000) == 0) return;
    }
    FAIL() << "every launch was traced";
  }
  void BeginPhase() { ++phase_; }

 private:
  StretchPlan plan_;
  uint64_t now_ns_ = 1'000'000'000;
  uint32_t phase_ = 0;
};

TEST(StretchPlan, TracesTheStartOfALaunchBoundProgramAndASixteenthOfTheRest) {
  PlannedProgram program;
  EXPECT_EQ(program.Launch(10'000, 4000, 1000), 10'000);
  EXPECT_THAT(program.Launch(1'600'000, 4000, 1000), AllOf(Gt(95'000), Lt(105'000)));
}

TEST(StretchPlan, TracesAllWhereThatCostsLittleOrTheTimesAreUnknown) {
  EXPECT_EQ(PlannedProgram().Launch(100'000, 20'000, 18'000), 100'000);
  EXPECT_EQ(PlannedProgram().Launch(100'000, 60'000, 1000), 100'000);
  EXPECT_EQ(PlannedProgram().Launch(100'000, 4000, 0), 100'000);
}

TEST(StretchPlan, TracesAgainSoonAfterTheLaunchesSlowDown) {
  PlannedProgram program;
  program.LeaveStretch();
  EXPECT_GE(program.Launch(1000, 1'000'000, 1000), 1000 - 26);
}

TEST(StretchPlan, TakesANewPhaseForANewProgram) {
  PlannedProgram program;
  program.LeaveStretch();
  program.BeginPhase();
  EXPECT_EQ(program.Launch(10'000, 4000, 1000), 10'000);
  program.LeaveStretch();
}

TEST(StretchPlan, ReachesEveryPartOfAStepOfAnyLength) {
  for (const int windows : {2, 8, 15, 16, 17, 32}) {
    PlannedProgram program;
    program.LeaveStretch();
    std::set<int> reached;
    for (int window = 0; window < 300 * windows; ++window) {
      if (program.Launch(StretchPlan::kWindowLaunches, 4000, 1000) > 1) {
        reached.insert(window % windows);
      }
    }
    EXPECT_EQ(std::ssize(reached), windows);
  }
}

// Returns how many needed tracing.
int LaunchOfKind(LaunchKind& kind, int count, uint64_t ns, uint32_t phase = 0) {
  int needed = 0;
  for (int i = 0; i < count; ++i) {
    needed += kind.NextNeedsTracing(phase) ? 1 : 0;
    kind.Learn(1, {.start_ns = 1, .end_ns = 1 + ns});
  }
  return needed;
}

TEST(LaunchKind, NeedsTracingWhileItIsRareInItsPhase) {
  LaunchKind kind{};
  EXPECT_EQ(LaunchOfKind(kind, 1, 5'000'000), 1);
  EXPECT_EQ(LaunchOfKind(kind, 100, 2000), 15);
  EXPECT_EQ(LaunchOfKind(kind, 100, 2000, 1), 16);
}

TEST(LaunchKind, NeedsTracingWhileSlowLaunchesMatter) {
  LaunchKind slow{};
  EXPECT_EQ(LaunchOfKind(slow, 100, 200'000), 100);
  LaunchKind seldom_slow{};
  LaunchOfKind(seldom_slow, 1000, 2000);
  LaunchOfKind(seldom_slow, 1, 1'000'000);
  EXPECT_EQ(LaunchOfKind(seldom_slow, 1000, 2000), 1000);
  EXPECT_THAT(LaunchOfKind(seldom_slow, 10'000, 2000), AllOf(Gt(2000), Lt(3000)));
}

class SwitchedKernels : public testing::Test {
 protected:
  SwitchedKernels() {
    calls.clear();
    disabling = CUPTI_SUCCESS;
    cupti_.cuptiActivityEnable = [](CUpti_ActivityKind) { return calls += "+", CUPTI_SUCCESS; };
    cupti_.cuptiActivityDisable = [](CUpti_ActivityKind) { return calls += "-", disabling; };
  }

  KernelSwitch& records() { return records_; }

  static inline std::string calls;
  static inline CUptiResult disabling = CUPTI_SUCCESS;

 private:
  CuptiApi cupti_;
  KernelSwitch records_{cupti_};
};

TEST_F(SwitchedKernels, StayOnWhileAnyLaunchHoldsThem) {
  EXPECT_TRUE(records().TryOff());
  records().Hold();
  records().Hold();
  records().Release();
  EXPECT_FALSE(records().TryOff());
  records().Release();
  EXPECT_TRUE(records().TryOff());
  EXPECT_TRUE(records().TryOff());
  EXPECT_EQ(calls, "-+-");
}

TEST_F(SwitchedKernels, StayOnAfterARefusal) {
  disabling = CUPTI_ERROR_UNKNOWN;
  EXPECT_FALSE(records().TryOff());
  EXPECT_FALSE(records().TryOff());
  EXPECT_EQ(calls, "-");
}

TEST_F(SwitchedKernels, AreLeftToTheNextClient) {
  records().Close();
  EXPECT_FALSE(records().TryOff());
  EXPECT_EQ(calls, "");
}

class InStretches : public RecordingTest {
 protected:
  static inline const std::string kQuickly = "FAKE_LAUNCH_NS=3000 ";

  // Expects each of the host's launches to be in the trace once.
  Recording RecordAll(const std::string& variables, const std::string& steps) {
    lines_ = Record(kQuickly + variables, steps + " tally made");
    Recording recording = Read();
    std::set<uint32_t> correlations;
    for (const auto* launches : {&recording.launches, &recording.untraced_launches}) {
      for (const Recording::Launch& launch : *launches) correlations.insert(launch.correlation);
    }
    const size_t made = std::stoul(test::ReadWholeFile(folder() / "made"));
    EXPECT_EQ(recording.launches.size() + recording.untraced_launches.size(), made);
    EXPECT_EQ(correlations.size(), made);
    EXPECT_THAT(recording.losses, IsEmpty());
    return recording;
  }

  static auto CountOf(const std::vector<Recording::Launch>& launches, const std::string& kernel) {
    return std::ranges::count(launches, kernel, &Recording::Launch::kernel);
  }

  const std::vector<std::string>& lines() const { return lines_; }

 private:
  std::vector<std::string> lines_;
};

TEST_F(InStretches, TheQuickLaunchesGoUntracedAndTheSlowOnesNever) {
  const Recording recording = RecordAll("", "until-off 40");
  const std::vector<Recording::Launch>& untraced = recording.untraced_launches;
  ASSERT_FALSE(untraced.empty());
  EXPECT_EQ(CountOf(untraced, "Straight"), std::ssize(untraced));
  EXPECT_GT(CountOf(recording.launches, "Calling"), 10);
  EXPECT_EQ(untraced.back().config.block(0), 32U);
  EXPECT_GT(untraced.front().start_ns, recording.launches.at(9999).start_ns);
  EXPECT_LE(untraced.back().start_ns, recording.end.time_ns());
  EXPECT_EQ(std::ranges::count(recording.api_calls, "cuLaunchKernel"),
            std::ssize(untraced) + std::ssize(recording.launches));
  EXPECT_THAT(lines(), ElementsAre(HasSubstr(" launches, " + std::to_string(untraced.size()) +
                                             " counted but not traced")));
}

TEST_F(InStretches, AShortOrGpuBoundOrLeisurelyProgramIsTracedInFull) {
  EXPECT_FALSE(RecordAll("", "quick 20000").untraced_launches.empty());
  EXPECT_THAT(RecordAll("", "quick 10000").untraced_launches, IsEmpty());
  EXPECT_THAT(RecordAll("FAKE_LAUNCH_NS=1300", "quick 20000").untraced_launches, IsEmpty());
  EXPECT_THAT(RecordAll("FAKE_LAUNCH_NS=60000", "quick 20000").untraced_launches, IsEmpty());
}

TEST_F(InStretches, ThreadsLoseNoLaunchAtTheSwitches) {
  EXPECT_FALSE(RecordAll("", "threads-until-off 20").untraced_launches.empty());
}

TEST_F(InStretches, GoOnInANewContext) {
  const Recording recording = RecordAll("", "until-off 1 reset - until-off 1 quick 5000");
  ASSERT_FALSE(recording.untraced_launches.empty());
  EXPECT_GT(recording.untraced_launches.size(), 500U);
}

TEST_F(InStretches, ANewKernelOrShapeIsTraced) {
  const Recording recording =
      RecordAll("", "until-off 1 launch Inlining until-off 1 once Straight");
  EXPECT_EQ(CountOf(recording.launches, "Inlining"), 3);
  EXPECT_EQ(recording.launches.back().config.block(0), 128U);
}

TEST_F(InStretches, EveryProbedLaunchHasItsRecord) {
  const Recording recording = RecordAll(
      "FAKE_DRIVER_RUNS_TWINS=1 FAKE_DRIVER_SMS=4 FPPROBE_MODE=auto FPPROBE_PROBE_BUDGET=100",
      "until-off 1 quick 40000 wait -");
  EXPECT_FALSE(recording.samples.empty());
  EXPECT_EQ(std::ranges::count_if(recording.launches,
                                  [](const auto& launch) { return launch.config.probed(); }),
            std::ssize(recording.samples));
  EXPECT_FALSE(recording.untraced_launches.empty());
}

TEST_F(InStretches, ANewRangeOrACaptureIsTracedFromItsStart) {
  for (const char* steps :
       {"push new quick 9000 pop -",
        "call cuStreamBeginCaptureToCig call cuStreamEndCaptureToCig quick 9000"}) {
    const Recording recording = RecordAll("", std::string("until-off 1 ") + steps);
    ASSERT_FALSE(recording.untraced_launches.empty());
    EXPECT_LT(recording.untraced_launches.back().correlation,
              recording.launches.at(recording.launches.size() - 9000).correlation);
  }
}

TEST_F(InStretches, SomeSettingsAndReleasesTraceEveryLaunch) {
  for (const char* variables :
       {"FPPROBE_TRACING=all", "FPPROBE_MODE=count FPPROBE_KERNELS=none", "FPPROBE_SAMPLING=1",
        "FAKE_CUPTI_VERSION=26", "FAKE_CUPTI_VERSION=130400"}) {
    EXPECT_THAT(RecordAll(variables, "quick 20000").untraced_launches, IsEmpty()) << variables;
  }
}

TEST_F(InStretches, WorkThatPassesNoCallbackEndsThem) {
  Record(kQuickly, "graphs 1 quick 20000");
  EXPECT_THAT(Read().untraced_launches, IsEmpty());
}

TEST_F(InStretches, ALaterClientGetsAllItsRecords) {
  EXPECT_THAT(Record(kQuickly, "until-off 1 cupti records quick 20000 profiled 20000"),
              Contains(HasSubstr("a profiler of its own")));
  EXPECT_FALSE(Read().untraced_launches.empty());
}

}  // namespace
}  // namespace fpprobe::inject
