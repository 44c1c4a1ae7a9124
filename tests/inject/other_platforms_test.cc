// Releases of CUPTI, drivers, systems and features of CUDA that differ from the usual ones.
#include <cupti.h>
#include <gmock/gmock.h>

#include <cstddef>
#include <map>
#include <string>

#include "tests/inject/fake/events.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class UncheckedCupti : public RecordingTest {
 protected:
  std::vector<std::string> RecordWith(const std::string& variables, const std::string& steps) {
    return Record("FPPROBE_QUIET=1 FAKE_CUPTI_VERSION=130400 " + variables, steps);
  }

  void ExpectToStop(const std::string& variables, const std::string& why) {
    SCOPED_TRACE(variables);
    // The program goes on launching after the recorder has stopped.
    const auto line = AllOf(HasSubstr("can't read the records of CUPTI 13.4"), HasSubstr(why));
    EXPECT_THAT(RecordWith(variables, "launch Straight await FPPROBE_CUPTI launch Inlining"),
                ElementsAre(line));
    const Recording recording = Read();
    EXPECT_THAT(recording.notices, ElementsAre(line));
    EXPECT_THAT(recording.launches, IsEmpty());
    EXPECT_FALSE(recording.ended);
  }
};

TEST_F(UncheckedCupti, IsRecordedInFull) {
  for (const std::string version : {"130300", "130401", "139900"}) {
    EXPECT_THAT(RecordWith("FAKE_CUPTI_VERSION=" + version,
                           "copy 64 managed 64 threads 2000 graphs 8 launch Endless wait -"),
                IsEmpty());
    const Recording recording = Read();
    EXPECT_THAT(recording.launches, SizeIs(8000 + 8008 + 3));
    EXPECT_THAT(recording.transfers, testing::Not(IsEmpty()));
    EXPECT_TRUE(recording.ended);
  }
}

TEST_F(UncheckedCupti, StopsTheTraceIfAFieldHasMoved) {
  const std::map<size_t, std::string> mismatches = {
      {offsetof(KernelRecord, start), "times are outside the run"},
      {offsetof(KernelRecord, gridX), "correlation id is that of no call"},
      {offsetof(KernelRecord, name), "name is not in memory"},
      {offsetof(KernelRecord, graphId), "graph or cluster"},
      {offsetof(KernelRecord, clusterX), "graph or cluster"}};
  for (const auto& [offset, why] : mismatches) {
    ExpectToStop("FAKE_CUPTI_INSERTS=" + std::to_string(offset), why);
  }
  ExpectToStop("FAKE_CUPTI_REGRIDS=Straight", "grid or block is not that of its launch");
}

TEST_F(UncheckedCupti, IsNotStoppedByOneOddKernel) {
  EXPECT_THAT(RecordWith("FAKE_CUPTI_REGRIDS=Inlining", "launch Straight launch Inlining"),
              IsEmpty());
  EXPECT_THAT(Read().launches, SizeIs(6));
}

TEST_F(UncheckedCupti, IsTheOnlyOneThatIsChecked) {
  EXPECT_THAT(
      RecordWith("FAKE_CUPTI_VERSION=130200 FAKE_CUPTI_REGRIDS=Straight", "launch Straight"),
      IsEmpty());
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(UncheckedCupti, GivesNoCounts) {
  EXPECT_THAT(RecordWith("FPPROBE_MODE=count FPPROBE_COUNTER=sass-metrics", "launch Straight"),
              ElementsAre(HasSubstr("SASS metrics needs CUPTI 12.9 to 13.2")));
}

using RecorderOnAnOlderDriver = RecordingTest;

TEST_F(RecorderOnAnOlderDriver, TimesKernelsAndKeepsTheirCodeButProbesNone) {
  EXPECT_THAT(Record("FPPROBE_QUIET=1 FPPROBE_MODE=count FAKE_DRIVER_VERSION=12020"),
              ElementsAre(HasSubstr("probes need a driver for CUDA 12.4")));
  const Recording recording = Read();
  EXPECT_EQ(recording.header.mode(), MODE_TIMING);
  EXPECT_THAT(recording.launches, SizeIs(3));
  ASSERT_THAT(recording.functions, SizeIs(1));
  EXPECT_TRUE(recording.functions[0].has_code());
}

TEST_F(RecorderOnAnOlderDriver, DoesWithoutTheCallsThatOnlyCuptiKnows) {
  const auto record = [&](const std::string& driver, CUpti_CallbackId lacking) {
    return Record("FPPROBE_QUIET=1 FAKE_CUPTI_VERSION=26 FAKE_DRIVER_VERSION=" + driver +
                  " FAKE_CUPTI_LACKS=" + std::to_string(lacking));
  };
  EXPECT_THAT(record("12040", CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged), IsEmpty());
  EXPECT_THAT(Read().launches, SizeIs(3));
  EXPECT_THAT(record("12080", CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged), SizeIs(1));
  EXPECT_THAT(record("12040", CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel), SizeIs(1));
}

TEST_F(RecorderOnAnOlderDriver, NeverCallsACuptiOfALaterMajorVersion) {
  EXPECT_THAT(Record("FAKE_DRIVER_VERSION=12080 FPPROBE_CUPTI=" +
                     test::Quoted(FPPROBE_FAKE_FOLDER "/later/libcupti.so.13")),
              ElementsAre(HasSubstr("libcupti.so.13 needs a driver for CUDA 13")));
}

TEST_F(RecorderOnAnOlderDriver, RecordsNothingBeforeCuda12) {
  EXPECT_THAT(Record("FAKE_DRIVER_VERSION=11080"),
              ElementsAre(HasSubstr("the driver is for CUDA 11.8")));
}

using Platform = RecordingTest;

TEST_F(Platform, OnWslKernelsAreOnTheClockOfTheTrace) {
  EXPECT_THAT(Record("FPPROBE_QUIET=1 FAKE_CUPTI_WSL=1", "burn 20 once Straight burn 20"),
              IsEmpty());
  const Recording recording = Read();
  ASSERT_THAT(recording.launches, SizeIs(1));
  EXPECT_GT(recording.launches[0].start_ns, recording.header.attach_ns());
  EXPECT_LT(recording.launches[0].start_ns, recording.end.time_ns());
}

TEST_F(Platform, CapturedLaunchesAreNotMissed) {
  for (const std::string capture :
       {"call cuStreamBeginCaptureToCig launch Inlining call cuStreamEndCaptureToCig",
        "call cuStreamBeginRecaptureToGraph launch Inlining call cuStreamEndCapture"}) {
    EXPECT_THAT(Record("FPPROBE_QUIET=1", capture + " launch Straight"), IsEmpty());
    EXPECT_THAT(Read().launches, SizeIs(3));
    EXPECT_THAT(Read().losses, IsEmpty());
  }
}

TEST_F(Platform, ALaunchInAGreenContextHasItsNumberOfSms) {
  Record("", "once Straight call cuGreenCtxCreate once Straight");
  const Recording recording = Read();
  ASSERT_THAT(recording.launches, SizeIs(2));
  EXPECT_FALSE(recording.launches[0].config.has_sm_count());
  EXPECT_EQ(recording.launches[1].config.sm_count(), fake::kGreenSms);
}

TEST_F(Platform, ASmallGpuGivesUpLessMemoryAndAFullBufferIsALoss) {
  const std::string variables = "FPPROBE_QUIET=1 FPPROBE_SAMPLING=1 FAKE_SAMPLE_BYTES=100000000 ";
  EXPECT_THAT(Record(variables + "FAKE_DRIVER_SMS=132"), IsEmpty());
  EXPECT_THAT(Read().losses, IsEmpty());
  EXPECT_THAT(Record(variables + "FAKE_DRIVER_SMS=20"), IsEmpty());
  const Recording recording = Read();
  ASSERT_THAT(recording.losses, SizeIs(1));
  EXPECT_EQ(recording.losses[0].name(), "full_pc_sample_buffers");
  EXPECT_THAT(recording.pc_samples, testing::Not(IsEmpty()));
}

TEST_F(Platform, AKernelThatLaunchesFromTheGpuIsMarked) {
  Record("",
         "load " + test::Quoted(FPPROBE_FAKE_FOLDER "/nested.cubin") + " once Parent once Child");
  std::map<std::string, bool> marked;
  for (const Function& function : Read().functions)
    marked[function.name()] = function.launches_from_device();
  EXPECT_THAT(marked, ElementsAre(testing::Pair("Child", false), testing::Pair("Parent", true)));
}

TEST_F(Platform, ConditionalNodesAreALossOnlyBeforeTheirKernelsAreReported) {
  Record("FAKE_CUPTI_VERSION=26", "call cuGraphConditionalHandleCreate");
  EXPECT_THAT(Read().losses, IsEmpty());
  Record("FAKE_CUPTI_VERSION=24", "call cuGraphConditionalHandleCreate");
  const Recording recording = Read();
  ASSERT_THAT(recording.losses, SizeIs(1));
  EXPECT_EQ(recording.losses[0].name(), "unreported_conditional_nodes");
}

}  // namespace
}  // namespace fpprobe::inject
