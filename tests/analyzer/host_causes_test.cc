// The causes in the host's own code and in the machine, on made-up programs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/run_causes.h"

namespace fpprobe::analyzer::run_causes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Steps CpuOnly(int64_t wall_ms, int64_t user_ms, int64_t system_ms, uint64_t faults,
              uint64_t preemptions) {
  Steps program = Steps().Compute(wall_ms * kMilli);
  HostCounters& counters = *program.AddPacket().mutable_host_counters();
  counters.set_user_cpu_ns(user_ms * kMilli);
  counters.set_system_cpu_ns(system_ms * kMilli);
  counters.set_minor_page_faults(faults);
  counters.set_involuntary_context_switches(preemptions);
  return program;
}

TEST(HostCode, IsFoundBeforeBetweenAndAfter) {
  const auto program = [](int64_t before_ns, int64_t between_ns, int64_t after_ns) {
    return Steps()
        .Compute(before_ns)
        .Repeat(100, [&](Steps& p) { p.Compute(between_ns).Launch(); })
        .Wait()
        .Compute(after_ns);
  };
  const Steps base = program(20 * kMilli, 50 * kMicro, kMilli);
  ExpectSoleCause(Compare(base, program(200 * kMilli, 50 * kMicro, kMilli)), "host-code",
                  "before the first");
  ExpectSoleCause(Compare(base, program(20 * kMilli, 500 * kMicro, kMilli)), "host-code",
                  "between launches");
  ExpectSoleCause(Compare(base, program(20 * kMilli, 50 * kMicro, 150 * kMilli)), "host-code",
                  "after the last");
}

TEST(HostCode, IsNotBlamedForWorkThatWasHidden) {
  const auto step = [](Steps& p) { p.Compute(90 * kMilli).Launch({.ns = 100 * kMilli}); };
  const Report report = Compare(Loop(3, step), Loop(3, [&](Steps& p) {
                                  step(p);
                                  p.Wait();
                                }));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_THAT(Ids(report["causes"]), testing::Not(testing::Contains("host-code")));
}

TEST(HostCode, CountersSayInWhatWay) {
  const Steps base = CpuOnly(1000, 990, 10, 500, 3);
  ExpectSoleCause(Compare(base, CpuOnly(1500, 1000, 500, 400'000, 3)), "host-code",
                  "page faults on the host");
  ExpectSoleCause(Compare(base, CpuOnly(1500, 990, 10, 500, 3)), "host-code", "waits or sleeps");
  const Report computing = Compare(base, CpuOnly(1500, 1490, 10, 2500, 3));
  ExpectSoleCause(computing, "host-code", "slower host code");
  EXPECT_THAT(computing["not_the_cause"].dump(), HasSubstr("page faults (500 → 2,500, too little"));
  ExpectSoleCause(Compare(base, CpuOnly(1500, 990, 10, 500, 300)), "environment",
                  "preemptions 3 → 300", "medium");
}

Steps AtClock(uint32_t mhz, int64_t ns, char code = 0) {
  Steps program = Loop(100, [&](Steps& p) { p.Launch({.ns = ns, .code = code}); });
  ClockSample& sample = *program.AddPacket().mutable_clock_sample();
  sample.set_time_ns(program.now_ns() - kMilli);
  sample.set_sm_clock_mhz(mhz);
  sample.set_throttle_reasons(mhz < 1900 ? 0x40 : 0);
  return program;
}

TEST(Environment, ALowerClockExplainsOnlyTheSameCodeAndOnlyItsShare) {
  const Steps base = AtClock(2000, kMilli);
  ExpectSoleCause(Compare(base, AtClock(1600, 1250 * kMicro)), "environment", "throttled by heat");
  EXPECT_TRUE(Compare(base, AtClock(1600, 1250 * kMicro, 1))["causes"].empty());
  const Report tripled = Compare(base, AtClock(1800, 3 * kMilli));
  EXPECT_GT(tripled["unexplained_ns"], 150 * kMilli);
}

TEST(Environment, CodeThatWasNotRecordedIsTheSameOnlyInTheSameModule) {
  const auto without_code = [](const Steps& program, uint64_t module_hash) {
    return WithPackets(program.Bytes(), [&](Packet& packet) {
      if (!packet.has_function()) return;
      packet.mutable_function()->clear_code();
      packet.mutable_function()->set_module_hash(module_hash);
    });
  };
  const auto causes = [&](uint64_t a_hash, uint64_t b_hash) {
    return Ids(ReportOn({without_code(AtClock(2000, kMilli), a_hash),
                         without_code(AtClock(1600, 1250 * kMicro), b_hash)})["causes"]);
  };
  EXPECT_THAT(causes(1, 1), ElementsAre("environment"));
  EXPECT_THAT(causes(1, 2), ElementsAre());
  EXPECT_THAT(causes(0, 0), ElementsAre());
}

TEST(Environment, AHostOnWhichEverythingIsSlower) {
  const auto at_pace = [](int64_t factor) {
    return Loop(1000, [&](Steps& p) {
      p.Compute(factor * 20 * kMicro).Launch({.ns = kMicro, .call_ns = factor * 4 * kMicro});
    });
  };
  ExpectSoleCause(Compare(at_pace(1), at_pace(3)), "environment", "whole host", "medium");
}

TEST(Environment, NeedsEvidenceBeyondTheSameCodeTakingLonger) {
  const auto steps = [](int64_t ns, int64_t queued_ns) {
    return Loop(20,
                [&](Steps& p) { p.Launch({.ns = ns}).Wait("cudaStreamSynchronize", queued_ns); });
  };
  const Steps base = steps(5 * kMilli, 5 * kMicro);
  const Report longer = Compare(base, steps(10 * kMilli, 5 * kMicro));
  EXPECT_EQ(longer["verdict"], "slower");
  EXPECT_TRUE(longer["causes"].empty());
  const Report queued = Compare(base, steps(10 * kMilli, 2 * kMilli));
  EXPECT_THAT(Ids(queued["causes"]),
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each("environment")));
}

TEST(Environment, AnotherGpu) {
  Steps other = Loop(100, [](Steps& p) { p.Launch({.ns = 300 * kMicro}); });
  other.device().set_name("Smaller made-up GPU");
  const Report report = Compare(Loop(100, [](Steps& p) { p.Launch(); }), other);
  ExpectSoleCause(report, "environment", "another GPU");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("different GPUs"));
  other.device().clear_name();
  EXPECT_THAT(Compare(Loop(100, [](Steps& p) { p.Launch(); }), other).dump(),
              testing::Not(HasSubstr("different GPUs")));
}

}  // namespace
}  // namespace fpprobe::analyzer::run_causes
