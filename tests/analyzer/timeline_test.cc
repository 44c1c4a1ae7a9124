// Noise, fixed durations, ranges, tests, ranks and matching, on made-up programs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "analyzer/load/side.h"
#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

MadeUpProgram Paced(int trips, int64_t host_ns, const MadeUpLaunch& launch = {}) {
  return MadeUpProgram()
      .Repeat(trips, [&](MadeUpProgram& p) { p.Compute(host_ns).Launch(launch); })
      .Wait();
}

TEST(Noise, AHostThatRunsAThirdSlowerIsSlower) {
  EXPECT_EQ(Compare(Paced(1000, 300 * kMicro), Paced(1000, 400 * kMicro))["verdict"], "slower");
  // Here the same third brings the GPU from busy to waiting.
  EXPECT_EQ(Compare(Paced(1000, 90 * kMicro), Paced(1000, 120 * kMicro))["verdict"], "slower");
}

TEST(Noise, OnePauseInTheLoopIsNoVerdictAndIsNotLost) {
  MadeUpProgram pausing = Paced(100, 0);
  pausing.Compute(30 * kMilli).Repeat(100, [](MadeUpProgram& p) { p.Launch(); }).Wait();
  const Report report = Compare(Paced(200, 0), pausing);
  EXPECT_EQ(report["verdict"], "inconclusive");
  EXPECT_GE(PartNamed(report, "gpu-idle")["b_ns"], 30 * kMilli);
}

TEST(Noise, LoadingIsTheSameInALaunchAsInACallOfItsOwn) {
  const Report report =
      Compare(MadeUpProgram().Launch({.call_ns = 200 * kMilli}).Wait(),
              MadeUpProgram().Call("cuLibraryLoadData", 200 * kMilli).Launch().Wait());
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(PartNamed(report, "code-loading")["a_ns"], 200 * kMilli);
}

TEST(Noise, AKernelThatFillsIdleTimeIsStillSlower) {
  const Report report = Compare(Paced(1000, 200 * kMicro, {.ns = 20 * kMicro}),
                                Paced(1000, 200 * kMicro, {.ns = 195 * kMicro, .code = 1}));
  EXPECT_EQ(report["delta_ns"], 175 * kMilli);
}

TEST(Noise, AnotherMachineWidensTheFloors) {
  MadeUpProgram slower = Paced(100, 0, {.ns = 1050 * kMicro});
  EXPECT_EQ(Compare(Paced(100, 0, {.ns = kMilli}), slower)["verdict"], "slower");
  slower.device().set_uuid("two");
  const Report report = Compare(Paced(100, 0, {.ns = kMilli}), slower);
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("same machine"));
}

std::string RunsOf(std::initializer_list<int64_t> launch_us, int64_t first_setup_ns = 0) {
  std::string bytes;
  int64_t earlier_ns = 0;
  for (const int64_t us : launch_us) {
    MadeUpProgram program;
    program.header().set_process_start_ns(program.Compute(earlier_ns).now_ns());
    program.Compute(earlier_ns == 0 ? first_setup_ns : 0);
    bytes += program.Repeat(10, [&](MadeUpProgram& p) { p.Launch({.ns = us * kMicro}); }).Bytes();
    earlier_ns += 10'000 * kMilli;
  }
  return bytes;
}

TEST(Repeats, GiveAnIntervalAndSetAColdRunApart) {
  const Report report =
      ReportOn({RunsOf({5000, 990, 1000, 1010}, 900 * kMilli), RunsOf({1490, 1500, 1510})});
  EXPECT_EQ(report["delta_ns"], 5 * kMilli);
  // Three runs a side give the whole range of their differences: 4.8 to 5.2 ms.
  EXPECT_EQ(report["interval_ns"], 200 * kMicro);
  EXPECT_EQ(report["sides"]["a"]["runs"], 3);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("warm-up run"));
}

TEST(Repeats, ThatScatterWidelyDoNotShowThatNothingChanged) {
  const Report report = ReportOn({RunsOf({900, 1000, 1100}), RunsOf({880, 1000, 1150})});
  EXPECT_EQ(report["verdict"], "inconclusive");
  EXPECT_GT(report["runs_needed"], 3);
}

MadeUpProgram ForFixedTime(const MadeUpLaunch& launch, int64_t host_ns = 0) {
  MadeUpProgram program;
  const int64_t end_ns = program.now_ns() + 200 * kMilli;
  while (program.now_ns() < end_ns) program.Compute(host_ns).Launch(launch).Wait();
  return program;
}

TEST(FixedTime, ASlowerKernelOrHostShowsAsFewerLaunches) {
  const MadeUpProgram base = ForFixedTime({.ns = kMilli});
  const Report kernel = Compare(base, ForFixedTime({.ns = 1700 * kMicro, .code = 1}));
  EXPECT_EQ(kernel["fixed_time"], true);
  EXPECT_EQ(kernel["delta_ns"],
            700 * kMicro * kernel["kernels"][0]["b"]["launches"].get<int64_t>());
  EXPECT_THAT(Ids(Compare(base, ForFixedTime({.ns = kMilli}, 700 * kMicro))["causes"]),
              ElementsAre("host-code"));
  EXPECT_EQ(Compare(ForFixedTime({}, 300 * kMicro), ForFixedTime({}, 305 * kMicro))["verdict"],
            "same");
}

// The host runs far ahead, so each range ends long before its kernels do.
MadeUpProgram WithRanges(int64_t inside_ns, int64_t outside_ns) {
  return MadeUpProgram()
      .Repeat(20,
              [&](MadeUpProgram& p) {
                p.InRange("solve", [&](MadeUpProgram& q) { q.Launch({.ns = inside_ns}); });
                p.InRange("output", [&](MadeUpProgram& q) { q.Launch({.ns = outside_ns}); });
              })
      .Wait();
}

TEST(Ranges, HoldTheWorkThatWasLaunchedInThem) {
  const std::vector<std::string> sides = {WithRanges(kMilli, 2 * kMilli).Bytes(),
                                          WithRanges(kMilli, 5 * kMilli).Bytes()};
  const Report solve = ReportOn(sides, {"--range", "solve"});
  EXPECT_EQ(solve["verdict"], "same");
  EXPECT_EQ(PartNamed(solve, "gpu-work")["b_ns"], 20 * kMilli);
  EXPECT_EQ(ReportOn(sides, {"--range", "output"})["delta_ns"], 60 * kMilli);
  const test::ShellResult missing = InvokeOn(sides, {"--range", "slove"});
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err,
              HasSubstr("no NVTX range named 'slove'; among its ranges are 'output', 'solve'"));
}

TEST(TestSlices, KeepWorkThatRanAfterTheirEnd) {
  MadeUpProgram program;
  program.Compute(kMilli).MarkTest("first").Launch({.ns = 10 * kMilli}).MarkTest("second");
  program.Launch({.ns = 3 * kMilli}).Wait().MarkTest("first").Launch({.ns = kMilli}).Wait();
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "run.pb", program.Bytes());
  const absl::StatusOr<Side> side = LoadSide(folder / "run.pb", {});
  ASSERT_TRUE(side.ok());
  std::vector<std::pair<std::string, double>> work_ns;
  for (const auto& slice : side->runs[0].tests) {
    work_ns.emplace_back(slice.test, slice.part_ns[static_cast<size_t>(Part::kGpuWork)]);
    EXPECT_LT(slice.part_ns[static_cast<size_t>(Part::kHost)], 2 * kMilli) << slice.test;
  }
  EXPECT_THAT(work_ns,
              ElementsAre(std::pair("", 0), std::pair("first", 11e6), std::pair("second", 3e6)));
}

// Each rank computes, and then waits in a collective for the slowest.
std::string JobOf(const std::vector<int64_t>& compute_us, bool collective = true) {
  std::string bytes;
  for (size_t rank = 0; rank < compute_us.size(); ++rank) {
    MadeUpProgram program;
    program.header().set_rank(rank);
    program.Repeat(20, [&](MadeUpProgram& p) {
      p.Launch({.ns = compute_us[rank] * kMicro});
      const int64_t wait_us = std::ranges::max(compute_us) - compute_us[rank] + 50;
      if (collective) p.Launch({.name = "ncclDevKernel_AllReduce", .ns = wait_us * kMicro});
    });
    bytes += program.Bytes();
  }
  return bytes;
}

TEST(Ranks, AJobTakesAsLongAsItsStraggler) {
  const std::string even = JobOf({1000, 1000, 1000});
  const std::string lagging = JobOf({1000, 1000, 1500});
  const Report report = ReportOn({even, lagging});
  ExpectMirrored(report, ReportOn({lagging, even}));
  EXPECT_EQ(report["delta_ns"], 10 * kMilli);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("(rank 2)' is the straggler of its job in b"));
  EXPECT_THAT(Ids(report["causes"]), testing::Not(testing::Contains("communication")));
  EXPECT_EQ(ReportOn({even, JobOf({2000, 2000, 2000})})["delta_ns"], 20 * kMilli);
}

TEST(Ranks, WorkThatMovedToOneRankIsImbalance) {
  const Report report = ReportOn({JobOf({1000, 1000, 1000}), JobOf({750, 1500, 750})});
  ASSERT_THAT(Ids(report["causes"]), ElementsAre("communication"));
  EXPECT_THAT(report["causes"][0]["title"].dump(), HasSubstr("rank 1"));
}

TEST(Ranks, OnlyTheSlowestCounts) {
  const std::string base = JobOf({3000, 1000}, false);
  const Report hidden = ReportOn({base, JobOf({3000, 2000}, false)});
  EXPECT_EQ(hidden["verdict"], "same");
  EXPECT_THAT(hidden["warnings"].dump(), HasSubstr("+20.0 ms in 'made-up (rank 1)'"));
  EXPECT_EQ(ReportOn({base, JobOf({1000, 4000}, false)})["delta_ns"], 20 * kMilli);
}

TEST(Matching, NamesSurviveWhatABuildChanges) {
  const std::vector<std::array<std::string, 2>> renamed = {
      {"_ZN36_GLOBAL__N__1a2b3c4d_4_a_cu_0badc0de4stepEPf",
       "_ZN36_GLOBAL__N__ffffeeee_4_a_cu_123456784stepEPf"},
      {"_Z4eachIZ4mainEUliE_EvT_", "_Z4eachIZ4mainEUliE0_EvT_"},
      {"_ZN3cub17CUB_200802_SM_9006reduceEv", "_ZN3cub17CUB_300001_SM_9006reduceEv"},
      {"triton_poi_fused_add_0", "triton_poi_fused_add_3"}};
  MadeUpProgram a;
  MadeUpProgram b;
  for (size_t i = 0; i < renamed.size(); ++i) {
    // In another order, so that their places don't help.
    const size_t j = renamed.size() - 1 - i;
    a.Launch({.name = renamed[i][0], .blocks = static_cast<uint32_t>(i + 1)});
    b.Launch({.name = renamed[j][1], .blocks = static_cast<uint32_t>(j + 1)});
  }
  const Report kernels = Compare(a, b)["kernels"];
  ASSERT_EQ(kernels.size(), renamed.size());
  for (const Report& kernel : kernels) {
    EXPECT_EQ(kernel["a"]["shapes"][0]["grid"], kernel["b"]["shapes"][0]["grid"]);
    EXPECT_EQ(kernel["swapped"], false);
  }
}

TEST(Matching, ProcessesPairDespitePathsAndPorts) {
  const auto process = [](std::initializer_list<const char*> command, const char* kernel,
                          int64_t ns) {
    MadeUpProgram program = Paced(10, 0, {.name = kernel, .ns = ns});
    program.header().clear_command_line();
    for (const char* word : command) program.header().add_command_line(word);
    return program.Bytes();
  };
  const Report report = ReportOn({process({"/old build/fit", "--data=/old/in.bin"}, "x", kMilli) +
                                      process({"serve", "--port", "29500"}, "x", 2 * kMilli) +
                                      process({"./solver-v1"}, "y", 3 * kMilli),
                                  process({"/new/bin/fit", "--data=/new/in.bin"}, "x", kMilli) +
                                      process({"serve", "--port", "41017"}, "x", 2 * kMilli) +
                                      process({"./solver-v2"}, "y", 4 * kMilli)});
  EXPECT_EQ(report["kernels"].size(), 3);
  EXPECT_EQ(report["delta_ns"], 10 * kMilli);
}

TEST(Siblings, FromAnotherProgramAreWarnedOf) {
  const test::ScratchFolder folder;
  const auto warnings_beside = [&](const char* executable) {
    MadeUpProgram program = Paced(1, 0);
    program.header().set_executable("/bin/last");
    test::WriteWholeFile(folder / "run.pb", program.Bytes());
    program.header().set_executable(executable);
    test::WriteWholeFile(folder / "run.1.pb", program.Bytes());
    return ReportOf({folder / "run.pb"})["warnings"].dump();
  };
  EXPECT_THAT(warnings_beside("/bin/first"), HasSubstr("run.1.pb beside it is of /bin/first"));
  EXPECT_THAT(warnings_beside("/bin/last"), testing::Not(HasSubstr("beside")));
}

}  // namespace
}  // namespace fpprobe::analyzer
