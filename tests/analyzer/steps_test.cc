// Finding a program's step, and what the verdict makes of it. Every time here is invented.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// An embedding, `layers` times two kernels, and a loss: 1 ms with four layers.
void ModelStep(MadeUpProgram& p, int64_t product_ns = 150 * kMicro, int layers = 4) {
  p.Launch({.name = "embed"});
  for (int layer = 0; layer < layers; ++layer) {
    p.Launch({.name = "product", .ns = product_ns}).Launch({.name = "norm", .ns = 50 * kMicro});
  }
  p.Launch({.name = "loss"});
}

MadeUpProgram Train(MadeUpProgram program, int steps, int64_t product_ns = 150 * kMicro) {
  return program.Repeat(steps, [&](MadeUpProgram& p) { ModelStep(p, product_ns); }).Wait();
}

Report StepOf(const MadeUpProgram& program) { return ReportOn({program.Bytes()}).at("step"); }

test::ShellResult Gated(const MadeUpProgram& a, const MadeUpProgram& b) {
  return InvokeOn({a.Bytes(), b.Bytes()}, {"--fail-if-slower=5"});
}

TEST(FindingSteps, AModelsStepIsNotOneOfItsLayers) {
  for (const int steps : {5, 12, 100, 3000}) {
    const Report step = StepOf(Train({}, steps));
    EXPECT_EQ(step["a_steps"], steps);
    EXPECT_EQ(step["a_ns"], kMilli);
    EXPECT_TRUE(step.at("b_ns").is_null());
  }
}

TEST(FindingSteps, AGraphsLaunchIsAStepWhateverItHolds) {
  const auto replay = [](MadeUpProgram& p) { p.LaunchGraph({.ns = 3 * kMicro}, 40); };
  const Report step = StepOf(MadeUpProgram().Repeat(100, replay));
  EXPECT_EQ(step["a_steps"], 100);
  EXPECT_EQ(step["a_ns"], 120 * kMicro);
}

TEST(FindingSteps, ShapesThatNeverRepeatStillMakeSteps) {
  uint32_t blocks = 500;
  const auto eliminate = [&](MadeUpProgram& p) { p.Launch({.blocks = blocks--}); };
  EXPECT_EQ(StepOf(MadeUpProgram().Repeat(300, eliminate))["a_steps"], 300);
}

TEST(FindingSteps, AProgramThatRepeatsNothingHasNone) {
  const MadeUpProgram once = MadeUpProgram().Launch({.name = "sort"}).Launch({.name = "scan"});
  EXPECT_TRUE(StepOf(once).is_null());
  // Nor is a loop the program's step if the work lies elsewhere.
  const auto fill = [](MadeUpProgram& p) { p.Launch({.name = "fill", .ns = 5 * kMicro}); };
  EXPECT_TRUE(StepOf(MadeUpProgram().Repeat(20, fill).Launch({.ns = 9 * kMilli})).is_null());
  EXPECT_THAT(Gated(MadeUpProgram().Launch(), MadeUpProgram().Launch({.ns = 172 * kMicro})).out,
              StartsWith("b's GPU work is 1.72× slower than a's: 100 µs → 172 µs"));
}

TEST(Steps, TheHeadlineSaysWhatItIsARatioOf) {
  EXPECT_THAT(Gated(Train({}, 100), Train({}, 100, 250 * kMicro)).out,
              StartsWith("b is 1.40× slower than a per step: 1.00 ms → 1.40 ms (100 steps"));
  // The host sets this one's pace, and its step doesn't change.
  const auto paced = [](int64_t kernel_ns) {
    return MadeUpProgram().Repeat(
        100, [&](MadeUpProgram& p) { p.Compute(996 * kMicro).Launch({.ns = kernel_ns}); });
  };
  EXPECT_THAT(Gated(paced(100 * kMicro), paced(172 * kMicro)).out,
              testing::AllOf(StartsWith("b's GPU work is 1.72× slower than a's"),
                             HasSubstr("A step takes 1.00 ms → 1.00 ms.")));
}

TEST(Steps, MoreOfThemAreMoreWork) {
  const Report report = Compare(Train({}, 200), Train({}, 216));
  EXPECT_EQ(report["delta_ns"], 16 * kMilli);
  EXPECT_EQ(report["fixed_time"], false);
  EXPECT_EQ(report["step"]["b_steps"], 216);
  EXPECT_EQ(report["causes"][0]["title"], "more steps");
  EXPECT_EQ(KernelNamed(report, "loss")["delta_ns"], 1600 * kMicro);
}

TEST(Steps, MoreOfThemCountAlthoughTheHostsNoiseIsLarger) {
  const auto solver = [](int steps) {
    return MadeUpProgram().Repeat(
        steps, [](MadeUpProgram& p) { p.Compute(kMilli).Launch({.ns = 10 * kMicro}).Wait(); });
  };
  EXPECT_EQ(PartNamed(Compare(solver(200), solver(216)), "gpu-idle")["significant"], true);
}

TEST(Steps, FewerButSlowerOnesPassNoGate) {
  const test::ShellResult result = Gated(Train({}, 200), Train({}, 100, 200 * kMicro));
  EXPECT_THAT(result.out, StartsWith("b is 1.67× faster than a over all its steps: 200 → 100"));
  EXPECT_EQ(result.status, 3);
}

TEST(Steps, AnotherPeriodOfChecksIsNoOtherNumberOfSteps) {
  const auto checked_every = [](int period) {
    int step = 0;
    return MadeUpProgram().Repeat(400, [&](MadeUpProgram& p) {
      p.Launch({.name = "relax", .ns = kMilli});
      if (++step % period == 0) p.Launch({.name = "check", .ns = 5 * kMicro});
    });
  };
  const Report step = Compare(checked_every(10), checked_every(5))["step"];
  EXPECT_EQ(step["a_steps"], step["b_steps"]);
  EXPECT_NEAR(step["b_ns"].get<double>() / step["a_ns"].get<double>(), 1, 0.001);
}

TEST(SetUp, ALongerCompilationDoesNotMakeUpForSlowerSteps) {
  const MadeUpProgram compiled = Train(MadeUpProgram().Compute(3000 * kMilli), 20);
  const MadeUpProgram eager = Train({}, 20, 250 * kMicro);
  const Report report = Compare(compiled, eager);
  EXPECT_EQ(report["delta_ns"], 8 * kMilli);
  EXPECT_EQ(PartNamed(report, "host")["set_apart"], true);
  EXPECT_THAT(Ids(report["causes"]), testing::Not(testing::Contains("host-code")));
  EXPECT_THAT(Gated(compiled, eager).out, HasSubstr("Outside the steps, a takes 3.00 s longer"));
  // The other way round the steps are faster, and the run is longer all the same.
  EXPECT_EQ(Gated(eager, compiled).status, 1);
}

TEST(SetUp, ItsCausesFollowThoseOfMuchSlowerSteps) {
  const MadeUpProgram late = MadeUpProgram().Compute(3000 * kMilli);
  const auto causes = [&](int layers) {
    MadeUpProgram slow = late;
    slow.Repeat(20, [&](MadeUpProgram& p) { ModelStep(p, 150 * kMicro, layers); }).Wait();
    return Ids(Compare(Train({}, 20), slow)["causes"]);
  };
  EXPECT_THAT(causes(8), testing::ElementsAre("launch-count", "host-code"));
  EXPECT_THAT(causes(4), testing::ElementsAre("host-code"));
}

TEST(SetUp, NorDoesAnAutotuner) {
  MadeUpProgram tuned;
  tuned.Repeat(300, [](MadeUpProgram& p) {
    p.Launch({.name = "flush", .ns = 60 * kMicro}).Launch({.name = "product", .ns = 150 * kMicro});
  });
  const Report report = Compare(Train(tuned, 50), Train({}, 50, 250 * kMicro));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["step"]["a_steps"], 50);
  EXPECT_NEAR(report["delta_ns"].get<double>(), 20 * kMilli, 0.2 * kMilli);
  EXPECT_NEAR(PartNamed(report, "set-up-work")["a_ns"].get<double>(), 63 * kMilli, 0.2 * kMilli);
}

TEST(SetUp, ASlowerStartIsReportedAsThat) {
  const test::ShellResult result =
      Gated(Train({}, 100), Train(MadeUpProgram().Compute(2000 * kMilli), 100));
  EXPECT_THAT(result.out, StartsWith("b is 2.00 s slower than a outside its steps: host before"));
  EXPECT_EQ(result.status, 1);
}

TEST(SetUp, WorkThatBothSidesDoBeforeTheLoopIsNoSetUp) {
  const auto program = [](int64_t build_ns, int64_t product_ns) {
    return Train(MadeUpProgram().Launch({.name = "build", .ns = build_ns}), 100, product_ns);
  };
  EXPECT_EQ(
      Compare(program(30 * kMilli, 150 * kMicro), program(60 * kMilli, 140 * kMicro))["verdict"],
      "slower");
}

TEST(SetUp, AnUploadDoesNotDrownTheLoopsCopies) {
  const auto program = [](int64_t upload_ns, uint64_t megabytes) {
    return MadeUpProgram()
        .Copy(TRANSFER_KIND_HOST_TO_DEVICE, 8'000'000'000, upload_ns, /*pageable=*/true)
        .Repeat(100, [&](MadeUpProgram& p) {
          p.Copy(TRANSFER_KIND_HOST_TO_DEVICE, megabytes << 20, megabytes * 20 * kMicro).Launch();
        });
  };
  const Report report = Compare(program(900 * kMilli, 50), program(700 * kMilli, 56));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_NEAR(report["delta_ns"].get<double>(), 12 * kMilli, 0.1 * kMilli);
  EXPECT_EQ(report["causes"][0]["title"], "more data copied to and from the host");
}

TEST(SetUp, SlowFirstStepsAreWarmUp) {
  const auto program = [](int64_t first_steps_ns) {
    int step = 0;
    return MadeUpProgram().Repeat(60, [&](MadeUpProgram& p) {
      ModelStep(p.Compute(++step <= 3 ? first_steps_ns : 0).Wait());
    });
  };
  const Report report = Compare(program(0), program(8 * kMilli));
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["step"]["a_ns"], report["step"]["b_ns"]);
  EXPECT_GT(PartNamed(report, "warm-up")["b_ns"], 12 * kMilli);
}

TEST(NoTimeVanishes, AKernelsRowHasItsAddedLaunches) {
  const auto program = [](int layers, int64_t product_ns) {
    return MadeUpProgram().Repeat(20, [&](MadeUpProgram& p) { ModelStep(p, product_ns, layers); });
  };
  const Report report = Compare(program(4, 150 * kMicro), program(7, 140 * kMicro));
  EXPECT_EQ(KernelNamed(report, "product")["delta_ns"], 20 * (7 * 140 - 4 * 150) * kMicro);
  int64_t sum_ns = 0;
  for (const Report& kernel : report["kernels"]) sum_ns += kernel["delta_ns"].get<int64_t>();
  EXPECT_EQ(sum_ns, report["delta_ns"]);
}

TEST(NoTimeVanishes, KernelsThatOverlappedAreNotFasterForTakingTurns) {
  // Side by side, each lasts for as long as both do.
  const auto program = [](uint32_t second_stream, int64_t ns) {
    return MadeUpProgram().Repeat(100, [&](MadeUpProgram& p) {
      p.Launch({.ns = ns}).Launch({.ns = ns, .stream = second_stream});
    });
  };
  const Report report = Compare(program(2, 100 * kMicro), program(1, 60 * kMicro));
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("synchronization"));
  EXPECT_EQ(report["kernels"][0]["delta_ns"], report["delta_ns"]);
  EXPECT_GT(report["delta_ns"], 0);
}

TEST(NoTimeVanishes, ASlowdownLateInTheRunCounts) {
  const auto program = [](int64_t late_ns) {
    int step = 0;
    return MadeUpProgram().Repeat(
        200, [&](MadeUpProgram& p) { p.Launch({.ns = ++step > 160 ? late_ns : kMilli}); });
  };
  EXPECT_EQ(Compare(program(kMilli), program(1500 * kMicro))["delta_ns"], 20 * kMilli);
}

TEST(NoTimeVanishes, ShortKernelsInAGraphAreNotWrittenOff) {
  const auto program = [](int64_t ns) {
    return MadeUpProgram().Repeat(100, [&](MadeUpProgram& p) { p.LaunchGraph({.ns = ns}, 50); });
  };
  EXPECT_EQ(Gated(program(2600), program(2860)).status, 1);
}

}  // namespace
}  // namespace fpprobe::analyzer
