// Telling the program's doing from the machine's, and saying what could have been seen. Every time
// here is invented.
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "analyzer/compare/rank_intervals.h"
#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A loop of 1 ms on the host and a short kernel, on a CPU whose clock changes now and then.
struct HostLoop {
  double work = 1;
  double clock = 1;
  bool computes = true;  // Otherwise it sleeps.
  bool has_pace = true;
  int64_t kernel_ns = 20 * kMicro;
  std::function<double(int step)> crowding = [](int) { return 1; };
  std::function<int64_t(int step)> pause_ns = [](int) { return 0; };

  MadeUpProgram Program() const {
    int step = 0;
    return MadeUpProgram().Repeat(200, [&](MadeUpProgram& p) {
      const double now = clock * (step / 30 % 2 == 0 ? 1 : 1.04);
      const double speed = computes ? now * crowding(step) : 1;
      p.Compute(std::llround(kMilli * work * speed / 2));
      if (has_pace) p.NotePace(now, crowding(step));
      p.Compute(std::llround(kMilli * work * speed / 2) + pause_ns(step));
      p.Launch({.ns = kernel_ns}).Wait();
      ++step;
    });
  }
};

Report CompareLoops(const HostLoop& a, const HostLoop& b) {
  return Compare(a.Program(), b.Program());
}

int ExitOfGate(const std::string& a, const std::string& b, const char* percent = "5") {
  return InvokeOn({a, b}, {"--fail-if-slower", percent}).status;
}

TEST(HostNoise, ATenthMoreHostCodeIsSlower) {
  for (const bool computes : {true, false}) {
    const Report report = CompareLoops({.computes = computes}, {.work = 1.1, .computes = computes});
    EXPECT_EQ(report["verdict"], "slower");
    EXPECT_THAT(Ids(report["causes"]), ElementsAre("host-code"));
  }
}

TEST(HostNoise, OverATwentiethMoreHostCodeIsNotTheSameThoughWithinTheNoise) {
  for (const bool computes : {true, false}) {
    const HostLoop a{.computes = computes};
    EXPECT_EQ(CompareLoops(a, {.work = 1.04, .computes = computes})["verdict"], "same");
    EXPECT_EQ(CompareLoops(a, {.work = 1.056, .computes = computes})["verdict"], "inconclusive");
  }
}

TEST(HostNoise, ASlowerClockIsNoChangeAndHidesNone) {
  const HostLoop slow_clock{.clock = 1.18};
  const Report report = CompareLoops({}, slow_clock);
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_NEAR(report["step"]["machine_ns"].get<double>(), 0.18 * kMilli, 0.02 * kMilli);
  EXPECT_THAT(InvokeOn({HostLoop().Program().Bytes(), slow_clock.Program().Bytes()}).out,
              HasSubstr("The CPU or the bus was slower for b"));
  EXPECT_EQ(CompareLoops({.clock = 1.15}, {.work = 1.12})["verdict"], "slower");
}

TEST(HostNoise, TheClockExcusesNothingInALoopThatSleeps) {
  EXPECT_EQ(CompareLoops({.computes = false}, {.clock = 1.18, .computes = false})["verdict"],
            "same");
  EXPECT_EQ(CompareLoops({.computes = false},
                         {.work = 1.12, .clock = 1.12, .computes = false})["verdict"],
            "slower");
}

TEST(HostNoise, StepsThatSharedTheirCoreGoByTheQuietOnes) {
  const auto mostly = [](int step) { return step < 140 ? 1.5 : 1; };
  EXPECT_EQ(CompareLoops({}, {.crowding = mostly})["verdict"], "same");
  EXPECT_EQ(CompareLoops({.crowding = mostly}, {.work = 1.1})["verdict"], "slower");
}

TEST(HostNoise, WithoutThePaceOnlyALargeChangeShowsAndNoneIsRuledOut) {
  const HostLoop a{.has_pace = false};
  EXPECT_EQ(CompareLoops(a, {.work = 1.36, .has_pace = false})["verdict"], "slower");
  const HostLoop b{.work = 1.18, .has_pace = false};
  EXPECT_EQ(CompareLoops(a, b)["verdict"], "inconclusive");
  EXPECT_EQ(ExitOfGate(a.Program().Bytes(), b.Program().Bytes()), 3);
  const auto repeated = [](const HostLoop& loop, size_t runs) {
    return absl::StrJoin(std::vector(runs, loop.Program().Bytes()), "");
  };
  // Three runs a side may fall into different spells of the host.
  EXPECT_EQ(ExitOfGate(repeated(a, 3), repeated(b, 3)), 3);
  EXPECT_EQ(ExitOfGate(repeated(a, 5), repeated(b, 5)), 1);
}

TEST(HostNoise, ASureChangeDoesNotHideALargerOneThatIsInDoubt) {
  const auto report = [](double work) {
    const HostLoop b{.work = work, .has_pace = false, .kernel_ns = 40 * kMicro};
    return InvokeOn({HostLoop{.has_pace = false}.Program().Bytes(), b.Program().Bytes()}).out;
  };
  EXPECT_THAT(report(1.18), testing::AllOf(HasSubstr("slower"), HasSubstr("A larger change is"),
                                           HasSubstr(" ms?")));
  for (const double work : {1.0, 1.5}) {
    EXPECT_THAT(report(work), testing::Not(HasSubstr("A larger change is"))) << work;
  }
}

TEST(HostNoise, APauseIsNeitherAVerdictNorLostUnlessItIsLargeOrRepeats) {
  const auto pausing = [](int64_t ns) {
    return HostLoop{.pause_ns = [=](int step) { return step % 70 == 69 ? ns : 0; }};
  };
  EXPECT_EQ(CompareLoops({}, pausing(2 * kMilli))["verdict"], "same");
  EXPECT_EQ(CompareLoops({}, pausing(20 * kMilli))["verdict"], "inconclusive");
  EXPECT_EQ(CompareLoops({}, pausing(80 * kMilli))["verdict"], "slower");
  const std::string a = HostLoop().Program().Bytes();
  const std::string b = pausing(20 * kMilli).Program().Bytes();
  EXPECT_EQ(ReportOn({a + a + a, b + b + b})["verdict"], "slower");
}

// A loop whose GPU waits for launch calls, which take `call_time` times as long as usual.
MadeUpProgram LaunchBoundLoop(double call_time, double crowding = 1, int64_t kernel_ns = kMicro) {
  const MadeUpLaunch launch{.ns = kernel_ns, .call_ns = std::llround(10 * kMicro * call_time)};
  return MadeUpProgram().Repeat(200, [&](MadeUpProgram& step) {
    step.Repeat(20, [&](MadeUpProgram& p) { p.Launch(launch).NotePace(1, crowding); }).Wait();
  });
}

// The host works for long after an upload, and then the first launch may take the page faults.
MadeUpProgram LoopAfterSetUp(double clock, int64_t first_ns) {
  MadeUpProgram program;
  program.Copy(TRANSFER_KIND_HOST_TO_DEVICE, 1 << 20, 50 * kMicro)
      .NotePace(clock)
      .Compute(120 * kMilli);
  program.Launch({.ns = first_ns}).Wait();
  return program.Repeat(20, [&](MadeUpProgram& p) { p.NotePace(clock).Launch().Wait(); });
}

TEST(HostNoise, WhatTheCpuAddsOutsideTheStepsIsNotTakenFromThem) {
  const std::vector<std::string> sides = {LoopAfterSetUp(1, 100 * kMicro).Bytes(),
                                          LoopAfterSetUp(1.1, 50 * kMilli).Bytes()};
  const Report step = ReportOn(sides)["step"];
  EXPECT_LT(std::abs(step["machine_ns"].get<double>()), 0.1 * step["b_ns"].get<double>());
  EXPECT_THAT(InvokeOn(sides).out, testing::HasSubstr("after warm-up, so most of the change lies"));
}

TEST(LaunchNoise, ACoreCrowdedThroughoutLeavesLongerCallsInDoubt) {
  const MadeUpProgram usual = LaunchBoundLoop(1);
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(1.4, /*crowding=*/1.25))["verdict"], "inconclusive");
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(3, /*crowding=*/1.25))["verdict"], "slower");
}

TEST(LaunchNoise, QuickerKernelsAreNoGainInStepsThatMayBeFarLonger) {
  const MadeUpProgram usual = LaunchBoundLoop(1, 1, /*kernel_ns=*/1200);
  const MadeUpProgram longer = LaunchBoundLoop(1.8, /*crowding=*/1.6);
  for (const Report& report : {Compare(usual, longer), Compare(longer, usual)}) {
    EXPECT_EQ(report["verdict"], "inconclusive");
    EXPECT_THAT(report["why_inconclusive"].get<std::string>(), HasSubstr("GPU idle"));
    EXPECT_THAT(Ids(report["causes"]), testing::IsEmpty());
  }
  EXPECT_EQ(ExitOfGate(usual.Bytes(), longer.Bytes()), 3);
  // A gain elsewhere still doesn't excuse slower kernels.
  EXPECT_EQ(ExitOfGate(longer.Bytes(), usual.Bytes()), 1);
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(1.2, /*crowding=*/1.6))["verdict"], "faster");
}

TEST(LaunchNoise, OnAQuietCoreLongerCallsAreSlowerOnceBeyondTheirNoise) {
  const MadeUpProgram usual = LaunchBoundLoop(1);
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(1.14))["verdict"], "inconclusive");
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(1.4))["verdict"], "slower");
  EXPECT_EQ(Compare(usual, LaunchBoundLoop(3))["verdict"], "slower");
}

// Other traffic stretches all but a few of the copies by that factor.
MadeUpProgram Uploads(double megabytes, double contention, double rate = 1) {
  int step = 0;
  return MadeUpProgram().Repeat(120, [&](MadeUpProgram& p) {
    const double ns = megabytes * 20 * kMicro / rate * (++step % 20 == 0 ? 1 : contention);
    p.Copy(TRANSFER_KIND_HOST_TO_DEVICE, std::llround(megabytes * 1e6), std::llround(ns));
    p.Launch({.ns = 20 * kMicro});
  });
}

TEST(CopyNoise, OtherTrafficOnTheBusIsNoChangeAndHidesNoBytes) {
  EXPECT_EQ(Compare(Uploads(50, 1.05), Uploads(50, 1.3))["verdict"], "same");
  const Report report = Compare(Uploads(50, 1.3), Uploads(55, 1.05));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("transfers"));
}

TEST(CopyNoise, TheSameBytesAreSlowerOnlyBeyondWhatABusyBusDoesToAWholeRun) {
  EXPECT_EQ(Compare(Uploads(50, 1), Uploads(50, 1, /*rate=*/0.75))["verdict"], "inconclusive");
  EXPECT_EQ(Compare(Uploads(50, 1), Uploads(50, 1, /*rate=*/0.6))["verdict"], "slower");
}

TEST(CopyNoise, AGatesPercentageIsOfTheWholeStep) {
  const auto loop = [](int64_t host_ns) {
    return MadeUpProgram().Repeat(200, [&](MadeUpProgram& p) {
      p.Copy(TRANSFER_KIND_HOST_TO_DEVICE, 50'000'000, kMilli);
      p.Launch({.ns = 20 * kMicro}).Wait().Compute(host_ns);
    });
  };
  const MadeUpProgram a = loop(10 * kMicro);
  const MadeUpProgram b = loop(110 * kMicro);
  EXPECT_EQ(ExitOfGate(a.Bytes(), b.Bytes(), "5"), 1);
  EXPECT_EQ(ExitOfGate(a.Bytes(), b.Bytes(), "15"), 0);
}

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

TEST(Resolution, SameSaysWhatWouldHaveBeenSeenAndThatIsSeen) {
  const auto loop = [](double ms) {
    return MadeUpProgram().Repeat(
        100, [&](MadeUpProgram& p) { p.Launch({.ns = std::llround(ms * kMilli)}); });
  };
  const double resolution = Compare(loop(1), loop(1))["resolution"];
  EXPECT_NEAR(resolution, 0.03, 0.005);
  EXPECT_THAT(InvokeOn({loop(1).Bytes(), loop(1).Bytes()}).out,
              HasSubstr("A slowdown of 4% in the steps would have been seen."));
  EXPECT_EQ(Compare(loop(1), loop(1.001 + resolution))["verdict"], "slower");
}

TEST(Resolution, AStartOrEndThatMayHaveChangedIsNotTheSame) {
  const auto program = [](int64_t after_ms) {
    return MadeUpProgram().Launch({.ns = 5 * kMilli}).Wait().Compute(after_ms * kMilli);
  };
  EXPECT_EQ(Compare(program(600), program(900))["verdict"], "inconclusive");
  EXPECT_EQ(ExitOfGate(program(600).Bytes(), program(900).Bytes()), 3);
  EXPECT_EQ(ExitOfGate(program(600).Bytes(), program(900).Bytes(), "60"), 0);
  EXPECT_EQ(Compare(program(600), program(610))["verdict"], "same");
  // This much is beneath notice.
  EXPECT_EQ(ExitOfGate(program(1).Bytes(), program(15).Bytes()), 0);
}

TEST(RankIntervals, HaveTheRanksOfThePublishedTables) {
  std::vector<double> values(16);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(MedianInterval(values).low, 4);
  EXPECT_EQ(MedianInterval(values).high, 13);
  // With five and five, the third least and greatest of the 25 differences.
  const Bounds shift =
      ShiftInterval(std::vector<double>{0, 1, 2, 3, 4}, std::vector<double>{10, 20, 30, 40, 50});
  EXPECT_EQ(shift.low, 8);
  EXPECT_EQ(shift.high, 48);
}

TEST(RankIntervals, CoverTheShiftOfASkewedDistribution) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::lognormal_distribution<double> time;
  int covered = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<double> a(7);
    std::vector<double> b(7);
    for (double& value : a) value = time(random);
    for (double& value : b) value = time(random) + 1;
    const Bounds shift = ShiftInterval(a, b);
    covered += shift.low <= 1 && 1 <= shift.high ? 1 : 0;
  }
  EXPECT_GE(covered, 940);
  EXPECT_LE(covered, 985);
}

}  // namespace
}  // namespace fpprobe::analyzer
