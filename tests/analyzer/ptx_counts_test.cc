// What PTX probes counted, against what exact twins counted in other runs of the same programs. The
// recordings are real.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "proto/fpprobe.pb.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::HasSubstr;

std::string RecordedBytes(const std::string& name) {
  return test::ReadWholeFile(FPPROBE_SOURCE_DIR "/tests/analyzer/recordings/" + name + ".pb");
}

std::string WithoutOrigins(const std::string& bytes) {
  return WithPackets(bytes, [](Packet& packet) {
    if (!packet.has_ptx_operations()) return;
    packet.mutable_ptx_operations()->clear_origin_address_delta();
    packet.mutable_ptx_operations()->clear_origin_operation();
  });
}

// A side of the benchmark, with PTX probes in the place of twins.
std::string WithoutTwins(const std::string& side) {
  const std::string stem = FPPROBE_SOURCE_DIR "/bench/accuracy/traces/" + side;
  return WithPackets(test::ReadWholeFile(stem + ".auto.pb"),
                     [](Packet& packet) {
                       if (packet.has_probe_counts() || packet.has_sampled_counts()) packet.Clear();
                     }) +
         test::ReadWholeFile(stem + ".ptx.pb");
}

std::set<std::string> KernelsWithFindings(const std::string& trace) {
  const Report report = ReportOn({trace});
  std::set<std::string> names;
  for (const Report& finding : report["findings"]) {
    if (finding["id"] != "nonfinite-values" && finding["id"] != "flushed-values") continue;
    names.insert(report["kernels"].at(finding["kernel"].get<size_t>())["mangled_name"]);
  }
  return names;
}

TEST(PtxCounts, GiveTheFindingsThatTwinsGive) {
  const std::set<std::string> expected = KernelsWithFindings(RecordedBytes("special-values"));
  EXPECT_GT(expected.size(), 10U);
  EXPECT_EQ(KernelsWithFindings(RecordedBytes("special-values-ptx")), expected);
}

TEST(PtxCounts, WithoutLineInformationGiveFewerFindingsAndNoFalseOne) {
  const std::string trace = WithoutOrigins(RecordedBytes("special-values-ptx"));
  const std::set<std::string> found = KernelsWithFindings(trace);
  EXPECT_THAT(found, testing::IsSupersetOf({"BadQuotient", "BadRoot", "BadHalf", "BadSelected"}));
  EXPECT_THAT(found, testing::Each(testing::StartsWith("Bad")));
  const auto gate =
      InvokeOn({trace}, {"--kernel", "BadExponential", "--fail-on", "nonfinite-values"});
  EXPECT_EQ(gate.status, 3);
  EXPECT_THAT(gate.out + gate.err, HasSubstr("-lineinfo"));
}

TEST(PtxCounts, GiveTheSlowPathsAndAccessPatternsThatTwinsGive) {
  const Report report =
      ReportOn({RecordedBytes("slow-operands"), RecordedBytes("slow-operands-ptx")});
  ASSERT_EQ(report["kernels"].size(), 11U);
  for (const Report& kernel : report["kernels"]) {
    SCOPED_TRACE(kernel["mangled_name"]);
    EXPECT_EQ(kernel["a"]["instructions"]["level"], "machine");
    EXPECT_EQ(kernel["b"]["instructions"]["level"], "ptx");
    for (const char* figure : {"sectors_per_request", "wavefronts_per_request"}) {
      EXPECT_EQ(kernel["b"][figure], kernel["a"][figure]) << figure;
    }
    if (kernel["a"]["math"].empty()) continue;
    EXPECT_GT(kernel["a"]["math"][0]["slow_path"], 0);
    EXPECT_EQ(kernel["b"]["math"][0]["slow_path"], kernel["a"]["math"][0]["slow_path"]);
  }
}

TEST(PtxCounts, CarryACauseThatRestsOnValuesAndAreCalledWhatTheyAre) {
  const std::vector<std::string> sides = {WithoutTwins("ftz/a"), WithoutTwins("ftz/b")};
  const Report cause = ReportOn(sides)["causes"].at(0);
  EXPECT_EQ(cause["id"], "subnormal-slow-path");
  EXPECT_EQ(cause["confidence"], "high");
  EXPECT_THAT(InvokeOn(sides, {"--verbose"}).out, HasSubstr("PTX operations executed a launch"));
  EXPECT_EQ(ReportOn({WithoutOrigins(sides[0]), WithoutOrigins(sides[1])})["causes"].at(0)["id"],
            "subnormal-slow-path");
}

TEST(PtxCounts, MakeNoCauseCertainThatRestsOnEstimates) {
  const Report cause =
      ReportOn({WithoutTwins("divergence/a"), WithoutTwins("divergence/b")})["causes"].at(0);
  EXPECT_EQ(cause["id"], "divergence");
  EXPECT_EQ(cause["confidence"], "medium");
}

TEST(PtxCounts, OfAnOperationThatIsNotListedAreAnError) {
  const auto result = InvokeOn({WithPackets(RecordedBytes("slow-operands-ptx"), [](Packet& packet) {
    if (packet.ptx_counts().slow_operation().empty()) return;
    packet.mutable_ptx_counts()->set_slow_operation(0, 1 << 20);
  })});
  EXPECT_THAT(result.out + result.err, HasSubstr("a PTX operation that it lacks"));
}

}  // namespace
}  // namespace fpprobe::analyzer
