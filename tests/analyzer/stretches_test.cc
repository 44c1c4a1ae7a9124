// Traces in which most launches were only counted. Each is made from a whole trace, which is then
// the truth to hold the estimates to.
#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

bool IsInStretch(int launch) { return launch < 600 || launch % 1000 < 100; }

// Leaves the launches of kernels named "rare" traced, as the recorder would.
std::string InStretches(const MadeUpProgram& program,
                        const std::function<bool(int)>& is_traced = IsInStretch) {
  int64_t call_end_ns = 0;
  int number = 0;
  uint32_t rare_function = 0;
  uint32_t rare_config = 0;
  return WithPackets(program.Bytes(), [&](Packet& packet) {
    if (packet.function().name() == "rare") rare_function = packet.function().id();
    if (packet.has_launch_config() && packet.launch_config().function_id() == rare_function) {
      rare_config = packet.launch_config().id();
    }
    if (const ApiCalls& call = packet.api_calls(); packet.has_api_calls()) {
      call_end_ns = call.start_delta_ns(0) + static_cast<int64_t>(call.duration_ns(0));
    }
    if (!packet.has_launches() || is_traced(number++)) return;
    const Launches launch = packet.launches();
    if (launch.config_id(0) == rare_config) return;
    UntracedLaunches& untraced = *packet.mutable_untraced_launches();
    untraced.add_config_id(launch.config_id(0));
    untraced.add_call_end_delta_ns(call_end_ns);
    untraced.add_stream(launch.stream(0));
    untraced.add_correlation_delta(launch.correlation_delta(0));
  });
}

struct SmallSteps {
  int steps = 1000;
  int64_t host_ns = 40 * kMicro;
  int64_t layer_ns = 3 * kMicro;
  int64_t call_ns = 4 * kMicro;

  // One kernel and shape does work of two sizes, of which the median would miss one.
  void AddTo(MadeUpProgram& program) const {
    program.Repeat(steps, [&](MadeUpProgram&) {
      program.NotePace().Compute(host_ns).Launch(
          {.name = "load", .ns = kMicro, .call_ns = call_ns});
      for (const int size : {1, 1, 1, 5}) {
        program.Launch({.name = "layer", .ns = size * layer_ns, .call_ns = call_ns});
      }
      program.Wait();
    });
  }

  MadeUpProgram Program() const {
    MadeUpProgram program;
    AddTo(program);
    return program;
  }
};

void ExpectSameParts(const Report& report, const Report& truth) {
  for (const Report& part : truth["parts"]) {
    const double ns = part["a_ns"];
    EXPECT_NEAR(PartNamed(report, part["name"])["a_ns"].get<double>(), ns, ns / 100 + 20e3)
        << part["name"];
  }
}

TEST(UntracedLaunches, AreCountedExactlyAndTheirTimeIsEstimated) {
  const MadeUpProgram program = SmallSteps().Program();
  const Report truth = ReportOn({program.Bytes()});
  const Report report = ReportOn({InStretches(program)});
  const Report& layer = KernelNamed(report, "layer")["a"];
  EXPECT_EQ(layer["launches"], 4000);
  EXPECT_EQ(layer["timed_launches"], 800);
  EXPECT_EQ(layer["untraced_launches"], 3200);
  EXPECT_EQ(layer["median_ns"], 3000);
  EXPECT_NEAR(layer["total_ns"].get<double>(), 24e6, 0.1e6);
  EXPECT_NEAR(layer["estimated_ns"].get<double>(), 19.2e6, 0.1e6);
  EXPECT_EQ(report["sides"]["a"]["wall_ns"], truth["sides"]["a"]["wall_ns"]);
  EXPECT_EQ(report["step"]["a_steps"], 1000);
  EXPECT_NEAR(report["step"]["a_ns"].get<double>(), truth["step"]["a_ns"].get<double>(), 10);
  ExpectSameParts(report, truth);
}

TEST(UntracedLaunches, AreSaidToBeEstimates) {
  const MadeUpProgram program = SmallSteps().Program();
  EXPECT_THAT(InvokeOn({InStretches(program)}).out,
              AllOf(HasSubstr("80% of the launches were counted but not traced"),
                    Not(HasSubstr("unreported work"))));
  EXPECT_THAT(InvokeOn({InStretches(program)}, {"--format=perfetto"}).out,
              HasSubstr("[estimated] layer"));
  EXPECT_THAT(InvokeOn({program.Bytes()}).out, Not(HasSubstr("not traced")));
}

TEST(UntracedLaunches, LeaveVerdictsAndCausesAsTheyWere) {
  const MadeUpProgram base = SmallSteps().Program();
  for (const auto& [other, verdict] : {std::pair{SmallSteps(), "same"},
                                       {{.host_ns = 80 * kMicro}, "slower"},
                                       {{.layer_ns = 4 * kMicro}, "slower"},
                                       {{.steps = 1500}, "slower"}}) {
    const Report truth = Compare(base, other.Program());
    const std::vector<std::string> sides = {InStretches(base), InStretches(other.Program())};
    const Report report = ReportOn(sides);
    EXPECT_EQ(report["verdict"], verdict);
    EXPECT_EQ(Ids(report["causes"]), Ids(truth["causes"]));
    EXPECT_EQ(InvokeOn(sides, {"--fail-if-slower=8"}).status,
              InvokeOn({base.Bytes(), other.Program().Bytes()}, {"--fail-if-slower=8"}).status);
    ExpectMirrored(report, ReportOn({sides[1], sides[0]}));
  }
}

TEST(UntracedLaunches, FollowAKernelThatSlowsDownLate) {
  MadeUpProgram program = SmallSteps{.steps = 999, .layer_ns = kMicro}.Program();
  SmallSteps{.layer_ns = 2 * kMicro}.AddTo(program);
  EXPECT_NEAR(KernelNamed(ReportOn({InStretches(program)}), "layer")["a"]["total_ns"].get<double>(),
              24e6, 0.2e6);
}

TEST(UntracedLaunches, WaitTheirTurnBehindTracedWork) {
  const MadeUpProgram program = MadeUpProgram().Repeat(100, [](MadeUpProgram& step) {
    step.Compute(kMilli).Launch({.name = "rare", .ns = 300 * kMicro});
    step.Launch({.name = "rare", .ns = 300 * kMicro});
    step.Repeat(48, [&](MadeUpProgram&) { step.Launch({.ns = 3 * kMicro}); }).Wait();
  });
  ExpectSameParts(ReportOn({InStretches(program)}), ReportOn({program.Bytes()}));
}

TEST(UntracedLaunches, ASlowOneIsNotTakenForIdleTime) {
  const auto with_one_taking = [](int64_t ns) {
    MadeUpProgram program = SmallSteps{.steps = 500}.Program();
    program.Launch({.name = "layer", .ns = ns}).Wait();
    SmallSteps{.steps = 500}.AddTo(program);
    return InStretches(program);
  };
  const std::vector<std::string> sides = {with_one_taking(kMicro), with_one_taking(20 * kMilli)};
  const Report report = ReportOn(sides);
  EXPECT_NE(report["verdict"], "same");
  EXPECT_THAT(Ids(report["causes"]), IsEmpty());
  EXPECT_EQ(PartNamed(report, "gpu-idle")["may_hold_unreported_work"], true);
  EXPECT_THAT(report["warnings"][0], HasSubstr("Record again with FPPROBE_TRACING=all"));
  EXPECT_NE(InvokeOn(sides, {"--fail-if-slower=10"}).status, 0);
}

TEST(UntracedLaunches, APauseOfTheHostsOwnIsStillThat) {
  MadeUpProgram program = SmallSteps{.steps = 500}.Program().Compute(200 * kMilli);
  SmallSteps{.steps = 500}.AddTo(program);
  EXPECT_EQ(PartNamed(ReportOn({InStretches(program)}), "gpu-idle")["may_hold_unreported_work"],
            false);
}

TEST(UntracedLaunches, WhatTracingCostsIsNoSlowdown) {
  const SmallSteps untraced = {.host_ns = 0, .layer_ns = 200, .call_ns = 3 * kMicro};
  SmallSteps traced = untraced;
  traced.call_ns += 1400;
  EXPECT_EQ(Compare(untraced.Program(), traced.Program())["verdict"], "slower");
  const Report report = ReportOn({InStretches(untraced.Program()), traced.Program().Bytes()});
  EXPECT_NE(report["verdict"], "slower");
  EXPECT_THAT(report["warnings"], Contains(HasSubstr("more of b's launches were traced")));
}

TEST(UntracedLaunches, BelongToTheirTestsAndRanges) {
  MadeUpProgram program;
  SmallSteps{.steps = 200}.AddTo(program.MarkTest("first"));
  program.MarkTest("second").Repeat(2000, [](MadeUpProgram& step) {
    step.Compute(20 * kMicro).Launch({.ns = kMicro});
    step.InRange("large", [&](MadeUpProgram&) { step.Launch({.ns = 9 * kMicro}).Wait(); });
  });
  const std::string bytes = InStretches(program);
  const Report report = ReportOn({bytes}, {"--range=large", "--test=second"});
  EXPECT_EQ(KernelNamed(report, "step")["a"]["launches"], 2000);
  EXPECT_EQ(KernelNamed(report, "step")["a"]["total_ns"], 18 * kMilli);
  const Report suite = ReportOn({bytes});
  EXPECT_EQ(suite["tests"].size(), 2U);
  EXPECT_EQ(KernelNamed(suite, "layer")["a"]["launches"], 800);
  EXPECT_EQ(KernelNamed(suite, "step")["a"]["launches"], 4000);
}

TEST(UntracedLaunches, HaveNoTimeWithoutATracedOne) {
  const std::string bytes =
      InStretches(SmallSteps{.steps = 10}.Program(), [](int) { return false; });
  const Report report = ReportOn({bytes});
  EXPECT_EQ(KernelNamed(report, "layer")["a"]["launches"], 40);
  EXPECT_TRUE(KernelNamed(report, "layer")["a"].at("total_ns").is_null());
  EXPECT_EQ(InvokeOn({bytes, bytes}, {"--fail-if-slower=5"}).status, 3);
}

TEST(UntracedLaunches, MustKeepToTheFormat) {
  MadeUpProgram program = MadeUpProgram().Launch();
  UntracedLaunches& untraced = *program.AddPacket().mutable_untraced_launches();
  untraced.add_config_id(7);
  EXPECT_THAT(InvokeOn({program.Bytes()}).err, HasSubstr("its columns differ in length"));
  untraced.add_call_end_delta_ns(program.now_ns());
  untraced.add_stream(1);
  untraced.add_correlation_delta(2);
  EXPECT_THAT(InvokeOn({program.Bytes()}).err, HasSubstr("configuration that was never defined"));
}

}  // namespace
}  // namespace fpprobe::analyzer
