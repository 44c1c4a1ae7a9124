// What may and may not be said from a sampling twin's counts. Every count and error is invented.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

MadeUpKernel Sampled(const MadeUpSample& sample, MadeUpCounts counts = {},
                     const MadeUpKernel& kernel = {}) {
  counts.sample = sample;
  return kernel.Probed(counts);
}

Report ProfileOfOnly(const MadeUpKernel& kernel) { return Inspect(kernel)["kernels"][0]["a"]; }

std::vector<std::string> CausesOfLoss(const MadeUpKernel& fast, const MadeUpKernel& slow) {
  return Ids(Compare(fast, slow.Taking(1'200'000))["causes"]);
}

TEST(SampledCounts, ReachTheReportWithTheirError) {
  const MadeUpKernel kernel = Sampled({.error_percent = 4});
  const Report sampled = ProfileOfOnly(kernel);
  const Report exact = ProfileOfOnly(MadeUpKernel().Probed());
  EXPECT_EQ(sampled["instructions"]["basis"], "executed");
  EXPECT_EQ(sampled["instructions"]["total"], exact["instructions"]["total"]);
  EXPECT_NEAR(sampled["instructions"]["relative_error"].get<double>(), 0.04, 1e-4);
  EXPECT_EQ(sampled["denormals"]["sampled_operations"], 5000);
  EXPECT_TRUE(exact["instructions"].at("relative_error").is_null());
  EXPECT_TRUE(exact["denormals"].at("sampled_operations").is_null());
  EXPECT_THAT(InvokeOn({MadeUpTrace(kernel).Bytes()}).out, HasSubstr("sampled, ±4"));
}

TEST(SampledCounts, HaveLessErrorFromMoreLaunchesUnlessTheyAreInAGraph) {
  MadeUpKernel kernel;
  for (const uint64_t number : {2, 4, 6, 8}) {
    kernel = Sampled({.error_percent = 4}, {.launch_number = number}, kernel);
  }
  const auto error = [](const std::string& trace) {
    return ReportOn({trace})["kernels"][0]["a"]["instructions"]["relative_error"].get<double>();
  };
  const auto put_in_graph = [](Packet& packet) {
    if (!packet.has_sampled_counts()) return;
    packet.mutable_sampled_counts()->mutable_estimate()->clear_first_launch_number();
  };
  const std::string trace = MadeUpTrace(kernel).Bytes();
  EXPECT_NEAR(error(trace), 0.02, 1e-4);
  EXPECT_NEAR(error(WithPackets(trace, put_in_graph)), 0.04, 1e-4);
}

TEST(SampledCounts, TakeTheLanesThatNoSnapshotShowsFromAnotherLaunchOrTheCode) {
  const MadeUpSample census{.snapshots = 0, .operations = 0};
  const MadeUpKernel unseen = Sampled(census, {.lanes = 16});
  EXPECT_NEAR(ProfileOfOnly(unseen)["active_lanes"].get<double>(), 32, 0.1);
  const MadeUpKernel seen_once = Sampled({}, {.launch_number = 4, .lanes = 16}, unseen);
  EXPECT_NEAR(ProfileOfOnly(seen_once)["active_lanes"].get<double>(), 16, 0.1);
}

TEST(SampledCounts, ShowExtraWorkOnlyBeyondTheirError) {
  const auto causes = [](uint64_t error_percent, uint64_t trips) {
    const MadeUpSample sample{.error_percent = error_percent};
    return CausesOfLoss(Sampled(sample), Sampled(sample, {.trips = trips}));
  };
  EXPECT_THAT(causes(1, 1200), ElementsAre("extra-work"));
  EXPECT_THAT(causes(10, 1200), IsEmpty());
  EXPECT_THAT(causes(10, 2000), ElementsAre("extra-work"));
}

TEST(SampledCounts, ShowMoreSlowPathsOnlyBeyondTheirError) {
  const auto causes = [](uint64_t error_percent) {
    const MadeUpSample sample{.error_percent = error_percent};
    return CausesOfLoss(Sampled(sample, {.slow_percent = 10}, {"Divide"}),
                        Sampled(sample, {.slow_percent = 20}, {"Divide"}));
  };
  EXPECT_THAT(causes(1), ElementsAre("math-slow-path"));
  EXPECT_THAT(causes(30), IsEmpty());
}

TEST(SampledCounts, ShowDivergenceOnlyWithEnoughSnapshots) {
  const auto causes = [](uint64_t fast_snapshots) {
    return CausesOfLoss(Sampled({.snapshots = fast_snapshots}), Sampled({}, {.lanes = 24}));
  };
  EXPECT_THAT(causes(1000), ElementsAre("divergence"));
  EXPECT_THAT(causes(3), IsEmpty());
}

TEST(SampledCounts, GiveWayToExactOnesOfFewerLaunches) {
  const MadeUpKernel twice = Sampled({}, {.launch_number = 4, .trips = 2000}, Sampled({}));
  const std::string sampled = MadeUpTrace(twice).Bytes();
  const std::string exact = MadeUpTrace(MadeUpKernel().Probed()).Bytes();
  for (const std::string& both : {sampled + exact, exact + sampled}) {
    EXPECT_EQ(ReportOn({both})["kernels"][0]["a"]["instructions"],
              ProfileOfOnly(MadeUpKernel().Probed())["instructions"]);
  }
}

TEST(SampledCounts, AreRefusedWithAShortColumnOrBesideExactOnes) {
  const auto shorten = [](Packet& packet) {
    packet.mutable_sampled_counts()->mutable_run_snapshots()->RemoveLast();
  };
  EXPECT_EQ(
      InvokeOn({MadeUpTrace(Sampled({})).Edit(Packet::kSampledCounts, shorten).Bytes()}).status, 2);
  EXPECT_THAT(InvokeOn({MadeUpTrace(Sampled({}).Probed({.launch_number = 4})).Bytes()}).err,
              HasSubstr("both exact and sampled counts"));
}

TEST(SampledCounts, LeaveAGateUnjudgedUnderThirtySnapshots) {
  const auto judge = [](uint64_t snapshots, const char* id) {
    return InvokeOn({MadeUpTrace(Sampled({.snapshots = snapshots})).Bytes()}, {"--fail-on", id});
  };
  for (const char* id : {"subnormal-slow-path", "divergence"}) {
    EXPECT_EQ(judge(30, id).status, 0) << id;
    EXPECT_EQ(judge(29, id).status, 3) << id;
  }
  EXPECT_THAT(judge(29, "divergence").err, HasSubstr("too few samples"));
  EXPECT_EQ(judge(29, "fp64-promotion").status, 0);
}

TEST(SampledSubnormals, AreAbsentOnlyFromTheOperationsThatWereSeen) {
  const Report seen = ProfileOfOnly(Sampled({.operations = 640}))["denormals"];
  EXPECT_EQ(seen["summary"], "No subnormals in 640 sampled operations.");
  EXPECT_TRUE(seen.at("relative_error").is_null());
  EXPECT_THAT(ProfileOfOnly(Sampled({.operations = 0}))["denormals"]["summary"].dump(),
              HasSubstr("Whether subnormals occur is unknown"));
}

TEST(SampledSubnormals, HaveTheErrorOfTheSnapshotsThatHeldThem) {
  const MadeUpCounts counts{.subnormal_input_percent = 10};
  const Report sampled = ProfileOfOnly(Sampled({.subnormal_snapshots = 25}, counts))["denormals"];
  EXPECT_EQ(sampled["inputs"], ProfileOfOnly(MadeUpKernel().Probed(counts))["denormals"]["inputs"]);
  EXPECT_NEAR(sampled["relative_error"].get<double>(), 0.2, 1e-6);
  EXPECT_THAT(sampled["summary"].dump(), HasSubstr("give or take 20"));
}

TEST(SampledSubnormals, BeganAfterALaunchOnlyIfThatWouldHaveShownThem) {
  const auto denormals = [](uint64_t earlier_snapshots) {
    return ProfileOfOnly(Sampled({.subnormal_snapshots = 20},
                                 {.launch_number = 8, .subnormal_input_percent = 2},
                                 Sampled({.snapshots = earlier_snapshots})))["denormals"];
  };
  EXPECT_EQ(denormals(1000)["last_clean_launch"], 2);
  const Report unsure = denormals(100);
  EXPECT_TRUE(unsure.at("last_clean_launch").is_null());
  EXPECT_EQ(unsure["first_launch"], 8);
  EXPECT_THAT(unsure["summary"].dump(), Not(HasSubstr("the first probed")));
}

TEST(SampledLaunches, TakeTheirNeighboursTimeUnlessTheyClearlyDidMore) {
  const auto total_ns = [](uint64_t twin_ns) {
    MadeUpKernel kernel = Sampled({});
    kernel.launch_ns[1] = twin_ns;
    return ProfileOfOnly(kernel).at("total_ns");
  };
  EXPECT_EQ(total_ns(1'100'000), 10'000'000);
  EXPECT_EQ(total_ns(3'000'000), 12'000'000);
}

// Launch 2 is sampled, and takes `ns` where the nine others take `others_ns`.
MadeUpKernel Uneven(const char* source, uint64_t trips, uint64_t ns, uint64_t others_ns) {
  MadeUpKernel kernel = Sampled({}, {.trips = trips}, MadeUpKernel{source}.Taking(others_ns));
  kernel.launch_ns[1] = ns;
  return kernel;
}

TEST(UnevenLaunches, AreExplainedAsTheSampledOnesAre) {
  const auto share_of_doubles = [](uint64_t times_longer) {
    const Report report = Compare(Uneven("Polynomial", 100, 20'000, times_longer * 20'000),
                                  Uneven("Promoted", 100, 100'000, times_longer * 100'000));
    EXPECT_THAT(Ids(report["causes"]), ElementsAre("fp64-promotion"));
    return report["causes"].at(0)["delta_ns"].get<double>() / report["delta_ns"].get<double>();
  };
  EXPECT_GT(share_of_doubles(1), 0.9);
  EXPECT_NEAR(share_of_doubles(40), share_of_doubles(1), 0.01);
}

TEST(UnevenLaunches, GiveOnlyAGuessWhereTheSlowSidesSampleIsTheHeavierOne) {
  const MadeUpKernel fast = Uneven("Polynomial", 1000, 250'000, 250'000);
  const auto confidence = [&](uint64_t others_ns) {
    return Compare(fast, Uneven("Polynomial", 4000, 1'000'000, others_ns))["causes"].at(
        0)["confidence"];
  };
  EXPECT_EQ(confidence(1'000'000), "high");
  EXPECT_EQ(confidence(400'000), "low");
}

TEST(UnevenLaunches, AcquitNothingWhereTheSampleMissedTheChange) {
  const auto acquitted = [](uint64_t sampled_ns) {
    return Compare(Uneven("Polynomial", 1, 1'000'000, 1'000'000),
                   Uneven("Promoted", 1, sampled_ns, 2'000'000))["not_the_cause"]
        .dump();
  };
  EXPECT_THAT(acquitted(2'000'000), HasSubstr("FP64 (too little"));
  EXPECT_THAT(acquitted(1'000'000), Not(HasSubstr("too little")));
}

TEST(UnevenLaunches, GetAHint) {
  const auto hints = [](uint64_t ns) {
    return Inspect(Uneven("Polynomial", 1000, ns, 1'000'000))["hints"].dump();
  };
  EXPECT_THAT(hints(200'000), HasSubstr("its counts and rates are theirs"));
  EXPECT_THAT(hints(1'100'000), Not(HasSubstr("are theirs")));
}

}  // namespace
}  // namespace fpprobe::analyzer
