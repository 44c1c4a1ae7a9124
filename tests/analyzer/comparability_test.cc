// Sides that may not have done the same job: a process on one side only, or a failure.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/analyzer/made_up_process.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::HasSubstr;
using Processes = std::vector<MadeUpProcess>;

constexpr uint64_t kTwiceAsLong = 2'000'000;

// Each gate's exit status and the verdict, as in "3 3 inconclusive".
std::string Judged(const Processes& a, const Processes& b, const Arguments& options = {}) {
  const std::vector<std::string> sides = {SideOf(a), SideOf(b)};
  std::string judged;
  for (const char* gate : {"--fail-if-slower=25", "--fail-on=fp64-promotion"}) {
    Arguments arguments = options;
    arguments.emplace_back(gate);
    judged += std::to_string(InvokeOn(sides, arguments).status) + " ";
  }
  return judged + ReportOn(sides, options)["verdict"].get<std::string>();
}

std::string GateReasons(const Processes& a, const Processes& b, Arguments options = {}) {
  options.emplace_back("--fail-if-slower=25");
  return InvokeOn({SideOf(a), SideOf(b)}, options).err;
}

const MadeUpProcess kPrepare = {.command = "prepare", .launch_ns = 10'000, .kernel = "fill"};

class EitherWay : public testing::TestWithParam<Arguments> {};
INSTANTIATE_TEST_SUITE_P(LoneProcesses, EitherWay,
                         testing::Values(Arguments{}, Arguments{"--per-process"}));

TEST_P(EitherWay, TheSameProgramWithOtherArgumentsIsMatched) {
  const Processes a = {kPrepare, {"solve --out=old"}};
  EXPECT_EQ(Judged(a, {kPrepare, {"solve --out=new", kTwiceAsLong}}, GetParam()), "1 0 slower");
  EXPECT_EQ(Judged(a, {kPrepare, {"solve --out=new"}}, GetParam()), "0 0 same");
  EXPECT_EQ(Judged({{"solve -n 1 -o old1"}, {"solve -n 2 -o old2", kTwiceAsLong}},
                   {{"solve -n 2 -o new1", kTwiceAsLong}, {"solve -n 1 -o new2"}}, GetParam()),
            "0 0 same");
  EXPECT_EQ(Judged({{"solve old1", kTwiceAsLong, "x"}, {.command = "solve old2", .kernel = "y"}},
                   {{.command = "solve new1", .kernel = "y"}, {"solve new2", kTwiceAsLong, "x"}},
                   GetParam()),
            "0 0 same");
}

TEST_P(EitherWay, RanksKeepToTheirRanks) {
  const auto job = [](const std::string& command, uint64_t last_ns) {
    return Processes{kPrepare,
                     {.command = command, .rank = 0},
                     {.command = command, .launch_ns = last_ns, .rank = 1}};
  };
  const Processes a = job("solve --out=old", kTwiceAsLong);
  EXPECT_EQ(Judged(a, job("solve --out=new", kTwiceAsLong), GetParam()), "0 0 same");
  EXPECT_EQ(Judged(a, job("solve --out=new", 2 * kTwiceAsLong), GetParam()), "1 0 slower");
  Processes fewer = a;
  fewer.pop_back();
  EXPECT_EQ(Judged(a, fewer, GetParam()), "3 3 inconclusive");
  EXPECT_THAT(GateReasons(a, fewer, GetParam()), HasSubstr("'solve (rank 1)' ran only in a"));
}

TEST_P(EitherWay, NothingElseIsGuessed) {
  const std::vector<std::pair<Processes, Processes>> cases = {
      {{kPrepare}, {kPrepare, {"solve"}}},
      {{kPrepare, {"solve old"}}, {kPrepare, {"solve new1"}, {"solve new2"}}},
      {{{"solve old1"}, {"solve old2"}}, {{"solve new1"}, {"solve new2"}}},
      {{kPrepare, {"python3 -u train.py"}}, {kPrepare, {"python3 -u score.py"}}},
      {{kPrepare, {.command = "bench gemm", .kernel = "x"}}, {kPrepare, {"bench fft"}}},
      {{kPrepare, {"solve x"}}, {{.command = "tidy", .kernel = "sweep"}, {"render y"}}},
      {{{.command = "solve", .kernel = "x"}}, {{"render"}}},
  };
  for (const auto& [one, other] : cases) {
    EXPECT_EQ(Judged(one, other, GetParam()), "3 3 inconclusive") << other.back().command;
    EXPECT_EQ(Judged(other, one, GetParam()), "3 3 inconclusive") << other.back().command;
  }
  EXPECT_THAT(GateReasons({kPrepare}, {kPrepare, {"solve"}}, GetParam()),
              testing::ContainsRegex("'solve' .* only in b"));
}

TEST_P(EitherWay, ARenamedProgramIsStillCompared) {
  EXPECT_EQ(Judged({{"fast"}}, {{"slow --check", kTwiceAsLong}}, GetParam()), "1 0 slower");
  EXPECT_EQ(Judged({{"old 1"}, {"old 2"}}, {{"new 1"}, {"new 2"}}, GetParam()), "0 0 same");
}

TEST_P(EitherWay, RealEvidenceStillTrips) {
  const MadeUpProcess worse = {.command = "solve", .launch_ns = kTwiceAsLong, .source = "Promoted"};
  EXPECT_EQ(Judged({{"solve"}}, {worse, kPrepare}, GetParam()), "1 1 slower");
}

TEST(LoneProcesses, OneWithoutGpuWorkLeavesTheVerdict) {
  const Processes b = {{"solve"}, {.command = "query", .kernel = ""}};
  EXPECT_EQ(Judged({{"solve"}}, b), "3 3 same");
  EXPECT_EQ(Judged({{"solve"}}, {{"solve"}, kPrepare}, {"--kernel=kernel"}), "0 0 same");
}

TEST(LoneProcesses, ANamedTestIsOnlyListed) {
  const MadeUpProcess x = {.command = "run x", .test = "x"};
  EXPECT_EQ(Judged({x}, {x, {.command = "run y", .test = "y"}}), "0 0 same");
  EXPECT_EQ(Judged({x}, {x, kPrepare}), "3 3 inconclusive");
  EXPECT_EQ(Judged({x}, {x, kPrepare}, {"--exclude-test=prepare"}), "0 0 same");
}

TEST(Failures, OnOneSideOnlyNoGateIsJudged) {
  const MadeUpProcess fine = {.command = "solve", .status = 0, .command_status = 0};
  for (const MadeUpProcess& failed :
       Processes{{.command = "solve", .status = 4},
                 {.command = "solve", .status = 4, .command_status = 0},
                 {.command = "solve", .status = 0, .command_status = 4},
                 {.command = "solve", .status = 0, .command_signal = 15},
                 {.command = "solve", .launch_ns = 1000, .status = 4, .command_status = 4}}) {
    EXPECT_EQ(Judged({fine}, {failed}), "3 3 inconclusive");
    EXPECT_EQ(Judged({failed}, {fine}), "3 3 inconclusive");
    EXPECT_EQ(Judged({{"solve"}}, {failed}), "3 3 inconclusive");
    EXPECT_EQ(Judged({failed}, {failed}), "0 0 same");
  }
  const MadeUpProcess failed = {.command = "solve", .status = 4, .command_status = 4};
  EXPECT_EQ(Judged({fine, fine, fine}, {fine, failed, fine}), "3 3 inconclusive");
  EXPECT_EQ(Judged({failed}, {{.command = "solve", .command_signal = 9}}), "3 3 inconclusive");
  EXPECT_EQ(GateReasons({fine}, {failed}),
            "--fail-if-slower 25: can't be judged\n"
            "  the recorded command failed in b with exit status 4, and not in a\n");
  EXPECT_THAT(GateReasons({{"solve"}}, {{.command = "solve", .status = 4}}),
              HasSubstr("'solve' failed in b with exit status 4, and a's status was not recorded"));
}

TEST(Failures, ASideThatFailedMayStillBeTheSlower) {
  EXPECT_EQ(
      Judged({{.command = "solve", .status = 0}},
             {{.command = "solve", .launch_ns = kTwiceAsLong, .source = "Promoted", .status = 1}}),
      "3 1 slower");
}

TEST(Failures, AFailedTestLeavesTheOthersTheirVerdicts) {
  const auto suite = [](uint32_t y_status, uint32_t runner_status, uint64_t x_ns = 1'000'000) {
    return Processes{
        {.command = "x",
         .launch_ns = x_ns,
         .test = "x",
         .status = 0,
         .command_status = runner_status},
        {.command = "y", .test = "y", .status = y_status, .command_status = runner_status}};
  };
  EXPECT_EQ(Judged(suite(0, 0), suite(1, 8, kTwiceAsLong)), "1 3 slower");
  EXPECT_EQ(Judged(suite(0, 0), suite(0, 8)), "3 3 inconclusive");
  EXPECT_EQ(Judged(suite(0, 8), suite(1, 8)), "3 3 inconclusive");
  EXPECT_EQ(Judged(suite(1, 8), suite(1, 8)), "0 0 same");
  const Report report = ReportOn({SideOf(suite(0, 0)), SideOf(suite(1, 8))});
  EXPECT_EQ(report["sides"]["b"]["exit"]["status"], 8);
  ASSERT_EQ(report["tests"].size(), 2);
  for (const Report& test : report["tests"]) {
    EXPECT_EQ(test["verdict"], test["name"] == "x" ? "same" : "inconclusive");
    EXPECT_EQ(test["exit"]["b"]["status"], test["name"] == "x" ? 0 : 1);
  }
}

TEST(Failures, TheJsonReportHasTheStatusOrNull) {
  const auto exit_of = [](const MadeUpProcess& process) {
    return ReportOn({SideOf({process})})["sides"]["a"]["exit"].dump();
  };
  EXPECT_EQ(exit_of({"solve"}), "null");
  EXPECT_EQ(exit_of({.command = "solve", .status = 0}), R"({"signal":null,"status":0})");
  EXPECT_EQ(exit_of({.command = "solve", .status = 0, .command_signal = 9}),
            R"({"signal":9,"status":null})");
  EXPECT_THAT(InvokeOn({SideOf({{.command = "solve", .status = 4}})}).out,
              HasSubstr("'solve' failed with exit status 4"));
}

}  // namespace
}  // namespace fpprobe::analyzer
