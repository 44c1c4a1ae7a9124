// What the analyzer may not say: shares beyond what a cause can cost, fixes for gains, and advice
// that the code's owner can't follow. The machine code is real, and times and counts are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analyzer/report/wording/remedies.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

double PriceOfPromotion(uint64_t slow_ns) {
  const MadeUpCounts counts{.trips = 100};
  const Report report = Compare(MadeUpKernel{"Polynomial"}.Probed(counts),
                                MadeUpKernel{"Promoted"}.Taking(slow_ns).Probed(counts));
  for (const Report& claim : report["claims"]) {
    if (claim["id"] == "fp64-promotion") return claim["price_ns"];
  }
  return 0;
}

TEST(Shares, NoPriceComesFromTheChangeThatItExplains) {
  EXPECT_GT(PriceOfPromotion(2'000'000), 0);
  EXPECT_EQ(PriceOfPromotion(2'000'000), PriceOfPromotion(50'000'000));
}

TEST(Shares, WhatTheModelCannotReachIsUnexplainedWithWhatDiffers) {
  const Report report = Compare(MadeUpKernel{"Polynomial"}.Probed(),
                                MadeUpKernel{"Promoted"}.Taking(200'000'000).Probed());
  EXPECT_GT(report["unexplained_ns"], 0.9 * report["delta_ns"].get<double>());
  EXPECT_THAT(report["unexplained_notes"].dump(),
              AllOf(HasSubstr("what differs"), HasSubstr("DFMA 0 → "), HasSubstr("kernels.cu:")));
}

TEST(Shares, AHundredTimesTheWorkComesBeforeNarrowerLoads) {
  const Report report =
      Compare(MadeUpKernel{"VectorLoads"}.Taking(100'000).Probed({.trips = 1}),
              MadeUpKernel{"ScalarLoads"}.Taking(30'000'000).Probed({.trips = 300}));
  EXPECT_EQ(report["causes"].at(0)["id"], "extra-work");
}

TEST(Differences, NameOptionsAndTheCarveOut) {
  const MadeUpTrace changed =
      MadeUpTrace(MadeUpKernel{}.Taking(2'000'000))
          .Edit(Packet::kLaunchConfig,
                [](Packet& packet) { packet.mutable_launch_config()->set_carveout_percent(100); })
          .Edit(Packet::kFunction, [](Packet& packet) {
            packet.mutable_function()->clear_tool();
            Tool& tool = *packet.mutable_function()->add_tool();
            tool.set_name("ptxas");
            tool.set_options("-dlcm cg");
          });
  const Report report = Compare(MadeUpTrace(MadeUpKernel{}), changed);
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["unexplained_notes"].dump(),
              AllOf(HasSubstr("→ -dlcm cg"), HasSubstr("carve-out: default → 100%")));
  EXPECT_THAT(report["differences"], Contains(Report{{"kernel", 0},
                                                     {"metric", "carve_out"},
                                                     {"subject", nullptr},
                                                     {"a", "default"},
                                                     {"b", 1},
                                                     {"unit", "share"},
                                                     {"basis", "recorded"}}));
}

TEST(RewrittenKernels, AreDiagnosedPerUnitOfWork) {
  const MadeUpKernel whole = MadeUpKernel{.name = "advance"}.Probed({.trips = 2000});
  MadeUpKernel pieces =
      MadeUpKernel{.source = "Promoted", .name = "advance_interval"}.Probed({.trips = 500});
  pieces.launch_ns.assign(40, 1'000'000);
  const Report causes = Compare(whole, pieces)["causes"];
  EXPECT_EQ(causes.at(0)["id"], "fp64-promotion");
  EXPECT_THAT(causes[0]["evidence"].dump(), HasSubstr("advance → advance_interval"));
  EXPECT_THAT(Ids(causes), Not(Contains("kernel-swapped")));
}

TEST(RewrittenKernels, InManySmallLaunchesAreNoMatterOfShape) {
  const MadeUpKernel whole = MadeUpKernel{.name = "advance"}.Probed();
  MadeUpKernel pieces = MadeUpKernel{.name = "advance_tile", .blocks = 8448 / 128}.Probed();
  pieces.launch_ns.assign(1280, 20'000);
  EXPECT_EQ(Compare(whole, pieces)["causes"].at(0)["id"], "launch-count");
}

TEST(Gains, AreWordedAsGainsWithNoFix) {
  const MadeUpKernel spilling = MadeUpKernel{"ManyValues", "capped"}.Taking(1'500'000);
  const Report gain = Compare(spilling, MadeUpKernel{"ManyValues"})["causes"].at(0);
  EXPECT_EQ(gain["title"], "fewer spills to local memory");
  EXPECT_EQ(gain["advice"], "");
  const auto registers = std::ranges::find_if(
      gain["facts"], [](const Report& fact) { return fact["metric"] == "registers"; });
  ASSERT_NE(registers, gain["facts"].end());
  EXPECT_EQ((*registers)["a"], 32);
  EXPECT_GT((*registers)["b"], 32);
}

TEST(Advice, FitsTheOwnerOfTheCode) {
  const auto advice = [](const char* name, const char* file, Remedy remedy) {
    Kernel kernel{.name = Demangle(name)};
    if (file != nullptr) kernel.code.emplace().lines.files = {file};
    return WordRemedies(std::array{remedy}, {&kernel});
  };
  EXPECT_THAT(advice("scale", "scale.cu", Remedy::kWidenAccesses), HasSubstr("float4"));
  EXPECT_THAT(advice("scale", "scale.py", Remedy::kWidenAccesses), HasSubstr("tl.multiple_of"));
  EXPECT_THAT(advice("nvjet_hsh_128x256", nullptr, Remedy::kWidenAccesses),
              AllOf(HasSubstr("cuBLAS"), Not(HasSubstr("float4"))));
  EXPECT_THAT(advice("nvjet_hsh_128x256", nullptr, Remedy::kAllowTf32), HasSubstr("allow TF32"));
  EXPECT_THAT(advice("_ZN6cudapy5scaleE", "scale.py", Remedy::kFloatLiterals),
              HasSubstr("np.float32"));
}

TEST(Titles, CallMoreThreadsMoreThreads) {
  const MadeUpKernel larger = MadeUpKernel{.blocks = 2 * 8448}.Taking(2'000'000).Probed();
  const Report causes = Compare(MadeUpKernel{}.Probed(), larger)["causes"];
  EXPECT_THAT(Ids(causes), ElementsAre("extra-work"));
  EXPECT_EQ(causes.at(0)["title"], "more threads");
}

}  // namespace

}  // namespace fpprobe::analyzer
