// The exit statuses of the --fail flags. Every time here is invented.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/made_up_suite.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::HasSubstr;

std::string TraceOf(const MadeUpKernel& kernel) { return MadeUpTrace(kernel).Bytes(); }
std::string TraceTaking(uint64_t ns) { return TraceOf(MadeUpKernel().Taking(ns)); }

int SlowdownStatus(const std::string& a, const std::string& b, const char* percent) {
  return InvokeOn({a, b}, {"--fail-if-slower", percent}).status;
}

int CauseStatus(const std::vector<std::string>& sides, const char* id = "fp64-promotion") {
  return InvokeOn(sides, {"--fail-on", id}).status;
}

TEST(FailIfSlower, TripsAboveTheLimitOnly) {
  const std::string a = TraceTaking(1'000'000);
  const std::string b = TraceTaking(1'200'000);
  EXPECT_EQ(SlowdownStatus(a, b, "19"), 1);
  EXPECT_EQ(SlowdownStatus(a, b, "21"), 0);
  EXPECT_EQ(SlowdownStatus(b, a, "0"), 0);
  EXPECT_EQ(SlowdownStatus(a, a, "2"), 0);
  const test::ShellResult result = InvokeOn({a, b}, {"--fail-if-slower=5", "--format=json"});
  EXPECT_THAT(result.err, HasSubstr("--fail-if-slower 5: tripped\n  +2.00 ms on 10.0 ms (+20.0%)"));
  EXPECT_EQ(Report::parse(result.out)["gates"][0]["status"], "tripped");
}

TEST(FailIfSlower, AGainOnTheHostDoesNotExcuseAKernel) {
  const std::string a = MadeUpTrace().Wait(9'000'000'000).Run({}).Bytes();
  EXPECT_EQ(SlowdownStatus(a, TraceTaking(2'000'000), "5"), 1);
}

TEST(FailIfSlower, NeverPassesWhatItCannotJudge) {
  const std::string a = TraceTaking(1'000'000);
  const auto rename = [](Packet& packet) { packet.mutable_device()->set_name("Another GPU"); };
  const std::string no_kernel = MadeUpTrace().Wait(1'000'000).Bytes();
  EXPECT_EQ(SlowdownStatus(a, MadeUpTrace(MadeUpKernel()).Bytes(/*with_end=*/false), "5"), 3);
  EXPECT_EQ(SlowdownStatus(a, MadeUpTrace(MadeUpKernel()).InCountMode().Bytes(), "5"), 3);
  EXPECT_EQ(SlowdownStatus(a, MadeUpTrace().Edit(Packet::kDevice, rename).Run({}).Bytes(), "5"), 3);
  EXPECT_EQ(SlowdownStatus(a, no_kernel, "5"), 3);
  const std::string unfinished =
      MadeUpTrace(MadeUpKernel()).Run({.name = "late", .launch_ns = {0}}).Bytes();
  EXPECT_EQ(SlowdownStatus(unfinished, unfinished, "5"), 3);
  EXPECT_EQ(SlowdownStatus(no_kernel, no_kernel, "5"), 3);
  EXPECT_EQ(InvokeOn({a, a}, {"--fail-if-slower=5", "--kernel=absent"}).status, 3);
  EXPECT_EQ(InvokeOn({a, a}, {"--fail-if-slower=5", "--test=absent"}).status, 3);
}

TEST(FailIfSlower, NoiseThatCouldHideTheLossIsNoPass) {
  const std::string a = TraceTaking(1'000'000);
  EXPECT_EQ(SlowdownStatus(a, TraceTaking(1'020'000), "1"), 3);
  EXPECT_EQ(SlowdownStatus(a, TraceTaking(1'020'000), "5"), 0);
  EXPECT_EQ(SlowdownStatus(a, a, "0"), 3);
  const std::string erratic = TraceTaking(700'000) + a + TraceTaking(1'500'000);
  EXPECT_EQ(SlowdownStatus(erratic, erratic, "5"), 3);
  // A tenth of a microsecond is beyond the timestamps, however many percent it is.
  EXPECT_EQ(SlowdownStatus(TraceTaking(1000), TraceTaking(1100), "5"), 0);
}

TEST(FailIfSlower, HoldsEachTestToTheLimit) {
  const std::string a = MadeUpSuite().AddSteady(5, 900'000'000).Add("x").bytes();
  const MadeUpSuite others = MadeUpSuite().AddSteady(5, 900'000'000);
  const auto with = [&](const char* name, uint64_t ns, bool with_end = true) {
    MadeUpSuite suite = others;
    return suite.Add(suite.Begin(name).Run(MadeUpKernel().Taking(ns)), with_end).bytes();
  };
  EXPECT_EQ(SlowdownStatus(a, with("x", 1'200'000), "10"), 1);
  EXPECT_EQ(SlowdownStatus(a, with("x", 1'000'000, false), "10"), 3);
  EXPECT_EQ(SlowdownStatus(a, with("renamed", 9'000'000), "10"), 0);
  EXPECT_EQ(SlowdownStatus(a, MadeUpSuite().Add("other").bytes(), "10"), 3);
}

TEST(FailOn, TripsOnWhatIsNewWhateverItCosts) {
  const std::string clean = TraceOf({});
  const std::string promoted = TraceOf({"Promoted"});
  EXPECT_EQ(CauseStatus({clean, promoted}), 1);
  EXPECT_EQ(CauseStatus({promoted, promoted}), 0);
  EXPECT_EQ(CauseStatus({promoted, clean}), 0);
  EXPECT_EQ(CauseStatus({promoted}), 1);
  EXPECT_EQ(CauseStatus({clean}), 0);
  EXPECT_EQ(CauseStatus({clean, promoted}, "debug-build"), 0);
  EXPECT_EQ(CauseStatus({clean, TraceOf({"Polynomial", "debug"})}, "debug-build"), 1);
  EXPECT_EQ(CauseStatus({clean, MadeUpTrace(MadeUpKernel{"Promoted"}).InCountMode().Bytes()}), 1);
}

TEST(FailOn, ANewTestTripsItOnlyWithANewFinding) {
  const MadeUpKernel promoted{.source = "Promoted", .name = "wide"};
  const std::string b = MadeUpSuite().Add("x").Add("new", promoted).bytes();
  EXPECT_EQ(CauseStatus({MadeUpSuite().Add("x").bytes(), b}), 1);
  EXPECT_EQ(CauseStatus({MadeUpSuite().Add("x").Add("old", promoted).bytes(), b}), 0);
  EXPECT_EQ(CauseStatus({b, MadeUpSuite().Add("x").bytes()}), 0);
}

TEST(FailOn, NeverPassesWhatItCannotSee) {
  const auto drop_code = [](Packet& packet) { packet.mutable_function()->clear_code(); };
  const std::string blind = MadeUpTrace(MadeUpKernel()).Edit(Packet::kFunction, drop_code).Bytes();
  EXPECT_EQ(CauseStatus({blind}), 3);
  EXPECT_EQ(CauseStatus({blind, TraceOf({"Promoted"})}), 3);
  EXPECT_EQ(CauseStatus({MadeUpTrace().Bytes()}), 3);
  EXPECT_EQ(CauseStatus({MadeUpTrace(MadeUpKernel()).Bytes(/*with_end=*/false)}), 3);
  EXPECT_EQ(CauseStatus({MadeUpTrace(MadeUpKernel{"Promoted"}).Bytes(/*with_end=*/false)}), 1);
  for (const char* id : {"subnormal-slow-path", "math-slow-path", "divergence"}) {
    EXPECT_EQ(CauseStatus({TraceOf({})}, id), 3) << id;
    EXPECT_EQ(CauseStatus({TraceOf(MadeUpKernel().Probed())}, id), 0) << id;
  }
  EXPECT_EQ(CauseStatus({TraceOf({})}, "extra-work"), 3);
}

TEST(Gates, ATrippedOneOutranksAnUnjudgedOne) {
  const std::string b = MadeUpTrace(MadeUpKernel{"Promoted"}).InCountMode().Bytes();
  EXPECT_EQ(InvokeOn({TraceOf({}), b}, {"--fail-if-slower=5", "--fail-on=fp64-promotion"}).status,
            1);
}

TEST(Gates, ReadWhatPeopleTypeAndRefuseTheRest) {
  const std::string a = TraceTaking(1'000'000);
  const std::string b = TraceOf(MadeUpKernel{"Promoted"}.Taking(1'200'000));
  for (const char* percent : {"5", "5%", " 5 %\r\n", "+2.5", ".5", "1e1"}) {
    EXPECT_EQ(SlowdownStatus(a, b, percent), 1) << percent;
  }
  for (const char* percent : {"", "%", "2,5", "-5", "nan", "inf", "5x", "5ms"}) {
    EXPECT_EQ(SlowdownStatus(a, b, percent), 2) << percent;
  }
  EXPECT_EQ(InvokeOn({a}, {"--fail-if-slower=5"}).status, 2);
  for (const char* ids :
       {"FP64_Promotion", "debug-build,fp64-promotion", "debug-build, fp64-promotion\n"}) {
    EXPECT_EQ(CauseStatus({a, b}, ids), 1) << ids;
  }
  EXPECT_EQ(CauseStatus({a, b}, ""), 2);
  EXPECT_THAT(InvokeOn({a}, {"--fail-on=fp64"}).err, HasSubstr("did you mean fp64-promotion?"));
}

}  // namespace
}  // namespace fpprobe::analyzer
