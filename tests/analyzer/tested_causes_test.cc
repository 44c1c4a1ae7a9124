// What replays do to the causes of a comparison.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/analyzer/made_up_replays.h"

namespace fpprobe::analyzer::replays {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The fast build takes 1 ms a launch and the slow one 1.5 ms, so 5 ms are lost in all.
struct Pair {
  MadeUpKernel fast;
  MadeUpKernel slow;

  std::vector<std::string> Sides(const Replay& of_slow,
                                 const std::vector<Variant>& of_fast = {}) const {
    return {of_fast.empty() ? MadeUpTrace(fast).Bytes() : Both(fast, {Launch(1000, of_fast)}),
            Both(slow.Taking(1'500'000), {of_slow})};
  }
  Report With(const std::vector<Variant>& of_slow, const std::vector<Variant>& of_fast = {}) const {
    const std::vector<std::string> sides = Sides(Launch(1500, of_slow), of_fast);
    Report report = ReportOn(sides);
    ExpectMirrored(report, ReportOn({sides[1], sides[0]}));
    return report;
  }
};

const Pair kPromoted = {{"Polynomial"}, {"Promoted"}};

// "fp64-promotion 40% tested"
std::vector<std::string> SharesOf(const Report& report) {
  std::vector<std::string> shares;
  for (const Report& cause : report["causes"]) {
    const double share = cause["delta_ns"].get<double>() / report["delta_ns"].get<double>();
    shares.push_back(cause["id"].get<std::string>() + " " +
                     std::to_string(std::lround(100 * share)) + "%" +
                     (cause["tested"] ? " tested" : ""));
  }
  return shares;
}

TEST(TestedCauses, GetWhatUndoingThemGained) {
  EXPECT_THAT(SharesOf(kPromoted.With({})), ElementsAre("fp64-promotion 100%"));
  EXPECT_THAT(SharesOf(kPromoted.With({Taking(1300, {kNarrowing})})),
              ElementsAre("fp64-promotion 40% tested"));
  // Never more than was lost, and all of it if the rest is within the replay's error.
  for (const uint64_t us : {200, 1020}) {
    EXPECT_THAT(SharesOf(kPromoted.With({Taking(us, {kNarrowing})})),
                ElementsAre("fp64-promotion 100% tested"));
  }
}

TEST(TestedCauses, AreMarkedAndGiveTheEffectOnTheOutputs) {
  Variant narrowed = Changing(Taking(1000, {kNarrowing}), 900, 1.1e-6);
  for (const char* format : {"--format=text", "--format=md", "--format=html"}) {
    EXPECT_THAT(
        TextOn(kPromoted.Sides(Launch(1500, {narrowed})), {format}),
        AllOf(HasSubstr("(tested)"), HasSubstr("900 of 1,000 outputs change, by at most 1.1e-06")));
  }
  narrowed.mutable_outputs()->set_new_nonfinite(2);
  EXPECT_THAT(TextOn(kPromoted.Sides(Launch(1500, {narrowed}))),
              HasSubstr("in place of 1.50 ms, but 2 outputs become NaN OR INFINITE"));
  const std::vector<std::string> sides =
      kPromoted.Sides(Launch(1500, {Moving(Taking(1000, {kNarrowing}), 0.2)}));
  for (const char* format : {"--format=text", "--format=md", "--format=html"}) {
    EXPECT_THAT(TextOn(sides, {format}), HasSubstr("outputs MOVE BY UP TO 20% of the largest one"));
  }
}

TEST(TestedCauses, ThatGainNothingAreNotTheCause) {
  const Report report = kPromoted.With({Taking(1495, {kNarrowing})});
  EXPECT_THAT(Ids(report["causes"]), Not(testing::Contains("fp64-promotion")));
  EXPECT_THAT(report["not_the_cause"].dump(),
              HasSubstr("FP64 (tested: undoing it gained nothing)"));
}

TEST(TestedCauses, AreLeftAloneByReplaysThatProveNothing) {
  Replay other_control = Launch(1500, {Taking(1000, {kNarrowing})});
  *other_control.mutable_control() = Taking(1000);
  Replay other_shape = Launch(1500, {Taking(1500, {kNarrowing})});
  other_shape.set_grid(0, 7);
  const std::vector<std::pair<Replay, const char*>> cases = {
      {Launch(1500, {Failing(kNarrowing, /*fatal=*/true)}),
       "'floats for doubles' failed, not the program"},
      {Launch(700, {Taking(700, {kNarrowing})}), "not tested: a replay took 700 µs"},
      {other_control, "not tested: compiled again with no edit"},
      {other_shape, "not tested: no replayed launch had the shape"}};
  for (const auto& [replay, remark] : cases) {
    EXPECT_THAT(SharesOf(ReportOn(kPromoted.Sides(replay))), ElementsAre("fp64-promotion 100%"))
        << remark;
    EXPECT_THAT(TextOn(kPromoted.Sides(replay)), HasSubstr(remark));
  }
}

TEST(TestedCauses, AreNotRefutedByAnEditThatLeftAPartOfThem) {
  const Pair sine = {{"Sine", "fast"}, {"Sine"}};
  EXPECT_THAT(SharesOf(sine.With({Taking(1500, {kDivision}), Taking(1500, {kRoot})})),
              ElementsAre("precise-math 100%"));
  const Pair decayed = {kDivide.Probed(),
                        kDivide.Probed({.slow_percent = 20, .subnormal_operand_percent = 20})};
  EXPECT_THAT(SharesOf(decayed.With({Taking(1500, {kFlush})})),
              ElementsAre("subnormal-slow-path 100%"));
}

TEST(TestedCauses, LoseWhatTheFastBuildWouldGainToo) {
  const Pair decayed = {kDivide.Probed(),
                        kDivide.Probed({.slow_percent = 20, .subnormal_operand_percent = 20})};
  const auto least_ns = [&](const std::vector<Variant>& of_fast) {
    return decayed.With({Taking(900, {kFlush})}, of_fast)["causes"].at(0)["experiment"]["least_ns"];
  };
  EXPECT_EQ(least_ns({Taking(700, {kFlush})}), 3'000'000);
  EXPECT_EQ(least_ns({Taking(1000, {kFlush})}), 5'000'000);
  // Without the fast build's replays, all of the gain may be common to both.
  EXPECT_EQ(least_ns({}), 0);
}

TEST(TestedCauses, PreciseMathIncludesWhatFlushingSavesInItsSequences) {
  const Pair pair = {{"Divide", "fast"}, kDivide};
  const Report report = pair.With(
      {Taking(1200, {kDivision}), Taking(1450, {kFlush}), Taking(1000, {kDivision, kFlush})});
  EXPECT_THAT(SharesOf(report), ElementsAre("precise-math 100% tested"));
  EXPECT_EQ(report["causes"][0]["experiment"]["edit"], "division+flush");
}

TEST(TestedCauses, DivisionMayCostALittleMoreThanItsFlagGainsIfThatIsAllTheRest) {
  const Pair pair = {{"Divide", "fast"}, kDivide};
  const auto with = [&](uint64_t us) {
    return SharesOf(pair.With({Taking(us, {kDivision}), Taking(us, {kDivision, kFlush})}));
  };
  EXPECT_THAT(with(1075), ElementsAre("precise-math 100% tested"));
  EXPECT_THAT(TextOn(pair.Sides(Launch(1500, {Taking(1075, {kDivision})}))),
              HasSubstr("that measures 85% of this share"));
  EXPECT_THAT(with(1250), ElementsAre("precise-math 50% tested"));
}

TEST(TestedCauses, ShareWhatEitherOfTwoEditsWouldGain) {
  const Pair pair = {MadeUpKernel{"Divide", "fast"}.Probed(),
                     kDivide.Probed({.slow_percent = 20, .subnormal_operand_percent = 20})};
  EXPECT_THAT(SharesOf(pair.With({Taking(1050, {kDivision}), Taking(1150, {kFlush}),
                                  Taking(1000, {kDivision, kFlush})})),
              ElementsAre("precise-math 60% tested", "subnormal-slow-path 40% tested"));
}

TEST(TestedCauses, ACapCountsOnlyIfItRemovesSpillsAndKeepsOccupancy) {
  const Pair spilling = {{.source = "ManyValues", .registers = 64}, {"ManyValues", "capped"}};
  EXPECT_THAT(SharesOf(spilling.With({Capped(1000, 64, 0)})),
              ElementsAre("local-memory 100% tested"));
  EXPECT_THAT(SharesOf(spilling.With({Capped(1500, 200, 0)})), ElementsAre("local-memory 100%"));
  const Pair crowded = {{.registers = 64}, {.registers = 130}};
  EXPECT_THAT(SharesOf(crowded.With({Capped(1250, 64, 0)})), ElementsAre("occupancy 50% tested"));
  EXPECT_THAT(SharesOf(crowded.With({Capped(1500, 64, 0)})), IsEmpty());
  EXPECT_EQ(SharesOf(crowded.With({Capped(3000, 64, 256)})), SharesOf(crowded.With({})));
}

TEST(TestedCauses, ACarveOutIsUndoneByTheFastBuilds) {
  const MadeUpKernel kernel{.shared_bytes = 1024};
  const auto with = [&](const std::vector<Variant>& variants) {
    const auto ask_for_all = [](Packet& packet) {
      packet.mutable_launch_config()->set_carveout_percent(100);
    };
    const MadeUpKernel slow = kernel.Taking(1'500'000);
    return SharesOf(ReportOn({MadeUpTrace(kernel).Bytes(),
                              MadeUpTrace(slow).Edit(Packet::kLaunchConfig, ask_for_all).Bytes() +
                                  ReplayRun(slow, {Launch(1500, variants)})}));
  };
  EXPECT_THAT(with({Taking(1000, {EDIT_KIND_CARVEOUT})}), ElementsAre("cache-misses 100% tested"));
  EXPECT_THAT(with({Taking(1500, {EDIT_KIND_CARVEOUT})}),
              Not(testing::Contains(HasSubstr("tested"))));
}

// These are real recordings.
TEST(ShippedReplays, ConfirmEachSamplesCauseAndFindItsFixFromTheSlowBuildAlone) {
  const std::map<std::string, std::string> fixes = {{"precise-math", "division+root+flush"},
                                                    {"fp64-literal", "narrowing"},
                                                    {"ftz", "flush"},
                                                    {"spills", "register-cap"}};
  for (const auto& [sample, fix] : fixes) {
    const auto side = [](const std::string& folder, const std::string& name) {
      return test::ReadWholeFile(SamplePath(folder, name)) +
             test::ReadWholeFile(SamplePath(folder, name + "-replay"));
    };
    const Report report = ReportOn({side(sample, "a"), side(sample, "b")});
    EXPECT_THAT(SharesOf(report), ElementsAre(testing::EndsWith(" 100% tested"))) << sample;
    EXPECT_EQ(report["causes"].at(0)["experiment"]["edit"], fix);
    const Report alone = ReportOf({SamplePath(sample, "b-replay")})["experiments"];
    const auto found =
        std::ranges::find(alone, Report(fix), [](const Report& one) { return one["edit"]; });
    ASSERT_NE(found, alone.end()) << sample;
    EXPECT_GT((*found)["gain"], 0.3) << sample;
    EXPECT_EQ((*found)["new_zeros"] > 0, sample == "ftz") << sample;
  }
}

}  // namespace
}  // namespace fpprobe::analyzer::replays
