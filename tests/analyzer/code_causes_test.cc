// The causes in a kernel's control flow, build and launch, on real machine code with made-up times
// and counts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/analyzer/kernel_causes.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(ExtraWork, IsMoreOfTheSameWhateverTheInstructionsAre) {
  for (const char* source : {"Polynomial", "Divide", "Promoted"}) {
    const MadeUpKernel kernel{source};
    EXPECT_THAT(CausesOf(kernel.Probed({.slow_percent = 5}),
                         kernel.Probed({.trips = 1500, .slow_percent = 5})),
                ElementsAre("extra-work"))
        << source;
  }
}

TEST(Divergence, IsFewerLanesForTheSameWork) {
  EXPECT_THAT(CausesOf(MadeUpKernel{}.Probed(), MadeUpKernel{}.Probed({.lanes = 16})),
              ElementsAre("divergence"));
  const MadeUpKernel half_warps{.blocks = 8448 * 16, .threads = 16};
  EXPECT_THAT(CausesOf(MadeUpKernel{}.Probed(), half_warps.Probed({.lanes = 16})),
              ElementsAre("launch-shape"));
}

TEST(Divergence, OnAThreadsIndexIsSeenInTheCode) {
  EXPECT_NE(OnlyCause("SidesByWarp", "SidesByLane", "divergence")["confidence"], "high");
}

TEST(Occupancy, NeedsAStepAndAGridThatFeelsIt) {
  const Report cause = Compare({.registers = 64}, Slow({.registers = 130}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "occupancy");
  EXPECT_THAT(cause["evidence"].dump(), HasSubstr("at most 128 registers"));
  EXPECT_THAT(CausesOf({}, {.shared_bytes = 100 << 10}), ElementsAre("occupancy"));
  EXPECT_THAT(CausesOf({.registers = 20}, {.registers = 32}), IsEmpty());
  EXPECT_THAT(CausesOf({.blocks = 132, .registers = 64}, {.blocks = 132, .registers = 130}),
              IsEmpty());
}

TEST(Occupancy, TakesNoMoreThanTheLostWarpsAllow) {
  const Report report =
      Compare(MadeUpKernel{.registers = 64}, MadeUpKernel{.registers = 80}.Taking(1'500'000));
  EXPECT_GT(report["unexplained_ns"], report["causes"].at(0)["delta_ns"]);
}

TEST(Occupancy, IsAnEffectOfWhatTookTheRegisters) {
  const Report causes =
      Compare({.registers = 64}, Slow({.source = "Promoted", .registers = 130}))["causes"];
  EXPECT_THAT(Ids(causes), ElementsAre("fp64-promotion"));
  EXPECT_THAT(Told(causes.at(0)), HasSubstr("its effects: occupancy limited by registers"));
}

TEST(Occupancy, IsNotRuledOutWhereSmallerBlocksLostWarps) {
  const auto ruled_out = [](const MadeUpKernel& slow) {
    const Report report = Compare({}, Slow(slow));
    EXPECT_THAT(Ids(report["causes"]), ElementsAre("launch-shape"));
    return report["not_the_cause"].dump();
  };
  EXPECT_THAT(ruled_out({.blocks = 16}), HasSubstr("occupancy"));
  EXPECT_THAT(ruled_out({.blocks = 8448 * 16, .threads = 16}), Not(HasSubstr("occupancy")));
}

TEST(LaunchShape, IsNotLargerBlocksThatFewerRegistersMakeRoomFor) {
  const MadeUpKernel fast{.blocks = 2640, .threads = 64, .registers = 200};
  const auto causes = [&](uint32_t registers) {
    const MadeUpKernel slow{.blocks = 1056, .threads = 160, .registers = registers};
    return CausesOf(fast.Probed(), slow.Probed());
  };
  EXPECT_THAT(causes(200), testing::Contains("launch-shape"));
  EXPECT_THAT(causes(96), testing::Not(testing::Contains("launch-shape")));
}

TEST(LaunchShape, IsNotALargerProblem) {
  EXPECT_THAT(CausesOf({}, {.blocks = 16}), ElementsAre("launch-shape"));
  EXPECT_THAT(CausesOf({.blocks = 1056}, {.blocks = 1057}), ElementsAre("launch-shape"));
  EXPECT_THAT(CausesOf({}, {.blocks = 8448 * 2}), IsEmpty());
  EXPECT_THAT(CausesOf({"Unrolled"}, {.source = "Unrolled", .blocks = 8448 * 2}),
              ElementsAre("extra-work"));
}

TEST(LaunchShape, ThatFillsAGreenContextsSmsIsNoFinding) {
  MadeUpTrace trace(MadeUpKernel{.blocks = 8});
  EXPECT_THAT(Ids(ReportOn({trace.Bytes()})["findings"]), Contains("launch-shape"));
  trace.Edit(Packet::kLaunchConfig,
             [](Packet& packet) { packet.mutable_launch_config()->set_sm_count(8); });
  EXPECT_THAT(Ids(ReportOn({trace.Bytes()})["findings"]), Not(Contains("launch-shape")));
}

TEST(DebugBuild, AbsorbsItsEffectsAndIsFoundInBothBuilds) {
  const Report report = Compare({"Divide", "fast"}, Slow({"Divide", "debug"}));
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("debug-build"));
  EXPECT_EQ(report["unexplained_ns"], 0);
  const Report both = Compare({"Polynomial", "debug"}, Slow({"Polynomial", "debug"}));
  EXPECT_THAT(both["causes"], IsEmpty());
  EXPECT_EQ(both["findings"].at(0)["id"], "debug-build");
  EXPECT_EQ(both["findings"].at(0)["side"], "both");
}

TEST(JitCompilation, IsACauseUnlessOnlyTheCacheWasCold) {
  const MadeUpTrace cold = MadeUpTrace().Spend(SPAN_KIND_JIT_COMPILE, 80'000'000).Run({});
  const MadeUpTrace warm = MadeUpTrace().Spend(SPAN_KIND_JIT_CACHE_LOAD, 100'000).Run({});
  EXPECT_THAT(Ids(Compare(MadeUpTrace().Run({}), cold)["causes"]), ElementsAre("jit-compilation"));
  EXPECT_EQ(Compare(warm, cold)["verdict"], "same");
  const Report repeats = ReportOn({cold.Bytes() + warm.Bytes() + warm.Bytes()});
  EXPECT_THAT(repeats["findings"].dump(), HasSubstr("the coldest run compiled for 80.0 ms"));
}

TEST(DeviceAsserts, AreNamedWithTheirLineAndRemedy) {
  const Report cause = OnlyCause("Polynomial", "Asserting", "device-asserts");
  EXPECT_EQ(cause["source"].at(0)["line"], LineMarked("assertion"));
  EXPECT_THAT(Told(cause), AllOf(HasSubstr("-DNDEBUG"), Not(HasSubstr("printf"))));
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Printing", "device-asserts")), HasSubstr("printf"));
  EXPECT_THAT(FindingsOf({"Asserting"}), Contains("device-asserts"));
}

TEST(FunctionCalls, NameTheFunctionAndNotTheCompilersHelpers) {
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Calling", "function-calls")),
              HasSubstr("not inlined: Advance"));
  EXPECT_THAT(FindingsOf({"Divide"}), Not(Contains("function-calls")));
  EXPECT_THAT(FindingsOf({"Asserting"}), Not(Contains("function-calls")));
}

TEST(LoopUnrolling, IsToldFromMoreIterations) {
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Rolled", "loop-unrolling")), HasSubstr("#pragma unroll"));
  OnlyCause("ConstantWindow", "VariableWindow", "loop-unrolling");
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Longer", "extra-work")),
              HasSubstr("(estimated from the code)"));
}

TEST(LoopUnrolling, CanOverflowTheInstructionCache) {
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Bloated", "loop-unrolling")), HasSubstr("too much"));
}

TEST(LoopUnrolling, OfShortLoopsTakesTheDivergenceThatItBrings) {
  const Report causes = Compare(MadeUpKernel{"Rolled"}.Probed({.trips = 3200}),
                                Slow({"Unrolled"}).Probed({.trips = 400, .lanes = 10}))["causes"];
  ASSERT_THAT(Ids(causes), ElementsAre("loop-unrolling"));
  EXPECT_THAT(Told(causes[0]), AllOf(HasSubstr("#pragma unroll 1"), HasSubstr("divergent warps")));
}

}  // namespace
}  // namespace fpprobe::analyzer
