// The library as a guest in other programs: what it brings in, and what it leaves alone.
#include <gmock/gmock.h>

#include <csignal>
#include <map>
#include <set>
#include <sstream>

#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using test::Quoted;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

// The words that the awk `program` picks from readelf's report on the library.
std::vector<std::string> AskReadelf(const std::string& option, const std::string& program) {
  std::istringstream words(test::OutputOf("LC_ALL=C " + Quoted(FPPROBE_READELF) + " -W " + option +
                                          " " + Quoted(FPPROBE_LIBRARY) + " | awk " +
                                          Quoted(program)));
  std::vector<std::string> found;
  for (std::string word; words >> word;) found.push_back(word);
  return found;
}

TEST(Library, ExportsOnlyItsEntryPoints) {
  const auto exported =
      AskReadelf("--dyn-syms", R"($1 ~ /^[0-9]+:/ && $5 != "LOCAL" && $7 != "UND" { print $8 })");
  EXPECT_THAT(exported, testing::Contains("InitializeInjection"));
  EXPECT_THAT(exported, testing::Each(testing::AnyOf(testing::StartsWith("InitializeInjection"),
                                                     "fpprobe_mark_test")));
}

TEST(Library, NeedsNothingBeyondGlibc) {
  const auto needed = AskReadelf("--dynamic", "/NEEDED/ { print $NF }");
  EXPECT_THAT(needed, testing::Contains("[libc.so.6]"));
  EXPECT_THAT(needed, testing::Each(testing::MatchesRegex(
                          R"(\[(lib(c|m|dl|rt|pthread)|ld-linux[-a-z0-9_]*)\.so\.[0-9]+\])")));
}

// So no libstdc++, protobuf or zstd of the host's can stand in for its own.
TEST(Library, TakesOnlyGlibcsSymbols) {
  const auto taken = AskReadelf("--dyn-syms", R"($7 == "UND" && $5 == "GLOBAL" { print $8 })");
  EXPECT_THAT(taken, testing::Contains(HasSubstr("dlopen")));
  EXPECT_THAT(taken, testing::Each(HasSubstr("@GLIBC_")));
}

using Guest = RecordingTest;

TEST_F(Guest, DoesNothingInAProgramThatNeverUsesCuda) {
  const std::string inspect = " /bin/sh -c 'ls /proc/$$/task; ls /proc/$$/fd' | sed 1s/.*/main/";
  const std::string plain = test::OutputOf("env" + inspect, folder().path());
  const test::ShellResult preloaded = test::RunShell(
      "env FPPROBE_OUTPUT=run.pb LD_PRELOAD=" + Quoted(FPPROBE_LIBRARY) + inspect, folder().path());
  EXPECT_EQ(preloaded.out, plain);
  EXPECT_EQ(preloaded.err, "");
  EXPECT_THAT(folder().Files(), IsEmpty());
}

TEST_F(Guest, RecordsWhenOnlyPreloaded) {
  Record("CUDA_INJECTION64_PATH= LD_PRELOAD=" + Quoted(FPPROBE_LIBRARY));
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(Guest, LeavesAnotherToolsInjectionInPlace) {
  EXPECT_EQ(test::OutputOf("env CUDA_INJECTION64_PATH=other.so LD_PRELOAD=" +
                           Quoted(FPPROBE_LIBRARY) + " printenv CUDA_INJECTION64_PATH"),
            "other.so\n");
}

TEST_F(Guest, KeepsTheProgramsExitStatus) {
  EXPECT_EQ(test::RunShell(HostCommand("", "launch Straight exit 42"), folder().path()).status, 42);
  EXPECT_TRUE(Read().ended);
}

TEST_F(Guest, AForkedChildNeitherFlushesNorWrites) {
  EXPECT_THAT(Record("", "launch Straight fork Inlining launch Straight"), SizeIs(1));
  EXPECT_THAT(folder().Files(), ElementsAre("run.pb"));
  EXPECT_THAT(Read().launches, SizeIs(6));
  EXPECT_THAT(Read().functions, SizeIs(1));
}

TEST_F(Guest, WorkersThatAreForkedBeforeCudaStartsHaveTracesOfTheirOwn) {
  Record("FPPROBE_OUTPUT=./ LD_PRELOAD=" + Quoted(FPPROBE_LIBRARY),
         "push parent pop - worker - worker - start - launch Straight");
  std::multiset<std::pair<size_t, size_t>> launches_and_ranges;
  for (const std::string& file : folder().Files()) {
    launches_and_ranges.emplace(Read(file).launches.size(), Read(file).ranges.size());
  }
  EXPECT_THAT(launches_and_ranges, ElementsAre(Pair(2, 0), Pair(2, 0), Pair(3, 1)));
}

TEST_F(Guest, UsesNoneOfTheHostsOtherRuntimes) {
  // The failure makes it throw, and the wait makes it unwind the stack.
  EXPECT_THAT(Record("FAKE_CUPTI_FAILS=cuptiGetDeviceId LD_PRELOAD=" +
                         Quoted(FPPROBE_FAKE_FOLDER "/libfake_runtimes.so"),
                     "launch Straight wait -"),
              SizeIs(2));
  EXPECT_TRUE(Read().functions.at(0).has_code());
}

// With and without probes.
class GuestInMode : public RecordingTest, public testing::WithParamInterface<std::string> {
 protected:
  std::string Mode() const { return "FPPROBE_QUIET=1 FPPROBE_MODE=" + GetParam(); }
};
INSTANTIATE_TEST_SUITE_P(, GuestInMode, testing::Values("timing", "auto", "count"),
                         [](const auto& mode) { return mode.param; });

TEST_P(GuestInMode, KeepsAKernelsCodeAcrossADeviceReset) {
  EXPECT_THAT(Record(Mode(), "launch Straight reset - launch Straight"), IsEmpty());
  const Recording recording = Read();
  EXPECT_THAT(recording.launches, SizeIs(6));
  ASSERT_THAT(recording.functions, SizeIs(1));
  EXPECT_TRUE(recording.functions[0].has_code());
}

TEST_P(GuestInMode, RecordsLaunchesFromStaticDestructors) {
  EXPECT_THAT(Record(Mode(), "launch Straight destructors Calling"), IsEmpty());
  const Recording recording = Read();
  EXPECT_THAT(recording.launches, SizeIs(5));
  EXPECT_TRUE(recording.functions.at(1).has_code());
  EXPECT_TRUE(recording.ended);
}

TEST_P(GuestInMode, KeepsKernelsThatAreInFlightAtExit) {
  EXPECT_THAT(Record(Mode(), "launch Endless"), IsEmpty());
  const Recording recording = Read();
  EXPECT_THAT(recording.launches, SizeIs(3));
  EXPECT_THAT(recording.launches,
              testing::Each(testing::Field(&Recording::Launch::duration_ns, 0)));
  EXPECT_EQ(recording.losses.at(0).name(), "untimed_launches");
  EXPECT_EQ(recording.losses.at(0).count(), 3U);
}

TEST_P(GuestInMode, LeavesAFaultForTheProgramToFind) {
  EXPECT_THAT(Record(Mode(), "launch Straight once Faulty expect-error -"), IsEmpty());
  EXPECT_THAT(Read().launches, SizeIs(4));
  EXPECT_TRUE(Read().ended);
}

TEST_P(GuestInMode, NeverWaitsForAKernelThatWaitsForALaterOne) {
  Record(Mode(), "once Waiting launch Straight launch Inlining once Releasing wait -");
  EXPECT_THAT(Read().launches, SizeIs(8));
}

TEST_F(Guest, ASuddenDeathLeavesAllThatCuptiHasDelivered) {
  const std::map<std::string, int> statuses = {{"_exit 5", 5},
                                               {"raise " + std::to_string(SIGABRT), 128 + SIGABRT},
                                               {"raise " + std::to_string(SIGKILL), 128 + SIGKILL}};
  for (const auto& [death, status] : statuses) {
    const std::string host = HostCommand("", "launch Calling await Outlined " + death);
    EXPECT_EQ(test::RunShell("ulimit -c 0; " + host, folder().path()).status, status);
    EXPECT_THAT(Read().launches, SizeIs(3)) << death;
    EXPECT_FALSE(Read().ended) << death;
  }
}

TEST_F(Guest, LeavesSkippedCommandsAndOtherRanksAlone) {
  // A rival would be complained of, if the recorder so much as tried CUPTI.
  for (const std::string skip :
       {"FPPROBE_SKIP='fake_host .* launch S'", "FPPROBE_RANKS=0,2-4 RANK=1"}) {
    EXPECT_THAT(Record("FAKE_CUPTI_RIVAL=1 " + skip), IsEmpty());
    EXPECT_THAT(folder().Files(), IsEmpty());
  }
  Record("FPPROBE_SKIP=another_program FPPROBE_RANKS=0,2-4 OMPI_COMM_WORLD_RANK=3");
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(Guest, TakesItsRankFromTheNearestLauncher) {
  for (const std::string name : {"PALS_RANKID", "FLUX_TASK_RANK"}) {
    Record("SLURM_PROCID=1 " + name + "=5");
    EXPECT_EQ(Read().header.rank(), 5U) << name;
  }
}

TEST_F(Guest, NeverWritesToADescriptorThatTheProgramHasReused) {
  Record("", "launch Straight reuse-descriptors own.txt launch Inlining");
  EXPECT_EQ(test::ReadWholeFile(folder() / "own.txt"), "");
  EXPECT_THAT(Read().launches, SizeIs(6));
}

TEST_F(Guest, ItsThreadTakesNoneOfTheProgramsSignals) {
  Record("", "launch Straight signal " + std::to_string(SIGTERM));
  EXPECT_TRUE(Read().ended);
}

TEST_F(Guest, AFileSizeLimitEndsTheTraceAndNotTheProgram) {
  const test::ShellResult result =
      test::RunShell("ulimit -f 4; " + HostCommand("", "threads 3000"), folder().path());
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "done\n");
  EXPECT_THAT(result.err, HasSubstr("File too large; the trace ends here"));
}

TEST_F(Guest, RunsOnWhenTheDriverOffersNothingThatProbesNeed) {
  for (const char* mode : {"FPPROBE_MODE=auto", "FPPROBE_MODE=count"}) {
    Record(mode, "threads 30");
    const Recording recording = Read();
    EXPECT_THAT(recording.launches, SizeIs(120)) << mode;
    EXPECT_THAT(recording.refusals, testing::Not(IsEmpty())) << mode;
    for (const Recording::Launch& launch : recording.launches) EXPECT_FALSE(launch.config.probed());
  }
}

}  // namespace
}  // namespace fpprobe::inject
