// Twins of real kernels, launched in their place on the made-up driver. That driver also aborts if
// a launch's arguments are not put back.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "inject/probe/graph_nodes.h"
#include "inject/probe/probe_policy.h"
#include "inject/probe/sample_policy.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

class SwappedLaunches : public RecordingTest {
 protected:
  // fake_host launches blocks of 128 threads.
  static constexpr uint64_t kWarpsPerBlock = 4;

  Recording RecordWithTwins(const std::string& variables, const std::string& steps) {
    Record("FAKE_DRIVER_RUNS_TWINS=1 FPPROBE_QUIET=1 FPPROBE_PROBE_BUDGET=100 " + variables, steps);
    return Read();
  }

  static std::string Times(int count, const std::string& step) {
    std::string steps;
    for (int i = 0; i < count; ++i) steps += step + " ";
    return steps;
  }

  static std::string LoadLinkage() {
    const std::filesystem::path cubins = std::filesystem::path(FPPROBE_TEST_CUBIN).parent_path();
    return "load " + test::Quoted(cubins / "linkage-default-sm_90.cubin") + " ";
  }

  // From 1.
  static std::vector<size_t> ProbedNumbers(const Recording& recording) {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < recording.launches.size(); ++i) {
      if (recording.launches[i].config.probed()) numbers.push_back(i + 1);
    }
    return numbers;
  }

  // Every warp of a twin is counted once, for the right kernel.
  static void ExpectCountsOfProbedLaunches(const Recording& recording) {
    using LaunchesAndWarps = std::map<uint32_t, std::pair<uint64_t, uint64_t>>;
    LaunchesAndWarps launched;
    for (const Recording::Launch& launch : recording.launches) {
      if (!launch.config.probed()) continue;
      auto& [launches, warps] = launched[launch.config.function_id()];
      ++launches;
      warps += launch.config.grid(0) * launch.config.grid(1) * kWarpsPerBlock;
    }
    LaunchesAndWarps counted;
    const auto add = [&](const ProbeCounts& counts) {
      ASSERT_THAT(counts.run_address(), testing::Contains(0));
      auto& [launches, warps] = counted[counts.function_id()];
      launches += counts.launches();
      warps += counts.run_warps(0);
    };
    for (const ProbeCounts& counts : recording.counts) {
      EXPECT_THAT(counts.run_address(), testing::SizeIs(1));
      add(counts);
    }
    for (const SampledCounts& sample : recording.samples) add(sample.estimate());
    EXPECT_THAT(launched, testing::Not(testing::IsEmpty()));
    EXPECT_EQ(counted, launched);
    EXPECT_THAT(recording.losses, testing::IsEmpty());
  }

  static void ExpectUntouched(const Recording& recording, size_t launches) {
    EXPECT_THAT(recording.launches, testing::SizeIs(launches));
    EXPECT_THAT(ProbedNumbers(recording), testing::IsEmpty());
    EXPECT_THAT(recording.counts, testing::IsEmpty());
    EXPECT_THAT(recording.samples, testing::IsEmpty());
  }
};

TEST_F(SwappedLaunches, AreAllCountedInCountModeAcrossAReset) {
  const Recording recording =
      RecordWithTwins("FPPROBE_MODE=count", "launch Straight reset - launch Straight wait - " +
                                                LoadLinkage() + "launch UsesVariables");
  EXPECT_THAT(ProbedNumbers(recording), testing::SizeIs(9));
  ExpectCountsOfProbedLaunches(recording);
}

TEST_F(SwappedLaunches, AreCountedOnceEachUnderManyThreads) {
  const Recording recording =
      RecordWithTwins("FPPROBE_MODE=count", "threads 400 wait - threads 400");
  EXPECT_THAT(recording.launches, testing::SizeIs(3200));
  EXPECT_THAT(ProbedNumbers(recording), testing::SizeIs(3200));
  ExpectCountsOfProbedLaunches(recording);
}

TEST_F(SwappedLaunches, AreNoneWhereTheKernelIsRefused) {
  const Recording recording =
      RecordWithTwins("FPPROBE_MODE=count FPPROBE_KERNELS=Graph",
                      "launch Straight " + LoadLinkage() + "launch LaunchesGraph");
  ExpectUntouched(recording, 6);
  EXPECT_THAT(recording.refusals, testing::ElementsAre(testing::HasSubstr("FPPROBE_KERNELS"),
                                                       testing::HasSubstr("may wait")));
}

// The made-up driver aborts if a module is loaded while "Waiting" runs.
TEST_F(SwappedLaunches, PauseWhileAKernelMayBeWaiting) {
  const Recording recording =
      RecordWithTwins("FPPROBE_MODE=count",
                      "once Straight once Waiting once Straight once Releasing once Straight");
  EXPECT_THAT(ProbedNumbers(recording), testing::ElementsAre(1, 5));
  EXPECT_THAT(recording.refusals, testing::Contains(testing::HasSubstr("unfinished work")));
}

TEST_F(SwappedLaunches, AreNoneWhereADriverCallFails) {
  for (const std::string call :
       {"cuStreamCreate", "cuMemHostRegister", "cuMemHostGetDevicePointer", "cuModuleGetGlobal",
        "cuFuncLoad", "cuFuncGetAttribute", "cuOccupancyMaxActiveBlocksPerMultiprocessor",
        "cuMemcpyDtoDAsync", "cuEventCreate"}) {
    SCOPED_TRACE(call);
    const Recording recording = RecordWithTwins(
        "FPPROBE_MODE=count FPPROBE_KERNELS=UsesVariables FAKE_DRIVER_FAILS=" + call,
        LoadLinkage() + "launch UsesVariables");
    ExpectUntouched(recording, 3);
    EXPECT_GT(recording.refusals.size() + recording.notices.size(), 0U);
  }
}

TEST_F(SwappedLaunches, AreALossIfTheirCountersCannotBeRead) {
  const Recording recording =
      RecordWithTwins("FPPROBE_MODE=count FAKE_DRIVER_FAILS=cuMemcpyDtoHAsync", "launch Straight");
  EXPECT_THAT(ProbedNumbers(recording), testing::SizeIs(3));
  EXPECT_THAT(recording.counts, testing::IsEmpty());
  ASSERT_THAT(recording.losses, testing::SizeIs(1));
  EXPECT_EQ(recording.losses[0].count(), 3U);
}

class SampledLaunches : public SwappedLaunches {
 protected:
  static constexpr const char* kStress = "FPPROBE_TEST_STRESS=1 ";
  static constexpr const char* kBusy = "FAKE_DRIVER_STAYS_BUSY=1 ";

  Recording Sample(const std::string& variables, const std::string& steps) {
    return RecordWithTwins("FPPROBE_MODE=auto FAKE_DRIVER_SMS=4 " + variables, steps);
  }

  static void ExpectSamplesOf(const Recording& recording, const std::vector<size_t>& numbers) {
    EXPECT_EQ(ProbedNumbers(recording), numbers);
    EXPECT_THAT(recording.samples, testing::SizeIs(numbers.size()));
    EXPECT_THAT(recording.counts, testing::IsEmpty());
    ExpectCountsOfProbedLaunches(recording);
  }
};

TEST_F(SampledLaunches, FollowTheScheduleAndHaveEstimatesOfTheirOwn) {
  const Recording recording = Sample("", Times(40, "long Straight flush -"));
  ASSERT_THAT(recording.launches, testing::SizeIs(40));
  EXPECT_THAT(recording.launches,
              testing::Each(testing::Field(&Recording::Launch::kernel, "Straight")));
  ExpectSamplesOf(recording, {2, 4, 8, 16, 32});
  std::vector<uint64_t> read;
  for (const SampledCounts& sample : recording.samples) {
    read.push_back(sample.estimate().first_launch_number());
    EXPECT_EQ(sample.estimate().source(), COUNT_SOURCE_SAMPLING_TWIN);
    EXPECT_THAT(sample.estimate().grid(), testing::ElementsAre(1000, 1, 1));
    EXPECT_THAT(sample.followed_warps(), testing::AllOf(testing::Gt(0U), testing::Lt(1000U)));
  }
  EXPECT_THAT(read, testing::ElementsAre(2, 4, 8, 16, 32));
  EXPECT_THAT(recording.refusals, testing::IsEmpty());
}

TEST_F(SampledLaunches, NeedNoRecordWhereTheFirstKeptItsStreamBusy) {
  ExpectSamplesOf(Sample(kBusy, Times(4, "long Straight")), {2, 4});
}

TEST_F(SampledLaunches, AreNumberedForEachKernel) {
  ExpectSamplesOf(
      Sample("", Times(4, "long Straight flush - long NestedLoops flush - long Straight")),
      {3, 5, 6, 11, 12});
}

TEST_F(SampledLaunches, TakeTheirArgumentsInABufferToo) {
  ExpectSamplesOf(Sample("", Times(4, "long-buffer Straight flush -")), {2, 4});
}

TEST_F(SampledLaunches, AreAllReadAcrossAReset) {
  ExpectSamplesOf(Sample(kStress, "long Straight long Straight reset - long Straight " +
                                      LoadLinkage() + "long UsesVariables"),
                  {1, 2, 3, 4});
}

TEST_F(SampledLaunches, AreReadOnceEachUnderManyThreads) {
  for (const char* variables : {"", kStress}) {
    SCOPED_TRACE(variables);
    // The launches at the end are sure of their turn, however the threads' fared.
    const Recording recording =
        Sample(variables, "long-threads 20 flush - wait - long-threads 20 " +
                              Times(2, "long Resourceful flush -"));
    EXPECT_THAT(recording.launches, testing::SizeIs(322));
    ExpectCountsOfProbedLaunches(recording);
  }
}

TEST_F(SampledLaunches, AreNoneThatAreShort) {
  for (const char* steps : {"quick 40", "quick 1 flush - quick 39"}) {
    SCOPED_TRACE(steps);
    const Recording recording = Sample("", steps);
    ExpectUntouched(recording, 40);
    EXPECT_THAT(recording.refusals, testing::ElementsAre(kTooShort));
  }
}

// Five launches of 25 µs hide the swap.
TEST_F(SampledLaunches, AreBriefOnlyLateInARowWithoutAWait) {
  const std::string first = "brief 1 wait - flush - ";
  ExpectSamplesOf(Sample(kBusy, first + "brief 6"), {6});
  for (const auto& [variables, steps] :
       {std::pair(kBusy, Times(3, "brief 4 wait -")), std::pair("", std::string("brief 12"))}) {
    SCOPED_TRACE(steps);
    const Recording recording = Sample(variables, first + steps);
    ExpectUntouched(recording, 13);
    EXPECT_THAT(recording.refusals, testing::ElementsAre(kTooShort));
  }
}

TEST_F(SampledLaunches, AreNoneWithoutABudget) {
  const Recording recording = Sample("FPPROBE_PROBE_BUDGET=0", Times(3, "long Straight flush -"));
  ExpectUntouched(recording, 3);
  EXPECT_THAT(recording.refusals, testing::ElementsAre(kOverBudget));
}

TEST_F(SampledLaunches, AreNoneThatTheirTwinCannotTake) {
  const std::map<std::string, std::string> reasons = {
      {"deep Straight", "along an axis"},
      {"long-no-arguments Straight", "passes parameters"},
      {"long-buffer NestedLoops", "passes parameters"},
      {"long Printing", "vprintf"}};
  for (const auto& [step, reason] : reasons) {
    SCOPED_TRACE(step);
    const Recording recording = Sample(kStress, Times(2, step));
    ExpectUntouched(recording, 2);
    EXPECT_THAT(recording.refusals, testing::ElementsAre(testing::HasSubstr(reason)));
  }
}

TEST_F(SampledLaunches, AreNoneWhereADriverCallFails) {
  const std::string variables =
      std::string(kStress) + "FPPROBE_KERNELS=UsesVariables FAKE_DRIVER_FAILS=";
  const std::string steps = LoadLinkage() + Times(3, "long UsesVariables");
  ExpectSamplesOf(Sample(variables + "none", steps), {1, 2, 3});
  for (const std::string call :
       {"cuMemHostRegister", "cuMemHostGetDevicePointer", "cuModuleGetGlobal", "cuFuncLoad",
        "cuFuncGetAttribute", "cuOccupancyMaxActiveBlocksPerMultiprocessor", "cuMemcpyDtoDAsync"}) {
    SCOPED_TRACE(call);
    const Recording recording = Sample(variables + call, steps);
    ExpectUntouched(recording, 3);
    EXPECT_GT(recording.refusals.size() + recording.notices.size(), 0U);
    EXPECT_THAT(recording.losses, testing::IsEmpty());
  }
}

TEST_F(SampledLaunches, DoNotBlameAFullLogWhereThereIsNone) {
  const Recording recording = Sample(std::string(kStress) + "FAKE_DRIVER_FAILS=cuMemHostRegister",
                                     Times(4, "long Straight"));
  EXPECT_THAT(recording.refusals, testing::ElementsAre(testing::HasSubstr("could be pinned")));
}

TEST_F(SampledLaunches, AreNoLossIfTheLaunchItselfFails) {
  ExpectSamplesOf(Sample(kStress, "long Straight once Faulty quick 3"), {1});
}

// The other kernel gets the same part of the log, which must be blank again.
TEST_F(SampledLaunches, EndForAKernelWhoseTwinProvesSlow) {
  const Recording recording =
      Sample("FAKE_DRIVER_SLOW_TWINS=1", Times(2, "long Straight flush -") +
                                             "await 'twin took over' " + Times(6, "long Straight") +
                                             Times(2, "long Inlining flush -"));
  ExpectSamplesOf(recording, {2, 10});
  EXPECT_THAT(recording.refusals, testing::ElementsAre(kTwinTooSlow, kTwinTooSlow));
}

// fake_host's last step fails if a graph or an event of the recorder's outlives the program's
// graph.
class SampledGraphs : public SampledLaunches {
 protected:
  // The first launch teaches the recorder how long the kernel takes.
  Recording SampleGraph(const std::string& variables, const std::string& steps) {
    return Sample(variables, "long Straight flush - instantiate " + steps + " destroy-graph -");
  }
};

TEST_F(SampledGraphs, HaveATwinInTheLongestNodeFromTheirSecondLaunch) {
  const Recording recording = SampleGraph("", "'200 1000 500' " + Times(3, "graph -"));
  ASSERT_THAT(recording.launches, testing::SizeIs(10));
  ExpectSamplesOf(recording, {6});
  EXPECT_TRUE(recording.launches[5].config.in_graph());
  EXPECT_THAT(recording.launches[5].config.grid(), testing::ElementsAre(1000, 1, 1));
  EXPECT_THAT(recording.refusals, testing::IsEmpty());
}

// The made-up driver aborts if a twin finds its pages in use.
TEST_F(SampledGraphs, NeverRunATwinWhoseLastSampleIsUnread) {
  const Recording recording = SampleGraph(kStress, "1000 " + Times(20, "graph -"));
  EXPECT_THAT(recording.launches, testing::SizeIs(21));
  EXPECT_THAT(ProbedNumbers(recording), testing::Contains(3));
  ExpectCountsOfProbedLaunches(recording);
}

TEST_F(SampledGraphs, AreLeftAloneOnceTheProgramChangesThem) {
  const Recording recording = SampleGraph("", "1000 graph - regrid-graph 700 graph - graph -");
  ExpectUntouched(recording, 4);
  EXPECT_EQ(recording.launches.back().config.grid(0), 700U);
  EXPECT_THAT(recording.refusals, testing::ElementsAre(kInUnseenGraph));
}

TEST_F(SampledGraphs, AreLeftAloneIfShort) {
  const Recording recording =
      Sample("", "instantiate 2 " + Times(4, "graph -") + "destroy-graph -");
  ExpectUntouched(recording, 4);
  EXPECT_THAT(recording.refusals, testing::ElementsAre(kTooShort));
}

TEST_F(SampledGraphs, AreLeftAloneWhereADriverCallFails) {
  for (const std::string call : {"cuGraphClone", "cuGraphNodeFindInClone", "cuEventCreate",
                                 "cuGraphKernelNodeSetParams", "cuGraphInstantiateWithFlags"}) {
    SCOPED_TRACE(call);
    const Recording recording =
        SampleGraph("FAKE_DRIVER_FAILS=" + call, "1000 " + Times(3, "graph -"));
    ExpectUntouched(recording, 4);
    EXPECT_THAT(recording.refusals, testing::ElementsAre(testing::HasSubstr("graph")));
  }
}

}  // namespace
}  // namespace fpprobe::inject
