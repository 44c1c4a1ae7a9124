// Results for each test of a suite. Every time here is invented.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/analyzer/made_up_suite.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::StartsWith;

Report SuiteReport(const MadeUpSuite& a, const MadeUpSuite& b, Arguments options = {}) {
  return ReportOn({a.bytes(), b.bytes()}, std::move(options));
}

// The verdict, or the one side, of each test that isn't the same.
std::map<std::string, std::string> OddTests(const Report& report) {
  std::map<std::string, std::string> odd;
  for (const Report& test : report.at("tests")) {
    if (test["verdict"] != "same")
      odd[test["name"]] = test[test["only_in"].is_null() ? "verdict" : "only_in"];
  }
  return odd;
}

// One process that runs the tests in turn, each after so long on the host.
std::string SharedProcess(const std::vector<std::pair<std::string, int64_t>>& tests) {
  const MadeUpKernel once{.launch_ns = {1'000'000}};
  MadeUpTrace process;
  Trace marks;
  int64_t now_ns = 0;
  process.Edit(Packet::kHeader,
               [&](Packet& packet) { now_ns = packet.header().process_start_ns(); });
  for (const auto& [name, host_ns] : tests) {
    TestMark& mark = *marks.add_packet()->mutable_test_mark();
    mark.set_name(name);
    mark.set_time_ns(now_ns);
    process.Wait(host_ns).Run(once).Wait(1'000'000);
    process.Edit(Packet::kLaunches,
                 [&](Packet& packet) { now_ns = packet.launches().start_delta_ns(0) + 1'500'000; });
  }
  return process.Bytes() + marks.SerializeAsString();
}

TEST(SuiteResults, OneSmallTestIsNotLostAmongLargeOnes) {
  const auto suite = [](const MadeUpKernel& kernel, uint64_t big_ns) {
    return MadeUpSuite()
        .AddSteady(30, 100'000'000)
        .Add("small", kernel)
        .Add("big", MadeUpKernel().Taking(big_ns));
  };
  const MadeUpSuite a = suite(MadeUpKernel().Probed(), 90'000'000);
  const MadeUpSuite b = suite(MadeUpKernel{"Promoted"}.Taking(2'000'000).Probed(), 50'000'000);
  const Report report = SuiteReport(a, b);
  EXPECT_THAT(OddTests(report), ElementsAre(Pair("big", "faster"), Pair("small", "slower")));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["tests"][0]["causes"][0]["id"], "fp64-promotion");

  int64_t sum_ns = report["unexplained_ns"];
  for (const Report& cause : report["causes"]) {
    sum_ns += cause["delta_ns"].get<int64_t>();
    if (cause["kernel"].is_null()) continue;
    EXPECT_EQ(report["kernels"][cause["kernel"].get<size_t>()]["test"], cause["test"]);
  }
  EXPECT_EQ(report["delta_ns"], sum_ns);
  EXPECT_EQ(sum_ns, report["tests"][0]["delta_ns"].get<int64_t>() - 400'000'000);

  const std::string text = InvokeOn({a.bytes(), b.bytes()}).out;
  EXPECT_THAT(text, StartsWith("1 of 32 tests is slower in b, 1 is faster\n"));
  EXPECT_THAT(text, HasSubstr("kernels.cu:"));
  EXPECT_THAT(InvokeOn({a.bytes(), b.bytes()}, {"--test", "^small$"}).out,
              StartsWith("b is 2.0× slower"));
  EXPECT_EQ(SuiteReport(a, b, {"--exclude-test", "small"})["verdict"], "faster");
}

TEST(SuiteResults, GapsMayHoldUnreportedWorkIfThoseOfOneTestMay) {
  const auto flag = [](bool launches_from_device) {
    MadeUpSuite suite;
    suite.Add("first").Add(suite.Begin("nested").Run({}).Edit(Packet::kFunction, [&](Packet& p) {
      p.mutable_function()->set_launches_from_device(launches_from_device);
    }));
    suite.Add("plain");
    return PartNamed(SuiteReport(suite, suite), "gpu-idle")["may_hold_unreported_work"];
  };
  EXPECT_EQ(flag(true), true);
  EXPECT_EQ(flag(false), false);
}

TEST(SuiteResults, ManyTestsRaiseTheBarUnlessTheCodeSaysWhy) {
  const auto odd_among = [](int others, const MadeUpKernel& changed) {
    return OddTests(
        SuiteReport(MadeUpSuite().AddSteady(others).Add("x"),
                    MadeUpSuite().AddSteady(others).Add("x", changed.Taking(1'040'000))));
  };
  EXPECT_THAT(odd_among(0, {}), ElementsAre(Pair("x", "slower")));
  EXPECT_THAT(odd_among(40, {}), IsEmpty());
  EXPECT_THAT(odd_among(40, {"Polynomial", "debug"}), ElementsAre(Pair("x", "slower")));
}

TEST(SuiteResults, TestsMatchWithoutTheirFoldersAndLoneOnesAreListed) {
  const MadeUpKernel slow = MadeUpKernel().Taking(2'000'000);
  const MadeUpSuite a =
      MadeUpSuite().Add("old/cpu/t.py::f").Add("old/gpu/t.py::f").Add("run /x/y/data").Add("gone");
  const MadeUpSuite b = MadeUpSuite()
                            .Add("new/cpu/t.py::f")
                            .Add("new/gpu/t.py::f", slow)
                            .Add("run /z/data")
                            .Add("come");
  const Report report = SuiteReport(a, b);
  EXPECT_THAT(OddTests(report),
              ElementsAre(Pair("come", "b"), Pair("gone", "a"), Pair("new/gpu/t.py::f", "slower")));
  for (const Report& kernel : report["kernels"]) {
    EXPECT_EQ(kernel["a"].is_null(), kernel["test"] == "come");
    EXPECT_EQ(kernel["b"].is_null(), kernel["test"] == "gone");
  }
  EXPECT_THAT(InvokeOn({a.bytes(), b.bytes()}).out,
              HasSubstr("only in a: gone\n  Used the GPU only in b: come\n"));
}

TEST(SuiteResults, TestsThatSharedTheGpuAreWarnedOfAndNotBlamed) {
  const auto crowded = [](const char* second_gpu) {
    MadeUpSuite suite;
    const auto on = [](const char* uuid) {
      return [=](Packet& packet) { packet.mutable_device()->set_uuid(uuid); };
    };
    suite.Add(
        suite.Begin("x").Edit(Packet::kDevice, on("one")).Run(MadeUpKernel().Taking(2'000'000)));
    return suite.Add(suite.Begin("y", 5'000'000).Edit(Packet::kDevice, on(second_gpu)).Run({}))
        .Add("z");
  };
  const MadeUpSuite alone = MadeUpSuite().Add("x").Add("y").Add("z");
  const Report shared = SuiteReport(alone, crowded("one"));
  EXPECT_THAT(OddTests(shared), ElementsAre(Pair("x", "inconclusive")));
  EXPECT_THAT(shared["warnings"][0].get<std::string>(),
              StartsWith("2 tests (x, y) shared the GPU"));
  EXPECT_EQ(InvokeOn({alone.bytes(), crowded("one").bytes()}, {"--fail-if-slower=5"}).status, 3);

  const Report apart = SuiteReport(alone, crowded("two"));
  EXPECT_THAT(OddTests(apart), ElementsAre(Pair("x", "slower")));
  EXPECT_THAT(apart["warnings"].dump(), Not(HasSubstr("shared the GPU")));
}

TEST(SuiteResults, ANeighbourThatIsOnlyStartingSharesTheGpuToo) {
  MadeUpSuite b;
  b.Add("x", MadeUpKernel().Taking(20'000'000));
  b.Add(b.Begin("y", 1'000'000).Spend(SPAN_KIND_DRIVER_STARTUP, 500'000'000).Run({}));
  const Report report = SuiteReport(MadeUpSuite().Add("x").Add("y"), b);
  EXPECT_THAT(OddTests(report), ElementsAre(Pair("x", "inconclusive")));
  EXPECT_THAT(report["warnings"][0].get<std::string>(), StartsWith("1 test (x) shared the GPU"));
}

TEST(SuiteResults, HostTimeCountsOnlyForATestThatRanAlone) {
  const auto waiting = [](int64_t next_after_ns) {
    MadeUpSuite suite;
    suite.Add(suite.Begin("x").Run({}).Wait(5'000'000'000));
    return suite.Add(suite.Begin("y", next_after_ns).Run({}));
  };
  const MadeUpSuite quick = MadeUpSuite().Add("x").Add("y");
  EXPECT_THAT(OddTests(SuiteReport(quick, waiting(6'000'000'000))),
              ElementsAre(Pair("x", "slower")));
  const Report beside = SuiteReport(quick, waiting(1'000'000'000));
  EXPECT_THAT(OddTests(beside), IsEmpty());
  EXPECT_THAT(beside["warnings"].dump(), HasSubstr("only GPU work was judged"));
}

TEST(SuiteResults, WhicheverTestComesFirstIsNotBlamedForTheImports) {
  constexpr int64_t kImportNs = 5'000'000'000;
  const auto odd = [](const std::string& a, const std::string& b) {
    return OddTests(ReportOn({a, b}));
  };
  const std::string a = SharedProcess({{"x", kImportNs}, {"y", 0}});
  EXPECT_THAT(odd(a, SharedProcess({{"y", kImportNs}, {"x", 0}})), IsEmpty());
  EXPECT_THAT(odd(a, SharedProcess({{"x", kImportNs}, {"y", kImportNs}})),
              ElementsAre(Pair("y", "slower")));
}

TEST(SuiteResults, CommandsAreTestsOnRequest) {
  const auto script = [](uint64_t small_ns) {
    const auto named = [](const char* word) {
      return [=](Packet& packet) { packet.mutable_header()->add_command_line(word); };
    };
    return MadeUpTrace(MadeUpKernel().Taking(900'000'000))
               .Edit(Packet::kHeader, named("big"))
               .Bytes() +
           MadeUpTrace()
               .Wait(10'000'000'000)
               .Run(MadeUpKernel().Taking(small_ns))
               .Edit(Packet::kHeader, named("small"))
               .Bytes();
  };
  const Report report = ReportOn({script(1'000'000), script(2'000'000)}, {"--per-process"});
  EXPECT_THAT(OddTests(report), ElementsAre(Pair("made-up small", "slower")));
}

TEST(SuiteResults, OneSideListsItsTestsAndFindings) {
  const MadeUpSuite suite =
      MadeUpSuite().Add("x").Add("y", MadeUpKernel{"Promoted"}.Taking(3'000'000));
  const std::string text = InvokeOn({suite.bytes()}).out;
  EXPECT_THAT(text, StartsWith("2 tests used the GPU, for 40.0 ms in all\n"));
  EXPECT_THAT(text, HasSubstr("Worth a look: "));
  const Report report = ReportOn({suite.bytes()});
  EXPECT_EQ(report["findings"][0]["test"], "y");
  EXPECT_TRUE(report.at("verdict").is_null());
}

}  // namespace
}  // namespace fpprobe::analyzer
