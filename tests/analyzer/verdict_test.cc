// Splitting the time into parts, and telling a change from noise, on made-up traces.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::HasSubstr;

constexpr int64_t kMs = 1'000'000;

std::string Repeats(std::initializer_list<uint64_t> launch_ns) {
  std::string bytes;
  for (const uint64_t ns : launch_ns) bytes += MadeUpTrace(MadeUpKernel{}.Taking(ns)).Bytes();
  return bytes;
}

TEST(Parts, EveryMomentBelongsToOne) {
  MadeUpTrace trace;
  trace.Wait(7 * kMs)
      .Spend(SPAN_KIND_DRIVER_STARTUP, 500 * kMs)
      .Spend(SPAN_KIND_CODE_LOAD, 3 * kMs);
  trace.Copy(2 * kMs).Wait(4 * kMs).Run(MadeUpKernel{}.Probed());
  trace.Wait(-5 * kMs).Run({.name = "overlaps by half"}).Spend(SPAN_KIND_TOOL, kMs).Wait(kMs);
  const Report report = ReportOn({trace.Bytes()});
  const std::map<std::string, int64_t> expected_ms = {
      {"gpu-work", 15},  {"copies", 2},       {"gpu-idle", 0},         {"warm-up", 4}, {"host", 7},
      {"host-after", 1}, {"code-loading", 3}, {"driver-startup", 500}, {"tool", 10}};
  for (const auto& [name, ms] : expected_ms)
    EXPECT_EQ(PartNamed(report, name)["a_ns"], ms * kMs) << name;
  EXPECT_EQ(report["sides"]["a"]["estimated_ns"], kMs);
  EXPECT_TRUE(report.at("verdict").is_null());
}

TEST(Parts, AProbedLaunchCountsAsItsNeighbours) {
  const MadeUpKernel drifting{.launch_ns = {10, 10, 10, 10, 10, 50, 50, 50, 50}};
  const Report side = Inspect(drifting.Probed({.launch_number = 8}))["kernels"][0]["a"];
  EXPECT_EQ(side["total_ns"], 250);
  EXPECT_EQ(side["timed_launches"], 8);
  EXPECT_EQ(side["probed_launches"], 1);
}

TEST(Verdict, JitterAndStartUpAreNoChange) {
  const Report report =
      Compare(MadeUpTrace().Spend(SPAN_KIND_DRIVER_STARTUP, 300 * kMs).Run({}).Wait(20 * kMs),
              MadeUpTrace()
                  .Spend(SPAN_KIND_DRIVER_STARTUP, 3000 * kMs)
                  .Run(MadeUpKernel{}.Taking(1'020'000))
                  .Wait(45 * kMs));
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["kernels"][0]["identical_code"], true);
}

TEST(Verdict, AKernelIsNotLostInHostTime) {
  const Report report = Compare(MadeUpTrace().Wait(9000 * kMs).Run({}),
                                MadeUpTrace().Wait(8000 * kMs).Run(MadeUpKernel{}.Taking(2 * kMs)));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["unexplained_ns"], 10 * kMs);
  EXPECT_THAT(report["unexplained_notes"].dump(), HasSubstr("machine code is identical"));
}

TEST(Verdict, ARebuiltKernelIsNotLostAmongUnchangedOnes) {
  const MadeUpKernel large = MadeUpKernel{.name = "large"}.Taking(50 * kMs);
  const MadeUpKernel promoted = MadeUpKernel{.source = "Promoted"}.Taking(2 * kMs);
  EXPECT_EQ(Compare(MadeUpTrace(large).Run({}), MadeUpTrace(large).Run(promoted))["verdict"],
            "slower");
}

TEST(Verdict, OneHeavyLaunchCountsUnlessItMayBeAnotherProcesssTurn) {
  const auto with_one_of = [](uint64_t ns) {
    MadeUpKernel kernel;
    kernel.launch_ns[4] = ns;
    return MadeUpTrace(kernel).Bytes();
  };
  const std::string a = with_one_of(kMs);
  const Report heavy = ReportOn({a, with_one_of(30 * kMs)});
  EXPECT_EQ(heavy["delta_ns"], 29 * kMs);
  EXPECT_THAT(Ids(heavy["causes"]), testing::Not(testing::Contains("environment")));
  const std::string b = with_one_of(3 * kMs);
  EXPECT_EQ(ReportOn({a, b})["verdict"], "inconclusive");
  EXPECT_EQ(ReportOn({a + a, b + b})["verdict"], "slower");
}

// A launch to warm up, and the real one, which is probed and takes ten times as long for it.
MadeUpKernel WarmedUp(uint64_t real_ns) {
  return MadeUpKernel{.launch_ns = {50'000, real_ns}}.Probed({.trips = 1});
}

TEST(Verdict, AProbedLaunchThatDidOtherWorkIsNotGivenItsNeighboursTime) {
  const Report report = Compare(WarmedUp(100 * kMs), WarmedUp(300 * kMs));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("its time is a guess"));
  EXPECT_EQ(Compare(WarmedUp(100 * kMs), WarmedUp(100 * kMs))["verdict"], "same");
  const std::string a = MadeUpTrace(WarmedUp(100 * kMs)).Bytes();
  EXPECT_EQ(InvokeOn({a, a}, {"--fail-if-slower=5"}).status, 3);
}

TEST(Verdict, CountsShowOtherWorkThatTheTwinsTimeDoesNot) {
  const auto total_ns = [](uint64_t trips) -> int64_t {
    MadeUpTrace trace(MadeUpKernel{.launch_ns = {kMs, 2 * kMs}}.Probed({.trips = trips}));
    trace.Edit(Packet::kProbeCounts,
               [](Packet& packet) { packet.mutable_probe_counts()->set_first_launch_ns(1); });
    return ReportOn({trace.Bytes()})["kernels"][0]["a"]["total_ns"];
  };
  EXPECT_EQ(total_ns(100), 2 * kMs);
  EXPECT_GT(total_ns(5000), 4 * kMs);
}

TEST(Verdict, TwinsThatDifferKeepTwoEstimatesFromBeingTheSame) {
  const auto probed = [](uint64_t ns) {
    return MadeUpKernel{.launch_ns = {kMs, ns}}.Probed({.trips = 1});
  };
  EXPECT_EQ(Compare(probed(kMs), probed(2 * kMs))["verdict"], "inconclusive");
}

TEST(Verdict, RepeatsSettleSmallChangesOrSayHowManyWould) {
  EXPECT_EQ(ReportOn({Repeats({1'000'000}), Repeats({1'025'000})})["verdict"], "same");
  EXPECT_EQ(ReportOn({Repeats({1'000'000, 1'001'000, 999'000}),
                      Repeats({1'025'000, 1'026'000, 1'024'000})})["verdict"],
            "slower");
  const Report noisy = ReportOn(
      {Repeats({900'000, 1'000'000, 1'200'000}), Repeats({950'000, 1'100'000, 1'300'000})});
  EXPECT_EQ(noisy["verdict"], "inconclusive");
  EXPECT_THAT(noisy["why_inconclusive"].dump(), HasSubstr("runs a side would settle it"));
}

// As beside another program, whose turns on the GPU stretch half of the launches.
MadeUpKernel Stretched(uint64_t own_ns, unsigned seed) {
  MadeUpKernel kernel{.launch_ns = std::vector<uint64_t>(100, own_ns)};
  for (size_t i = 0; i < kernel.launch_ns.size(); i += 2) kernel.launch_ns[i] += (i % 7) * 2 * kMs;
  std::ranges::shuffle(kernel.launch_ns, std::minstd_rand(seed));
  return kernel;
}

TEST(Verdict, JitterDoesNotPassAChangeOffAsNone) {
  const Report report = Compare(Stretched(kMs, 1), Stretched(3 * kMs / 2, 2));
  EXPECT_EQ(report["verdict"], "inconclusive");
  EXPECT_THAT(report["why_inconclusive"].dump(), HasSubstr("runs a side would settle it"));
  EXPECT_THAT(report["why_inconclusive"].dump(), HasSubstr("no other process uses the GPU"));
  EXPECT_EQ(Compare(Stretched(kMs, 1), Stretched(4 * kMs, 2))["verdict"], "slower");
}

TEST(Verdict, LaunchesThatDifferAlikeInBothRunsAreNoJitter) {
  EXPECT_EQ(Compare(Stretched(kMs, 1), Stretched(5 * kMs / 4, 1))["verdict"], "slower");
}

TEST(Verdict, ASlowerHostIsFoundUnlessItWaitedForTheDisk) {
  const auto trace = [](int64_t host_ns, uint64_t faults) {
    return MadeUpTrace().Wait(host_ns).Run({}).Edit(Packet::kHostCounters, [&](Packet& packet) {
      packet.mutable_host_counters()->set_major_page_faults(faults);
    });
  };
  EXPECT_EQ(Compare(trace(1000 * kMs, 0), trace(5000 * kMs, 0))["delta_ns"], 4000 * kMs);
  const Report cold = Compare(trace(1000 * kMs, 0), trace(5000 * kMs, 600));
  EXPECT_EQ(cold["verdict"], "same");
  EXPECT_THAT(cold["warnings"].dump(), HasSubstr("b waited for the disk"));
}

TEST(Verdict, OneSlowLoadOfCodeDoesNotOutweighSlowerKernels) {
  const auto trace = [](uint64_t load_ns, uint64_t launch_ns) {
    return MadeUpTrace().Spend(SPAN_KIND_CODE_LOAD, load_ns).Run({.launch_ns = {launch_ns}});
  };
  const Report report = Compare(trace(200 * kMs, 5 * kMs), trace(20 * kMs, 9 * kMs));
  EXPECT_EQ(report["delta_ns"], 4 * kMs);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("a took longer to load its code"));
  EXPECT_EQ(Compare(trace(20 * kMs, 5 * kMs), trace(200 * kMs, 9 * kMs))["delta_ns"], 184 * kMs);
}

TEST(Verdict, ATraceThatEndsEarlyIsNotFaster) {
  const std::string half = MadeUpTrace(MadeUpKernel{.launch_ns = {kMs, kMs, kMs}}).Bytes(false);
  EXPECT_EQ(ReportOn({Repeats({kMs}), half})["verdict"], "same");
  EXPECT_EQ(ReportOn({Repeats({kMs / 2}), half})["delta_ns"], 3 * kMs / 2);
  EXPECT_EQ(ReportOn({Repeats({kMs}), MadeUpTrace().Bytes(false)})["verdict"], "inconclusive");
}

TEST(Verdict, ATraceThatEndsEarlyIsNotTheSameAsOneOfOtherKernels) {
  const MadeUpKernel first{.source = "NativeAtomic", .name = "first"};
  const MadeUpKernel second{.source = "Promoted", .name = "second"};
  const MadeUpKernel third{.source = "Coalesced", .name = "third", .blocks = 7};
  const std::string whole = MadeUpTrace(first).Run(second).Bytes();
  EXPECT_EQ(ReportOn({whole, MadeUpTrace(first).Bytes(false)})["verdict"], "same");
  EXPECT_EQ(ReportOn({whole, MadeUpTrace(third).Run(first).Bytes(false)})["verdict"],
            "inconclusive");
}

TEST(Verdict, MoreLaunchesAreNotBlamedOnTheCode) {
  const Report report =
      Compare(MadeUpKernel{}, {.source = "Promoted", .launch_ns = std::vector<uint64_t>(20, kMs)});
  EXPECT_THAT(Ids(report["causes"]), testing::ElementsAre("launch-count"));
  EXPECT_EQ(report["step"]["b_steps"], 20);
}

TEST(Verdict, ACountTraceGivesCountsButNoTimes) {
  const MadeUpKernel once{.launch_ns = {kMs}};
  const std::string counted = MadeUpTrace(once.Probed({.launch_number = 1})).InCountMode().Bytes();
  EXPECT_TRUE(ReportOn({counted})["kernels"][0]["a"].at("median_ns").is_null());
  EXPECT_EQ(ReportOn({counted, Repeats({kMs})})["verdict"], "inconclusive");

  const Report alone = Inspect(once);
  EXPECT_EQ(alone["kernels"][0]["a"]["instructions"]["basis"], "static");
  EXPECT_THAT(alone["hints"].dump(), HasSubstr("FPPROBE_MODE=count"));
  const Report side = ReportOn({MadeUpTrace(once).Bytes() + counted})["kernels"][0]["a"];
  EXPECT_EQ(side["median_ns"], kMs);
  EXPECT_EQ(side["instructions"]["basis"], "executed");
}

TEST(Verdict, FiltersChooseWhatIsJudged) {
  const std::vector<std::string> sides = {
      MadeUpTrace().Run({.name = "steady"}).Run({.name = "moved"}).Bytes(),
      MadeUpTrace()
          .Run({.name = "steady"})
          .Run(MadeUpKernel{.name = "moved"}.Taking(2 * kMs))
          .Bytes()};
  EXPECT_EQ(ReportOn(sides, {"--kernel", "^mov"})["delta_ns"], 10 * kMs);
  EXPECT_EQ(ReportOn(sides, {"--kernel", "steady"})["verdict"], "same");
  EXPECT_EQ(ReportOn(sides, {"--exclude-kernel", "moved"})["verdict"], "same");
  EXPECT_EQ(ReportOn(sides, {"--kernel", "neither"})["verdict"], "inconclusive");
}

}  // namespace
}  // namespace fpprobe::analyzer
