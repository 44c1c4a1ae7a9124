// Printouts of `perf stat` as sides. The figures in perf_stat/ are typed, not recorded.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::HasSubstr;

std::string SavedPrintout(const std::string& side) {
  return test::ReadWholeFile(FPPROBE_SOURCE_DIR "/tests/analyzer/perf_stat/" + side + ".txt");
}

void ExpectFiguresOfA(const std::string& printout, double wall_ns = 2.52e9) {
  SCOPED_TRACE(printout);
  const Report side = ReportOn({printout})["sides"]["a"];
  const Report& counters = side["activity"]["host_counters"];
  EXPECT_EQ(side["wall_ns"], wall_ns);
  EXPECT_EQ(counters["cpu_ns"], 2'489'120'000);
  EXPECT_EQ(counters["instructions"], 31'100'000'000);
  EXPECT_EQ(counters["branch_misses"], 566'000);
  EXPECT_TRUE(counters.at("major_page_faults").is_null());
}

TEST(PerfStat, ItIsNotThePageFaults) {
  const Report report = ReportOn({SavedPrintout("a"), SavedPrintout("b")});
  ExpectMirrored(report, ReportOn({SavedPrintout("b"), SavedPrintout("a")}));
  EXPECT_EQ(report["delta_ns"], 380'000'000);
  ASSERT_THAT(Ids(report["causes"]), testing::ElementsAre("host-code"));
  EXPECT_THAT(report["causes"].dump(),
              HasSubstr("instructions 31.1 billion → 36.4 billion (+17%)"));
  EXPECT_THAT(report["not_the_cause"].dump(),
              HasSubstr("page faults (589 → 2,600, too little to matter)"));
  EXPECT_EQ(report["causes"][0]["title"], "more instructions and fewer branches on the host");
}

TEST(PerfStat, AnyLocalesSeparators) {
  for (const char* group : {",", "", "'", "’"}) {
    ExpectFiguresOfA(absl::StrReplaceAll(SavedPrintout("a"), {{",", group}}));
  }
  for (const char* group : {".", "", " ", "\u00a0", "\u202f"}) {
    ExpectFiguresOfA(
        absl::StrReplaceAll(SavedPrintout("a"), {{",", group}, {".", ","}, {"\n", "\r\n"}}));
  }
  ExpectFiguresOfA(
      absl::StrReplaceAll(SavedPrintout("a"), {{"31,100,000,000", "31,10,00,00,000"}}));
}

TEST(PerfStat, WithAFieldSeparator) {
  const std::string fields =
      "2489.12;msec;task-clock:u;2489120000;100.00;0.988;CPUs utilized\n"
      "<not supported>;;cycles:u;0;100.00;;\n"
      "36100000000;;cpu_core/instructions/u;1866840000;75.00;2.91;insn per cycle\n"
      "16100000000;;cpu_atom/instructions/u;622280000;25.00;;\n"
      "566000;;branch-misses:u;2489120000;100.00;0.02;of all branches\n";
  // It states no elapsed time, so the task clock stands in.
  for (const char* separator : {";", ",", "\t", "|", " "}) {
    ExpectFiguresOfA(absl::StrReplaceAll(fields, {{";", separator}}), 2'489'120'000);
    ExpectFiguresOfA(absl::StrReplaceAll(fields, {{";", separator}, {".", ","}}), 2'489'120'000);
  }
  ExpectFiguresOfA(fields + "2520000000;ns;duration_time;2520000000;100.00;;\n");
  EXPECT_EQ(ReportOn({fields + fields})["sides"]["a"]["runs"], 2);
}

TEST(PerfStat, OlderAndRepeatedFormsAmidOtherOutput) {
  ExpectFiguresOfA("result: 12 cycles\n7 instructions\n" + SavedPrintout("a"));
  ExpectFiguresOfA(absl::StrReplaceAll(
      SavedPrintout("a"), {{"2,489.12 msec task-clock", "2489.120000 task-clock (msec)"}}));
  const auto repeated = [](const char* side) {
    return absl::StrReplaceAll(SavedPrintout(side),
                               {{"':", "' (5 runs):"}, {"0000000 seconds", " +- 0.30 seconds"}});
  };
  ExpectFiguresOfA(repeated("a"));
  EXPECT_EQ(ReportOn({repeated("a"), repeated("b")})["verdict"], "inconclusive");
}

TEST(PerfStat, EachKindOfCoreCountsForItsShareOfTheTime) {
  const auto instructions = [](const std::string& lines, const std::string& title = "'./job'") {
    const Report report = ReportOn({" Performance counter stats for " + title + ":\n" + lines +
                                    " 2.000000000 seconds time elapsed\n"});
    return report["sides"]["a"]["activity"]["host_counters"]["instructions"];
  };
  const auto hybrid = [](const std::string& core, const std::string& atom) {
    return " 9,000 cpu_core/instructions/ " + core + "\n 4,000 cpu_atom/instructions/ " + atom +
           "\n";
  };
  EXPECT_EQ(instructions(hybrid("(80.00%)", "(20.00%)")), 8000);
  EXPECT_EQ(instructions(hybrid("# 2.1 insn per cycle ( +- 0.50% ) (80,00%)", "(20,00%)")), 8000);
  EXPECT_EQ(instructions(hybrid("# 2.1 insn per cycle\n # 0.1 stalls (80.00%)", "(20.00%)")), 8000);
  // More events than counters halve both shares.
  EXPECT_EQ(instructions(hybrid("(40.00%)", "(10.00%)")), 8000);
  EXPECT_EQ(
      instructions(
          R"({"counter-value" : "9000.000000", "unit" : "", "event" : "cpu_core/instructions/", "event-runtime" : 16, "pcnt-running" : 80.00}
{"counter-value" : "4000.000000", "unit" : "", "event" : "cpu_atom/instructions/", "event-runtime" : 4, "pcnt-running" : 20.00}
)"),
      8000);
  EXPECT_EQ(instructions("9000,,cpu_core/instructions/,0.50%,16,80.00,,\n"
                         "4000,,cpu_atom/instructions/,0.50%,4,20.00,,\n"),
            8000);
  EXPECT_EQ(instructions(" 9,000 cpu_core/instructions/ (50.00%)\n"
                         " <not counted> cpu_atom/instructions/ (0.00%)\n"),
            9000);
  // As a spreadsheet saves it.
  EXPECT_EQ(instructions("9.000;;cpu_core/instructions/;1.600.000;80;;\n"
                         "4.000;;cpu_atom/instructions/;400.000;20;;\n"),
            8000);
  // These were counted side by side, or are different events.
  EXPECT_EQ(instructions(hybrid("", "")), 13000);
  EXPECT_EQ(instructions(hybrid("(40.00%)", "(40.00%)"), "'system wide'"), 13000);
  EXPECT_EQ(instructions(" 9,000 instructions:u (50.00%)\n 4,000 instructions:k (50.00%)\n"),
            13000);
}

TEST(PerfStat, CpuTimeAloneIsNeverTheSameTime) {
  const std::string cpu = "2000.00,msec,task-clock,2000000000,100.00,,\n";
  const Report report = ReportOn({cpu, cpu});
  EXPECT_EQ(report["verdict"], "inconclusive");
  EXPECT_THAT(report["why_inconclusive"], HasSubstr("a change in waiting can't be seen"));
  EXPECT_EQ(InvokeOn({cpu, cpu}, {"--fail-if-slower=90"}).status, 3);
  EXPECT_EQ(InvokeOn({cpu, cpu}, {"--fail-on=host-code"}).status, 3);
  const std::string more_cpu = absl::StrReplaceAll(cpu, {{"2000", "6000"}});
  EXPECT_EQ(InvokeOn({cpu, more_cpu}, {"--fail-if-slower=5"}).status, 1);
  EXPECT_EQ(InvokeOn({more_cpu, cpu}, {"--fail-if-slower=5"}).status, 3);

  const std::string elapsed = cpu + "9000000000,ns,duration_time,9000000000,100.00,,\n";
  EXPECT_EQ(ReportOn({cpu, elapsed})["verdict"], "inconclusive");
  EXPECT_EQ(ReportOn({elapsed, cpu})["verdict"], "inconclusive");
  EXPECT_EQ(InvokeOn({cpu, elapsed}, {"--fail-if-slower=5"}).status, 3);
  // The two may be equal by chance.
  const std::string busy = cpu + "2000000000,ns,duration_time,2000000000,100.00,,\n";
  EXPECT_THAT(ReportOn({busy})["warnings"], testing::IsEmpty());
}

TEST(PerfStat, WhatCannotBeReadIsNamed) {
  const auto error = [](const std::string& printout) {
    const test::ShellResult result = InvokeOn({printout});
    EXPECT_EQ(result.status, 2);
    return result.err;
  };
  EXPECT_THAT(error(absl::StrReplaceAll(SavedPrintout("a"), {{"566,000", "5,6,6"}})),
              HasSubstr("line 12: '5,6,6' is not a number"));
  EXPECT_THAT(error("     1.001034567,1000.52,msec,task-clock,1000520000,100.00,,\n"),
              HasSubstr("without -I"));
  EXPECT_THAT(error("100,,cycles,1,100.00,,\n200,,instructions,1,100.00,,\n"),
              HasSubstr("add -e task-clock"));
}

}  // namespace
}  // namespace fpprobe::analyzer
