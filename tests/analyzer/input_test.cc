// Bad usage and bad files are refused in one line; cut and joined traces are read.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/analyzer/made_up_program.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::HasSubstr;

void ExpectRefusal(const test::ShellResult& result, const std::string& words) {
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr(words));
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
}

std::string PlainTrace() { return MadeUpTrace(MadeUpKernel{}.Probed()).Bytes(); }

TEST(Input, RefusesMissingEmptyAndForeignFiles) {
  const test::ScratchFolder empty;
  ExpectRefusal(Invoke({empty / "none.pb"}), "none.pb: No such file");
  ExpectRefusal(Invoke({empty.path()}), "holds no fpprobe trace");
  ExpectRefusal(InvokeOn({""}), "a.pb: the file is empty");
  ExpectRefusal(InvokeOn({PlainTrace(), "{\"json\": 1}\n"}), "b.pb: not an fpprobe trace");
}

TEST(Input, RefusesBadUsage) {
  ExpectRefusal(Invoke({}), "give one trace");
  ExpectRefusal(Invoke({"a", "b", "c"}), "give one trace");
  ExpectRefusal(Invoke({"a", "--format", "xml"}), "xml");
  ExpectRefusal(Invoke({"a", "--kernal", "x"}), "--kernal");
  ExpectRefusal(Invoke({"a", "--kernel", "("}), "not a regular expression");
}

TEST(Input, AnswersHelpAndVersion) {
  EXPECT_THAT(Invoke({"--help"}).out, HasSubstr("Examples:"));
  EXPECT_EQ(Invoke({"--version"}).out, "fpprobe-analyze " FPPROBE_VERSION "\n");
  EXPECT_EQ(Invoke({"--version"}).status, 0);
}

TEST(Input, WritesToAFileButNeverOverATrace) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "a.pb", PlainTrace());
  EXPECT_EQ(Invoke({folder / "a.pb", "-o", folder / "report"}).out, "");
  EXPECT_EQ(test::ReadWholeFile(folder / "report"), Invoke({folder / "a.pb"}).out);
  ExpectRefusal(Invoke({folder / "a.pb", "-o", folder / "a.pb"}), "would overwrite");
  ExpectRefusal(Invoke({folder / "a.pb", "-o", folder / "no/report"}), "can't write the report");
}

TEST(Input, RefusesPacketsThatBreakTheFormat) {
  const auto expect = [](Packet::BodyCase kind, void (*edit)(Packet&), const char* words) {
    ExpectRefusal(InvokeOn({MadeUpTrace(MadeUpKernel{}.Probed()).Edit(kind, edit).Bytes()}), words);
  };
  expect(
      Packet::kHeader, [](Packet& p) { p.mutable_header()->set_format_version(99); }, "format 99");
  expect(
      Packet::kLaunches, [](Packet& p) { p.mutable_launches()->set_config_id(0, 77); },
      "never defined");
  expect(
      Packet::kLaunches, [](Packet& p) { p.mutable_launches()->add_duration_ns(1); },
      "columns differ");
  expect(
      Packet::kLaunches, [](Packet& p) { p.mutable_launches()->set_start_delta_ns(0, -1); },
      "impossible time");
  expect(
      Packet::kLaunchConfig, [](Packet& p) { p.mutable_launch_config()->set_function_id(9); },
      "never defined");
  expect(
      Packet::kFunction,
      [](Packet& p) { p.mutable_function()->mutable_code()->set_text_bytes(16); },
      "doesn't decompress");
  expect(
      Packet::kProbeCounts,
      [](Packet& p) { p.mutable_probe_counts()->set_run_instructions(0, 1 << 20); },
      "outside the kernel's code");
  expect(
      Packet::kProbeCounts,
      [](Packet& p) {
        p.MergeFrom(Packet(p));
        p.mutable_probe_counts()->clear_grid();
      },
      "runs of instructions overlap");
  expect(
      Packet::kCallSite,
      [](Packet& p) {
        for (int i = 0; i < 65; ++i) p.mutable_call_site()->add_frame();
      },
      "limit of 64 frames");
}

TEST(Input, EveryPrefixIsReadWithAWarningOrRefused) {
  const std::string whole = MadeUpTrace(MadeUpKernel{.build = "no-lines"}).Bytes();
  int launches = 0;
  for (size_t size = 1; size < whole.size(); size += 3) {
    const test::ShellResult result = InvokeOn({whole.substr(0, size)}, {"--format=json"});
    if (result.status != 0) {
      ExpectRefusal(result, "cut short before the end of its header");
      ASSERT_LT(size, 64);
      continue;
    }
    const Report report = Report::parse(result.out);
    ASSERT_THAT(report["warnings"].dump(), HasSubstr("cut short"));
    const int now =
        report["kernels"].empty() ? 0 : report["kernels"][0]["a"]["launches"].get<int>();
    ASSERT_GE(now, launches);
    launches = now;
  }
  EXPECT_EQ(launches, 10);
}

TEST(Input, FindsAWholeTraceAfterOneCutAnywhere) {
  const std::string cut = MadeUpTrace(MadeUpKernel{.build = "no-lines"}).Bytes();
  const std::string whole = MadeUpTrace(MadeUpKernel{.name = "second"}).Bytes();
  for (size_t size = 1; size < cut.size(); size += 7) {
    const Report report = ReportOn({cut.substr(0, size) + whole});
    ASSERT_EQ(report["kernels"].size(), 1) << size;
    ASSERT_EQ(report["kernels"][0]["name"], "second") << size;
    ASSERT_EQ(report["kernels"][0]["a"]["launches"], 10) << size;
  }
}

TEST(Input, AFolderMayHoldOtherFilesAndCopies) {
  const auto with_id = [](Packet& packet) { packet.mutable_header()->set_run_id(5); };
  const std::string trace = MadeUpTrace(MadeUpKernel{}).Edit(Packet::kHeader, with_id).Bytes();
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "run é.pb", trace);
  test::WriteWholeFile(folder / "copy.pb", trace);
  test::WriteWholeFile(folder / "notes.txt", "notes");
  const Report report = ReportOf({folder.path()});
  EXPECT_EQ(report["sides"]["a"]["runs"], 1);
  ASSERT_EQ(report["warnings"].size(), 1);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("a copy of a run"));
}

TEST(Input, WarnsOfASiblingFromAnotherProgram) {
  const test::ScratchFolder folder;
  const auto warnings_beside = [&](const char* executable) {
    MadeUpProgram program = MadeUpProgram().Launch().Wait();
    program.header().set_executable("/bin/last");
    test::WriteWholeFile(folder / "run.pb", program.Bytes());
    program.header().set_executable(executable);
    test::WriteWholeFile(folder / "run.1.pb", program.Bytes());
    return ReportOf({folder / "run.pb"})["warnings"].dump();
  };
  EXPECT_THAT(warnings_beside("/bin/first"), HasSubstr("run.1.pb beside it is of /bin/first"));
  EXPECT_THAT(warnings_beside("/bin/last"), testing::Not(HasSubstr("beside")));
}

TEST(Input, PassesOnWhatTheRecorderLostOrRefused) {
  MadeUpTrace trace(MadeUpKernel{});
  trace.Edit(Packet::kNotice, [](Packet& p) { p.mutable_notice()->set_text("the disk is full"); });
  trace.Losing("dropped_records", 7);
  trace.Edit(Packet::kProbeRefusal, [](Packet& p) {
    p.mutable_probe_refusal()->set_function_id(1);
    p.mutable_probe_refusal()->set_reason("it is cooperative");
  });
  const Report report = ReportOn({trace.Bytes()});
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("the disk is full"));
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("dropped_records = 7"));
  EXPECT_EQ(report["kernels"][0]["a"]["not_probed"], Report::array({"it is cooperative"}));
  EXPECT_THAT(InvokeOn({trace.Bytes()}).out, HasSubstr("not probed: it is cooperative"));
}

TEST(Input, WhatIsMissingIsNullNotZero) {
  const auto strip = [](Packet& p) {
    p.mutable_function()->clear_code();
    p.mutable_function()->clear_registers();
  };
  MadeUpTrace trace = MadeUpTrace(MadeUpKernel{}.Taking(0)).Edit(Packet::kFunction, strip);
  const Report side = ReportOn({trace.Bytes()})["kernels"][0]["a"];
  EXPECT_EQ(side["launches"], 10);
  for (const char* field : {"median_ns", "registers", "occupancy", "instructions"}) {
    EXPECT_TRUE(side.at(field).is_null()) << field;
  }
  EXPECT_TRUE(side["denormals"].at("inputs").is_null());
}

TEST(Input, NamesAreDemangledAndMadeHarmless) {
  EXPECT_EQ(Inspect({.name = "_ZN2ns5scaleIfEEvPT_"})["kernels"][0]["name"],
            "void ns::scale<float>(float*)");
  const MadeUpKernel hostile{.name = "é\x1b[2J\n\xff\xc2\x9b\xed\xa0\x80." + std::string(300, 'x')};
  EXPECT_THAT(Inspect(hostile)["kernels"][0]["name"].get<std::string>(),
              testing::StartsWith("é?[2J???????.x"));
  EXPECT_THAT(InvokeOn({MadeUpTrace(hostile).Bytes()}).out, testing::Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace fpprobe::analyzer
