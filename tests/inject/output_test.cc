// Where FPPROBE_OUTPUT puts a trace. None is ever overwritten or mixed into.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "inject/trace/output_path.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::SizeIs;

using Output = RecordingTest;

TEST(OutputPath, FillsInPlaceholders) {
  const ProcessInfo process{.executable = "/opt/solver", .host_name = "node7", .id = 42};
  setenv("FPPROBE_TEST_STEP", "warm", 1);
  EXPECT_EQ(ExpandOutputPath("/t/%h-%p-%q{FPPROBE_TEST_STEP}.pb", process), "/t/node7-42-warm.pb");
  EXPECT_EQ(ExpandOutputPath("/t/a%q{FPPROBE_TEST_UNSET}%%p%x%", process), "/t/a%p%x%");
  EXPECT_EQ(ExpandOutputPath("/t/%h/", process), "/t/node7/fpprobe-solver-42.pb");
}

TEST_F(Output, IsNamedAfterTheProcessByDefault) {
  Record("FPPROBE_OUTPUT=");
  const std::string file = folder().Files().at(0);
  EXPECT_EQ(file, "fpprobe-fake_host-" + std::to_string(Read(file).header.process_id()) + ".pb");
}

TEST_F(Output, AFolderGetsAFileForEachProcess) {
  Record("FPPROBE_OUTPUT=new/traces/");
  Record("FPPROBE_OUTPUT=new/traces");
  EXPECT_THAT(
      folder().Files(),
      AllOf(SizeIs(2), testing::Each(MatchesRegex(R"(new/traces/fpprobe-fake_host-[0-9]+\.pb)"))));
}

TEST_F(Output, OlderRunsMoveToNumberedNames) {
  for (const std::string label : {"first", "second", "third"}) Record("FPPROBE_LABEL=" + label);
  EXPECT_THAT(folder().Files(), SizeIs(3));
  EXPECT_EQ(Read("run.1.pb").header.label(), "first");
  EXPECT_EQ(Read("run.2.pb").header.label(), "second");
  EXPECT_EQ(Read("run.pb").header.label(), "third");
}

TEST_F(Output, AFileThatIsNoTraceIsKeptToo) {
  test::WriteWholeFile(folder() / "run.pb", "notes");
  Record("");
  EXPECT_EQ(test::ReadWholeFile(folder() / "run.1.pb"), "notes");
}

TEST_F(Output, ALinkStaysAndItsTargetMovesAside) {
  Record("FPPROBE_LABEL=old");
  std::filesystem::create_symlink("run.pb", folder() / "link.pb");
  Record("FPPROBE_LABEL=new FPPROBE_OUTPUT=link.pb");
  EXPECT_TRUE(std::filesystem::is_symlink(folder() / "link.pb"));
  EXPECT_EQ(Read("link.pb").header.label(), "new");
  EXPECT_EQ(Read("run.1.pb").header.label(), "old");
}

TEST_F(Output, AProcessThatFindsALiveWriterTakesANameOfItsOwn) {
  const std::string inner = HostCommand("FPPROBE_LABEL=inner", "launch Inlining >/dev/null");
  Record("FPPROBE_LABEL=outer PATH=/usr/bin:/bin",
         "run " + test::Quoted(inner) + " launch Straight");
  const std::vector<std::string> files = folder().Files();
  ASSERT_THAT(files, ElementsAre(MatchesRegex(R"(run-[0-9]+\.pb)"), "run.pb"));
  EXPECT_EQ(Read(files[0]).header.label(), "inner");
  EXPECT_EQ(Read().header.label(), "outer");
}

TEST_F(Output, ProcessesThatStartTogetherEachGetAWholeTrace) {
  test::OutputOf(
      "for i in 1 2 3 4 5 6 7 8; do " + HostCommand("", "launch Straight") + " & done; wait",
      folder().path());
  EXPECT_THAT(folder().Files(), SizeIs(8));
  for (const std::string& file : folder().Files())
    EXPECT_THAT(Read(file).launches, SizeIs(3)) << file;
}

TEST_F(Output, StaysWhereItWasWhenTheProgramChangesFolder) {
  std::filesystem::create_directory(folder() / "elsewhere");
  Record("", "chdir elsewhere reuse-descriptors own.txt launch Straight");
  EXPECT_THAT(folder().Files(), ElementsAre("elsewhere/own.txt", "run.pb"));
  EXPECT_THAT(Read().launches, SizeIs(3));
}

TEST_F(Output, APlaceThatCannotBeWrittenGivesOneLine) {
  test::WriteWholeFile(folder() / "file", "");
  ASSERT_EQ(mkfifo((folder() / "pipe").c_str(), 0600), 0);
  const auto one_line = [](const char* text) {
    return ElementsAre(AllOf(HasSubstr(text), HasSubstr("the program runs on")));
  };
  EXPECT_THAT(Record("FPPROBE_OUTPUT=file/run.pb"), one_line("file/run.pb: Not a directory"));
  EXPECT_THAT(Record("FPPROBE_OUTPUT=pipe"), one_line("can't write"));
  EXPECT_THAT(Record("FPPROBE_OUTPUT='%q{HOME.pb'"), one_line("without its }"));
}

}  // namespace
}  // namespace fpprobe::inject
