// Which time counts: in runs of a fixed duration, ranges, tests and ranks, on made-up programs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/load/side.h"
#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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

}  // namespace
}  // namespace fpprobe::analyzer
