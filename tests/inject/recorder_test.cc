// What reaches the trace.
#include <gmock/gmock.h>
#include <zstd.h>

#include <algorithm>
#include <map>

#include "proto/framing.h"
#include "sass/elf/cubin.h"
#include "tests/inject/fake/events.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using test::Quoted;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

using RecordedTrace = RecordingTest;

TEST_F(RecordedTrace, HoldsEveryLaunchWithItsShapeAndTime) {
  EXPECT_THAT(Record("", "launch Straight launch Inlining"),
              ElementsAre(AllOf(StartsWith("fpprobe: wrote "), EndsWith("/run.pb: 6 launches"))));
  const Recording recording = Read();
  ASSERT_THAT(recording.launches, SizeIs(6));
  for (uint32_t i = 0; i < 6; ++i) {
    const Recording::Launch& launch = recording.launches[i];
    EXPECT_EQ(launch.kernel, i < 3 ? "Straight" : "Inlining");
    EXPECT_THAT(launch.config.grid(), ElementsAre(1 + i % 3, 2, 1));
    EXPECT_THAT(launch.config.block(), ElementsAre(128, 1, 1));
    EXPECT_EQ(launch.config.dynamic_shared_bytes(), 64U);
    EXPECT_EQ(launch.duration_ns, (1 + i % 3) * 2 * fake::kNsPerBlock);
  }
  EXPECT_TRUE(recording.ended);
  EXPECT_THAT(recording.notices, IsEmpty());
  EXPECT_THAT(recording.losses, IsEmpty());
}

TEST_F(RecordedTrace, HoldsCopiesAndApiCalls) {
  Record("", "copy 4096");
  const Recording recording = Read();
  ASSERT_THAT(recording.transfers, SizeIs(1));
  EXPECT_THAT(recording.transfers[0].kind(), ElementsAre(TRANSFER_KIND_HOST_TO_DEVICE));
  EXPECT_THAT(recording.transfers[0].bytes(), ElementsAre(4096));
  EXPECT_THAT(recording.transfers[0].pageable(), ElementsAre(true));
  EXPECT_THAT(recording.api_calls,
              ElementsAre("cuDevicePrimaryCtxRetain", "cuModuleLoadData", "cuMemcpyHtoD"));
}

TEST_F(RecordedTrace, HoldsTheCodeOfLaunchedKernelsOnlyAndOnce) {
  Record("", "launch Calling launch Calling");
  const Recording recording = Read();
  ASSERT_THAT(recording.functions, SizeIs(1));
  const Function& function = recording.functions[0];
  const std::string bytes = test::ReadWholeFile(FPPROBE_TEST_CUBIN);
  const sass::Cubin cubin(bytes);
  const uint32_t kernel = cubin.FindKernel("Calling").value();
  EXPECT_EQ(function.registers(), cubin.Resources(kernel).registers);

  const std::string& compressed = function.code().compressed_text();
  std::string text(function.code().text_bytes(), '\0');
  ASSERT_EQ(ZSTD_decompress(text.data(), text.size(), compressed.data(), compressed.size()),
            text.size());
  EXPECT_TRUE(text == cubin.elf().SectionData(".text.Calling"));
  EXPECT_EQ(function.code().architecture(), 90U);
  EXPECT_THAT(function.code().routine(), SizeIs(2));
  EXPECT_THAT(function.code().line_table().file(), ElementsAre(EndsWith("structure.cu")));
}

TEST_F(RecordedTrace, DescribesTheProcessButNotItsWholeEnvironment) {
  Record("FPPROBE_LABEL=nightly RANK=3 CUDA_LAUNCH_BLOCKING=1 PRIVATE_NOTE=keep-this-out");
  const Recording recording = Read();
  EXPECT_EQ(recording.header.format_version(), framing::kFormatVersion);
  EXPECT_THAT(recording.header.command_line(),
              ElementsAre(FPPROBE_FAKE_HOST, FPPROBE_TEST_CUBIN, "launch", "Straight"));
  EXPECT_EQ(recording.header.label(), "nightly");
  EXPECT_EQ(recording.header.rank(), 3U);
  ASSERT_THAT(recording.header.environment(), SizeIs(1));
  EXPECT_EQ(recording.header.environment(0).name(), "CUDA_LAUNCH_BLOCKING");
  EXPECT_THAT(test::ReadWholeFile(folder() / "run.pb"), testing::Not(HasSubstr("keep-this-out")));
}

TEST_F(RecordedTrace, HasNoSecretOfTheCommandLine) {
  Record("", "run 'true --token=keep-this-out --tokens=512'");
  EXPECT_THAT(Read().header.command_line(), testing::Contains("true --token=*** --tokens=512"));
  EXPECT_THAT(test::ReadWholeFile(folder() / "run.pb"), testing::Not(HasSubstr("keep-this-out")));
}

TEST_F(RecordedTrace, EndsWithTheStatusThatAParentSees) {
  for (const auto& [steps, status] : {std::pair("", 0), {"exit 42", 42}, {"exit -1", 255}}) {
    EXPECT_EQ(test::RunShell(HostCommand("", steps), folder().path()).status, status);
    EXPECT_TRUE(Read().end.has_exit_status());
    EXPECT_EQ(Read().end.exit_status(), status);
  }
}

TEST_F(RecordedTrace, LeavesOutWhatTheDriverWouldNotSay) {
  Record("");
  const Recording recording = Read();
  ASSERT_THAT(recording.devices, SizeIs(1));
  EXPECT_EQ(recording.devices[0].name(), fake::kDeviceName);
  EXPECT_EQ(recording.devices[0].compute_capability(), 90U);
  EXPECT_FALSE(recording.devices[0].has_sm_count());
}

TEST_F(RecordedTrace, IsReadByProtoc) {
  Record("", "launch Straight copy 16");
  const std::string root = FPPROBE_SOURCE_DIR;
  const std::string text =
      test::OutputOf(Quoted(FPPROBE_PROTOC) + " --decode=fpprobe.Trace -I" + Quoted(root) + " " +
                         Quoted(root + "/proto/fpprobe.proto") + " <run.pb",
                     folder().path());
  EXPECT_THAT(text, HasSubstr("name: \"Straight\""));
  // That is how protoc shows a field that the schema lacks.
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("\n *[0-9]+(:| \\{)")));
}

TEST_F(RecordedTrace, HoldsEachLaunchAndItsCallOnceUnderManyThreads) {
  Record("", "threads 5000");
  const Recording recording = Read();
  std::map<std::string, int> launches;
  for (const Recording::Launch& launch : recording.launches) ++launches[launch.kernel];
  for (const Recording::Launch& launch : recording.untraced_launches) ++launches[launch.kernel];
  EXPECT_THAT(launches, ElementsAre(testing::Pair("Calling", 5000), testing::Pair("Inlining", 5000),
                                    testing::Pair("Straight", 10000)));
  EXPECT_EQ(std::ranges::count(recording.api_calls, "cuLaunchKernel"), 4 * 5000);
  EXPECT_THAT(recording.functions, SizeIs(3));
}

TEST_F(RecordedTrace, AccountsForMillionsOfLaunchesInFlatMemory) {
  EXPECT_THAT(Record("", "graphs 3000"), ElementsAre(EndsWith(": 3003000 launches")));
  Trace trace;
  ASSERT_TRUE(trace.ParseFromString(test::ReadWholeFile(folder() / "run.pb")));
  int launches = 0;
  for (const Packet& packet : trace.packet()) {
    launches += packet.launches().config_id_size();
    EXPECT_FALSE(packet.has_loss());
  }
  EXPECT_EQ(launches, 3'003'000);
}

TEST_F(RecordedTrace, TellsNamesakesInTwoModulesApart) {
  std::string other = FPPROBE_TEST_CUBIN;
  other.replace(other.rfind("default"), 7, "debug");
  Record("", "launch Straight load " + Quoted(other) + " launch Straight");
  const Recording recording = Read();
  ASSERT_THAT(recording.functions, SizeIs(2));
  EXPECT_FALSE(recording.functions[0].has_debug_sections());
  EXPECT_TRUE(recording.functions[1].has_debug_sections());
  EXPECT_EQ(recording.launches.at(3).config.function_id(), recording.functions[1].id());
}

TEST_F(RecordedTrace, KeepsTheLaunchesOfAModuleThatItCannotRead) {
  test::WriteWholeFile(folder() / "module", "no cubin");
  Record("", "load module launch Mystery");
  const Recording recording = Read();
  EXPECT_THAT(recording.launches, SizeIs(3));
  EXPECT_FALSE(recording.functions.at(0).has_code());
  EXPECT_NE(recording.functions.at(0).code_missing_reason(), "");
  EXPECT_EQ(recording.losses.at(0).name(), "unreadable_modules");
}

TEST_F(RecordedTrace, CountsDroppedRecords) {
  Record("FAKE_CUPTI_DROPS=17");
  const Recording recording = Read();
  ASSERT_THAT(recording.losses, SizeIs(1));
  EXPECT_EQ(recording.losses[0].name(), "dropped_activity_records");
  EXPECT_EQ(recording.losses[0].count(), 17U);
}

}  // namespace
}  // namespace fpprobe::inject
