// The default report fits a screen, keeps what matters most, and adds up.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "analyzer/report/text_program.h"
#include "tests/analyzer/made_up_program.h"
#include "tests/analyzer/made_up_suite.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

size_t LinesIn(const std::string& text) { return std::ranges::count(text, '\n'); }

void ExpectReportsToFit(const std::string& a, const std::string& b) {
  for (const Arguments& sides : {Arguments{a, b}, Arguments{b, a}, Arguments{b}}) {
    const test::ShellResult result = Invoke(sides);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_LE(LinesIn(result.out), 45) << sides[0] << "\n" << result.out;
  }
}

TEST(Screen, HoldsTheReportOnEveryShippedPair) {
  size_t benchmark_pairs = 0;
  for (const char* top : {"/samples/traces", "/bench/accuracy/traces", "/bench/verdicts/traces"}) {
    for (const auto& folder :
         std::filesystem::directory_iterator(std::string(FPPROBE_SOURCE_DIR) + top)) {
      if (!folder.is_directory()) continue;
      std::set<std::string> traces;
      for (const auto& file : std::filesystem::directory_iterator(folder)) {
        const bool is_replay = file.path().stem().string().ends_with("replay");
        if (file.path().extension() == ".pb" && !is_replay) traces.insert(file.path());
      }
      if (traces.empty()) continue;
      ExpectReportsToFit(*traces.begin(), *traces.rbegin());
      // In the accuracy benchmark, that last trace is mostly of PTX probes or of a decoy.
      if (!traces.contains(folder.path() / "b.auto.pb")) continue;
      ExpectReportsToFit(folder.path() / "a.auto.pb", folder.path() / "b.auto.pb");
      ++benchmark_pairs;
    }
  }
  EXPECT_GT(benchmark_pairs, 150);
}

// Each kernel of b is slower for a reason of its own, or for none that can be seen.
MadeUpKernel OneOfMany(int number, bool is_b, size_t name_length) {
  static const std::array<std::array<MadeUpKernel, 2>, 6> kChanges = {{
      {{{}, {"Promoted"}}},
      {{{}, {"Divide"}}},
      {{{}, {.build = "debug"}}},
      {{{}, {.build = "unfused"}}},
      {{{"SidesByWarp"}, {"SidesByLane"}}},
      {{{}, {}}},
  }};
  MadeUpKernel kernel = kChanges[number % kChanges.size()][is_b];
  kernel.name = absl::StrCat("kernel", number, std::string(name_length, 'x'));
  return kernel.Taking(is_b ? 2'000'000 + 10'000 * number : 1'000'000);
}

// A process of many kernels, and others that only this side has.
std::string CrowdedSide(bool is_b, size_t name_length) {
  MadeUpTrace trace;
  for (int i = 0; i < 120; ++i) trace.Run(OneOfMany(i, is_b, name_length));
  std::string bytes = trace.Bytes();
  for (int i = 0; i < 30; ++i) {
    const std::string label = absl::StrCat(is_b ? "new" : "old", i, std::string(name_length, 'y'));
    const auto name_it = [&](Packet& packet) { packet.mutable_header()->set_label(label); };
    bytes += MadeUpTrace(MadeUpKernel{.name = label}).Edit(Packet::kHeader, name_it).Bytes();
  }
  return bytes;
}

TEST(Screen, HoldsAReportOnVeryManyKernelsCausesAndWarnings) {
  for (const size_t name_length : {0, 900}) {
    const std::vector<std::string> sides = {CrowdedSide(false, name_length),
                                            CrowdedSide(true, name_length)};
    const std::string text = InvokeOn(sides).out;
    EXPECT_LE(LinesIn(text), 45) << text;
    EXPECT_THAT(text,
                AllOf(ContainsRegex("^b.* slower"), HasSubstr("Warning: 'old"), HasSubstr("fix: "),
                      HasSubstr("[unexplained]"), EndsWith("  --verbose shows more.\n")));
    EXPECT_LE(LinesIn(InvokeOn({sides[1]}).out), 45);
    EXPECT_GT(LinesIn(InvokeOn(sides, {"--verbose"}).out), 80);
  }
}

TEST(Screen, HoldsAReportOnVeryManyTests) {
  for (const size_t name_length : {0, 900}) {
    std::array<MadeUpSuite, 2> suites;
    for (int i = 0; i < 60; ++i) {
      const std::string name = absl::StrCat("test", i, std::string(name_length, 'z'));
      for (const bool is_b : {false, true}) {
        suites[is_b].Add(i % 5 == 0 && is_b ? name + "b" : name, OneOfMany(i, is_b, name_length));
      }
    }
    const std::string text = InvokeOn({suites[0].bytes(), suites[1].bytes()}).out;
    EXPECT_LE(LinesIn(text), 45) << text;
    EXPECT_THAT(text, StartsWith("48 of 48 tests are slower in b"));
    EXPECT_LE(LinesIn(InvokeOn({suites[1].bytes()}).out), 45);
  }
}

TEST(Screen, AnAccountWithoutAdviceHasNoFix) {
  const auto text = [](const char* advice) {
    Page page({});
    const Detail detail;
    WriteAccount("  ", Tone::kGood, "less work", {.advice = advice}, &detail, page);
    return page.text();
  };
  EXPECT_EQ(text(""), "  less work\n");
  EXPECT_EQ(text("keep it"), "  less work\n  fix: keep it\n");
}

// Kernel i takes 1 ms in a, and in b 0.1 i ms more, or if i is odd 0.02 i ms less.
std::string Spread(bool is_b) {
  MadeUpProgram program;
  for (int i = 0; i < 30; ++i) {
    const int64_t change_us = is_b ? (i % 2 == 0 ? 100 : -20) * i : 0;
    program.Repeat(10, [&](MadeUpProgram& p) {
      p.Launch({.name = absl::StrCat("k", i), .ns = (1000 + change_us) * kMicro / 10});
    });
  }
  return program.Bytes();
}

TEST(KernelTotals, AreRankedByTheirChangeAndAddUp) {
  const std::vector<std::string> sides = {Spread(false), Spread(true)};
  // The ten largest changes are 2.8, 2.6, ... 1.0 ms, and make 19.0 ms.
  EXPECT_THAT(InvokeOn(sides, {"--verbose"}).out,
              ContainsRegex("occupancy\n  k28 +10 +1.00 ms +3.80 ms +\\+2.80 ms .*"
                            "\n  k10 [^\n]*\n"
                            "  \\[20 other kernels] +200 +20.0 ms +17.5 ms +-2.50 ms\n"
                            "  all kernels +300 +30.0 ms +46.5 ms +\\+16.5 ms\n"));
  EXPECT_THAT(InvokeOn(sides, {"--format=markdown"}).out,
              HasSubstr("| [25 other kernels] | 250 | 25.0 ms | 29.5 ms | +4.50 ms |\n"
                        "| all kernels | 300 | 30.0 ms | 46.5 ms | +16.5 ms |\n"));
  const Report report = ReportOn(sides);
  double sum_ns = 0;
  for (const Report& kernel : report["kernels"]) sum_ns += kernel["delta_ns"].get<double>();
  EXPECT_EQ(report["kernel_total"]["delta_ns"], sum_ns);
  EXPECT_EQ(report["kernels"][0]["rank"], 1);
}

TEST(KernelTotals, ShowAddedLaunchesAndTheMedianOfOneShape) {
  const auto side = [](int large_launches) {
    return MadeUpProgram()
        .Repeat(19, [](MadeUpProgram& p) { p.Launch({.ns = kMilli, .blocks = 10}); })
        .Repeat(large_launches,
                [](MadeUpProgram& p) { p.Launch({.ns = 2 * kMilli, .blocks = 20}); })
        .Bytes();
  };
  EXPECT_THAT(InvokeOn({side(0), side(25)}).out,
              ContainsRegex("step +19 → 44 +19.0 ms +69.0 ms +\\+50.0 ms +1.00 ms → 1.00 ms\\*"));
}

TEST(KernelTotals, SayHowMuchOfTheTimeWasProbed) {
  const MadeUpKernel other = MadeUpKernel{.name = "other"}.Taking(3'000'000);
  EXPECT_THAT(InvokeOn({MadeUpTrace(MadeUpKernel{}.Probed()).Run(other).Bytes()}).out,
              HasSubstr("Probed: 1 of 2 kernels, with 25% of the kernels' time.\n"));
  EXPECT_THAT(InvokeOn({MadeUpTrace(other).Bytes()}).out, HasSubstr("No kernel was probed"));
}

TEST(Warnings, OtherWorkIsToldOnce) {
  const auto side = [](const char* own, int launches) {
    return MadeUpProgram()
        .Launch({.name = own})
        .Repeat(launches, [](MadeUpProgram& p) { p.Launch(); })
        .Bytes();
  };
  const std::string text = InvokeOn({side("nvjet_one", 1), side("nvjet_two", 3)}).out;
  EXPECT_THAT(text, HasSubstr("Warning: the sides may have done different work: 1 kernel ran only "
                              "in a, 1 kernel ran only in b"));
  EXPECT_EQ(text.find("different work"), text.rfind("different work"));
}

TEST(Findings, NameTheKernelOfTheirOwnSide) {
  const std::string text =
      InvokeOn({MadeUpTrace(MadeUpKernel{"Promoted", "default", "before"}).Bytes(),
                MadeUpTrace(MadeUpKernel{.name = "after"}).Bytes()})
          .out;
  EXPECT_THAT(text,
              AllOf(ContainsRegex("Only in a: [^\n]* in before"),
                    ContainsRegex("Only in b: [^\n]* in after"), HasSubstr("before → after")));
}

}  // namespace
}  // namespace fpprobe::analyzer
