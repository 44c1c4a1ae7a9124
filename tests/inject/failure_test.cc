// What the user is told when something fails. The program always runs on.
#include <gmock/gmock.h>

#include <set>

#include "inject/cuda/cupti_api.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using test::Quoted;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

class RecorderFailure : public RecordingTest {
 protected:
  // The host runs on, and the trace holds the one line that the user saw.
  void ExpectOneLine(const std::string& variables, const std::string& text,
                     const std::string& steps = "launch Straight") {
    SCOPED_TRACE(variables);
    const std::vector<std::string> lines = Record("FPPROBE_QUIET=1 " + variables, steps);
    ASSERT_THAT(lines, ElementsAre(AllOf(StartsWith("fpprobe: "), HasSubstr(text))));
    EXPECT_THAT(Read().notices, ElementsAre(lines[0].substr(std::string("fpprobe: ").size())));
  }
};

TEST_F(RecorderFailure, NoUsableCupti) {
  ExpectOneLine("FPPROBE_CUPTI=./absent.so", "can't load libcupti (./absent.so");
  ExpectOneLine("FPPROBE_CUPTI=libm.so.6", "libm.so.6 is not a libcupti");
  ExpectOneLine("FAKE_CUPTI_VERSION=990000", "is CUPTI 99.0, and fpprobe reads");
  ExpectOneLine("FAKE_CUPTI_VERSION=17", "is CUPTI 11 or older");
  EXPECT_THAT(Read().launches, IsEmpty());
}

TEST_F(RecorderFailure, AnyCuptiCallFails) {
#define FPPROBE_NAME(function) #function,
  std::set<std::string> functions = {FPPROBE_CUPTI_FUNCTIONS(FPPROBE_NAME)
                                         FPPROBE_OPTIONAL_CUPTI_FUNCTIONS(FPPROBE_NAME)};
#undef FPPROBE_NAME
  // One reports on other calls, one stands in for another, two matter only on WSL, and without
  // the last a graph's kernels have the caller of its launch.
  for (const char* other : {"cuptiGetResultString", "cuptiSubscribe_v2", "cuptiGetTimestamp",
                            "cuptiActivityRegisterTimestampCallback", "cuptiGetGraphNodeId"}) {
    functions.erase(other);
  }
  for (const std::string& function : functions) {
    const bool counts = function.starts_with("cuptiSassMetrics") ||
                        function == "cuptiProfilerInitialize" ||
                        function == "cuptiDeviceGetChipName";
    ExpectOneLine(
        "FAKE_CUPTI_FAILS=" + function +
            (counts ? " FPPROBE_MODE=count FPPROBE_COUNTER=sass-metrics FPPROBE_KERNELS=Straight"
                    : " FPPROBE_SAMPLING=1"),
        function + " failed with CUPTI_ERROR_UNKNOWN",
        function == "cuptiUnsubscribe" ? "cupti records start -"
                                       : "launch Straight launch Inlining managed 64");
  }
  ExpectOneLine("FAKE_CUPTI_FAILS=cuptiActivityEnable FAKE_CUPTI_ERROR=555",
                "failed with error 555");
}

TEST_F(RecorderFailure, NoPermissionToSample) {
  ExpectOneLine("FPPROBE_SAMPLING=1 FAKE_CUPTI_FAILS=cuptiPCSamplingEnable FAKE_CUPTI_ERROR=" +
                    std::to_string(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
                "NVreg_RestrictProfilingToAdminUsers=0", "launch Straight reset - launch Straight");
  EXPECT_THAT(Read().launches, SizeIs(6));
}

TEST_F(RecorderFailure, NoMigrationsMatterOnlyWithManagedMemory) {
  EXPECT_THAT(Record("FPPROBE_QUIET=1 FAKE_CUPTI_FAILS=cuptiActivityConfigureUnifiedMemoryCounter"),
              IsEmpty());
}

TEST_F(RecorderFailure, AFullDisk) {
  EXPECT_THAT(Record("FPPROBE_OUTPUT=/dev/full"),
              ElementsAre(HasSubstr("can't write /dev/full: No space left on device")));
}

TEST_F(RecorderFailure, AnotherProfilerWasThereFirst) {
  ExpectOneLine("", "Made-up Profiler is using CUPTI in this process already",
                "cupti subscribe start - launch Straight");
  EXPECT_THAT(Read().launches, IsEmpty());
}

TEST_F(RecorderFailure, TheProgramWasTakingRecordsFirst) {
  for (const char* variables : {"", "FAKE_CUPTI_THREAD=1"}) {
    ExpectOneLine(variables, "the program's own profiler is using CUPTI",
                  "cupti records start - launch Straight");
    EXPECT_THAT(Read().launches, IsEmpty());
  }
}

// Asking about another client ends in the call that fails here.
TEST_F(RecorderFailure, ACuptiThatHadNotStartedIsNotAskedAboutOtherClients) {
  const std::string variables = "FAKE_CUPTI_FAILS=cuptiActivityDisable FAKE_CUPTI_THREAD=1 ";
  // ThreadSanitizer starts a thread of its own with the first, which the step "nvtx" has.
  Record(variables + "FAKE_CUPTI_VERSION=130001", "nvtx - burn 10 start - launch Straight");
  EXPECT_THAT(Read().launches, SizeIs(3));
  ExpectOneLine(variables + "FAKE_CUPTI_VERSION=26", "cuptiActivityDisable failed");
}

TEST_F(RecorderFailure, AProfilerThatComesSecondGetsCupti) {
  // The host's calls may be bound as it is loaded, when they are first made, or by dlsym.
  for (const char* variables : {"LD_BIND_NOW=1", "FPPROBE_MODE=timing", "FPPROBE_SAMPLING=1"}) {
    for (const std::string opening : {"cupti subscribe", "cupti subscribe-by-name", ""}) {
      SCOPED_TRACE(opening);
      ExpectOneLine(variables, "a profiler of its own",
                    "launch Straight " + opening +
                        " cupti records launch Inlining launch Straight profiled 6");
      const Recording recording = Read();
      EXPECT_THAT(recording.launches, SizeIs(3));
      EXPECT_THAT(recording.losses, IsEmpty());
      EXPECT_FALSE(recording.ended);
    }
  }
}

TEST_F(RecorderFailure, TorchsProfilerComesSecondInCountMode) {
  const std::string torch = "FPPROBE_MODE=count FPPROBE_KERNELS=None LD_PRELOAD=" +
                            Quoted(FPPROBE_FAKE_FOLDER "/libtorch_cpu.so");
  const std::string steps = "cupti subscribe launch Straight wait - wait -";
  ExpectOneLine(torch + " FAKE_TORCH_PROFILER=2", "torch.profiler gets no GPU events", steps);
  EXPECT_THAT(Read().notices, ElementsAre(HasSubstr("FPPROBE_SKIP")));
  EXPECT_THAT(Read().launches, SizeIs(3));
  // The kind that only emits NVTX ranges.
  EXPECT_THAT(Record(torch + " FAKE_TORCH_PROFILER=3 FPPROBE_QUIET=1", steps), IsEmpty());
}

TEST_F(RecorderFailure, TheProgramTakesTheRecordsOverInCountMode) {
  ExpectOneLine("FPPROBE_MODE=count FPPROBE_KERNELS=None", "FPPROBE_SKIP",
                "cupti records launch Straight");
  const Recording recording = Read();
  ASSERT_THAT(recording.losses, SizeIs(1));
  EXPECT_EQ(recording.losses[0].name(), "undelivered_launches");
  EXPECT_EQ(recording.losses[0].count(), 3U);
}

TEST_F(RecorderFailure, ALineHoldsNoControlCharacters) {
  EXPECT_THAT(Record("FPPROBE_QUIET=1 " + Quoted("FPPROBE_MODE=\x1b[1m\x7f\u009b2J\u00a9")),
              ElementsAre(HasSubstr("= [1m   2J\u00a9 is not")));
}

TEST_F(RecorderFailure, AMistypedValueFallsBackToTheDefault) {
  for (const std::string setting :
       {"FPPROBE_MODE=timming", "FPPROBE_PROBE_BUDGET=lots", "FPPROBE_PROBE_BUDGET=101",
        "FPPROBE_KERNELS=a[b", "FPPROBE_SKIP=(", "FPPROBE_RANKS=first", "FPPROBE_SAMPLING=2",
        "FPPROBE_TRACING=some"}) {
    ExpectOneLine(Quoted(setting), setting + " is not");
    EXPECT_THAT(Read().launches, SizeIs(3));
  }
}

}  // namespace
}  // namespace fpprobe::inject
