// How a loss is shared among claims, on made-up claims and on the shipped recordings.
#include "analyzer/attribute/resolver.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "analyzer/report/json.h"
#include "analyzer/verdict/analysis.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using enum CauseId;
using testing::ElementsAre;

Claim Modelled(double price_ns, double cycles = 0) {
  Claim claim{.confidence = Confidence::kHigh, .price_ns = price_ns, .modelled = true};
  claim.spending.cycles = cycles;
  return claim;
}

// In a kernel of 100 cycles that took 100 ns. The bids come back in the order of their ids.
std::vector<Bid> Resolved(std::vector<Bid> bids, double lost_ns,
                          const std::vector<EffectRule>& rules = {}) {
  Workload work;
  work.total.cycles = 100;
  const KernelProfile untimed;
  const KernelChange change{
      .fast = {&untimed}, .slow = {.profile = &untimed, .work = &work}, .fast_ns = 100};
  Resolve(bids, lost_ns, &change, {}, rules);
  return bids;
}

std::vector<double> Given(const std::vector<Bid>& bids) {
  std::vector<double> given(bids.size());
  std::ranges::transform(bids, given.begin(), &Bid::given_ns);
  return given;
}

TEST(Resolver, StretchesPricesOnlyIfThatClosesTheGap) {
  const std::vector<Bid> bids = {{kAtomics, Modelled(30)}, {kDivergence, Modelled(10)}};
  EXPECT_THAT(Given(Resolved(bids, 20)), ElementsAre(15, 5));
  EXPECT_THAT(Given(Resolved(bids, 60)), ElementsAre(45, 15));
  EXPECT_THAT(Given(Resolved(bids, 100)), ElementsAre(30, 10));
  EXPECT_THAT(Given(Resolved(bids, 10'000)), ElementsAre(0, 0));
}

TEST(Resolver, ServesPricesBeforeBoundsAndRootsBeforeTheirEffects) {
  const std::vector<Bid> bids = {
      {kApiCalls, {.price_ns = 20}}, {kHostCode, {.bound_ns = 60}}, {kTransfers, {.bound_ns = 30}}};
  const std::vector<EffectRule> rules = {{{kHostCode}, {}, Sway::kUnpriced}};
  EXPECT_THAT(Given(Resolved(bids, 40, rules)), ElementsAre(20, 0, 20));
  EXPECT_THAT(Given(Resolved(bids, 70, rules)), ElementsAre(20, 20, 30));
  EXPECT_THAT(Given(Resolved(bids, 200, rules)), ElementsAre(20, 60, 30));
}

Bid Tested(CauseId id, double price_ns, double gain_ns) {
  return {id, Modelled(price_ns, 10), CauseTest{.least_ns = gain_ns, .most_ns = gain_ns}};
}

TEST(Resolver, StretchesTestsOnlyWhereTwoCausesMayHideEachOther) {
  EXPECT_THAT(Given(Resolved({Tested(kDeviceAsserts, 90, 60)}, 100)), ElementsAre(60));
  const std::vector<Bid> bids = {Tested(kDeviceAsserts, 5, 30), Tested(kOccupancy, 90, 30)};
  EXPECT_THAT(Given(Resolved(bids, 100)), ElementsAre(50, 50));
  EXPECT_THAT(Given(Resolved(bids, 200)), ElementsAre(30, 30));
  // Undoing the root undid its effect, so both tests measured the same time.
  EXPECT_THAT(Given(Resolved(bids, 100, {{{kOccupancy}, {kDeviceAsserts}}})), ElementsAre(30, 0));
}

TEST(Resolver, PassesNoEffectToARootThatATestRuledOut) {
  const std::vector<Bid> bids = {Tested(kDeviceAsserts, 50, 0), {kLoopUnrolling, Modelled(80)}};
  EXPECT_THAT(Given(Resolved(bids, 80, {{{kLoopUnrolling}, {kDeviceAsserts}}})),
              ElementsAre(0, 80));
}

TEST(Resolver, ServesTimedPricesFirst) {
  Claim timed = Modelled(30);
  timed.timed = true;
  EXPECT_THAT(Given(Resolved({{kBarriers, timed}, {kDivergence, Modelled(30)}}, 40)),
              ElementsAre(30, 10));
}

TEST(Resolver, GivesAChangeWithoutAPriceOnlyWhatIsLeftAndTrustsItOnlyAlone) {
  const Bid fences = {kMemoryFences, {.confidence = Confidence::kHigh, .reach_ns = 80}};
  EXPECT_THAT(Given(Resolved({{kDivergence, Modelled(30)}, fences}, 50)), ElementsAre(50, 0));
  EXPECT_THAT(Given(Resolved({{kDivergence, Modelled(10)}, fences}, 100)), ElementsAre(10, 80));
  EXPECT_EQ(Resolved({fences}, 50)[0].claim.confidence, Confidence::kMedium);
  EXPECT_EQ(Resolved({{kBarriers, {.reach_ns = 80}}, fences}, 50)[1].claim.confidence,
            Confidence::kLow);
}

TEST(Resolver, CapsArithmeticWhereNearlyAllTheAddedTimeWasSpentWaitingForMemory) {
  const auto given_ns = [](double slow_memory_share) {
    Sides<KernelProfile> profiles;
    for (size_t side = 0; side < profiles.size(); ++side) {
      WarpTime time;
      time.shares.Of(Wait::kMemory) = side * slow_memory_share;
      profiles[side].code.emplace().warp_time = std::make_shared<WarpTime>(time);
    }
    Workload work;
    work.total.cycles = 100;
    const KernelChange change{.fast = {profiles.data()},
                              .slow = {.profile = &profiles[1], .work = &work},
                              .fast_ns = 100,
                              .slow_ns = 200};
    std::vector<Bid> bids = {{kPreciseMath, Modelled(80)}};
    bids[0].claim.spending.demand[Resource::kIssue] = 1;
    Resolve(bids, 100, &change, {}, {});
    return bids[0].given_ns;
  };
  EXPECT_DOUBLE_EQ(given_ns(0.1), 100);
  EXPECT_DOUBLE_EQ(given_ns(0.45), 10);
}

TEST(Resolver, TakesAGuessOnlyIfItFitsEitherWay) {
  const std::vector<Bid> bids = {{kAtomics, {.guess_ns = 100}}};
  EXPECT_THAT(Given(Resolved(bids, 120)), ElementsAre(120));
  EXPECT_EQ(Resolved(bids, 120)[0].claim.confidence, Confidence::kLow);
  EXPECT_THAT(Given(Resolved(bids, 20)), ElementsAre(0));
  EXPECT_THAT(Given(Resolved(bids, 500)), ElementsAre(0));
}

TEST(Resolver, PassesAnEffectOnlyToARootThatCanAccountForIt) {
  const std::vector<EffectRule> rules = {{{kLoopUnrolling}, {kDeviceAsserts}, Sway::kByItsSize}};
  const auto with_root_of = [&](double cycles) {
    return Given(Resolved({{kDeviceAsserts, Modelled(10, cycles)}, {kLoopUnrolling, Modelled(90)}},
                          100, rules));
  };
  EXPECT_THAT(with_root_of(10), ElementsAre(100, 0));
  EXPECT_THAT(with_root_of(0.001), ElementsAre(10, 90));
}

TEST(Resolver, IsSureOnlyIfTheBlamedLinesHoldTheCost) {
  const std::vector<EffectRule> rules = {{{kLoopUnrolling}, {kDeviceAsserts}}};
  const auto with_effect_on = [&](uint32_t line) {
    std::vector<Bid> bids = {{kDeviceAsserts, Modelled(10, 10)},
                             {kLoopUnrolling, Modelled(90, 50)}};
    bids[0].claim.spending.line_cycles[{"k.cu", 1}] = 10;
    bids[1].claim.spending.line_cycles[{"k.cu", line}] = 50;
    return Resolved(bids, 100, rules)[0].claim.confidence;
  };
  EXPECT_EQ(with_effect_on(1), Confidence::kHigh);
  EXPECT_EQ(with_effect_on(2), Confidence::kMedium);
}

TEST(Resolver, GivesTheSameReportWhateverTheOrderOfTheDetectors) {
  std::mt19937 random;
  int pairs = 0;
  for (const auto& pair :
       std::filesystem::directory_iterator(FPPROBE_SOURCE_DIR "/bench/accuracy/traces")) {
    if (!pair.is_directory()) continue;
    const Side a = LoadSide(pair.path() / "a.auto.pb", {}).value();
    const Side b = LoadSide(pair.path() / "b.auto.pb", {}).value();
    Rules rules;
    const auto report = [&] { return AnalysisJson(AnalyzeTwo(a, b, false, {}, rules)).dump(); };
    const std::string usual = report();
    std::ranges::reverse(rules.causes);
    EXPECT_EQ(report(), usual) << pair;
    std::ranges::shuffle(rules.causes, random);
    EXPECT_EQ(report(), usual) << pair;
    ++pairs;
  }
  EXPECT_GT(pairs, 100);
}

}  // namespace

}  // namespace fpprobe::analyzer
