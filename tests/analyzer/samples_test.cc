// The real recordings in samples/traces get the right answer, and the reports in golden/.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "base/terminal.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

struct SampleAnswer {
  std::string name;
  std::string first_cause;  // Or finding. Empty if the sides are the same.
};

void PrintTo(const SampleAnswer& sample, std::ostream* out) { *out << sample.name; }

class Sample : public testing::TestWithParam<SampleAnswer> {
 protected:
  static std::string Recorded(const char* side) { return SamplePath(GetParam().name, side); }
};

TEST_P(Sample, GetsTheRightAnswerInBothDirections) {
  const Report report = ReportOf({Recorded("a"), Recorded("b")});
  ExpectMirrored(report, ReportOf({Recorded("b"), Recorded("a")}));
  for (const std::string& warning : report["warnings"].get<std::vector<std::string>>()) {
    // Other launches may well mean other work.
    EXPECT_THAT(GetParam().first_cause, testing::StartsWith("launch-")) << warning;
    EXPECT_THAT(warning, testing::HasSubstr("different work"));
  }
  if (GetParam().first_cause.ends_with("-values")) {
    EXPECT_EQ(report["findings"].at(0)["id"], GetParam().first_cause);
    return;
  }
  if (GetParam().first_cause.empty()) {
    EXPECT_EQ(report["verdict"], "same");
    EXPECT_EQ(report["kernels"].at(0)["identical_code"], true);
    return;
  }
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(report["causes"].at(0)["id"], GetParam().first_cause);
  EXPECT_GT(report["causes"].at(0)["delta_ns"], 0.7 * report["delta_ns"].get<double>());
}

TEST_P(Sample, IsTheSameAsItself) {
  for (const char* side : {"a", "b"}) {
    EXPECT_EQ(ReportOf({Recorded(side), Recorded(side)})["verdict"], "same");
  }
}

// To refresh: cmake --build build --target update_golden_reports
TEST_P(Sample, MatchesItsGoldenReports) {
  const std::map<std::string, Arguments> reports = {{".txt", {Recorded("a"), Recorded("b")}},
                                                    {"-b.txt", {Recorded("b"), "--verbose"}}};
  for (const auto& [suffix, arguments] : reports) {
    const std::string golden =
        FPPROBE_SOURCE_DIR "/tests/analyzer/golden/" + GetParam().name + suffix;
    const std::string text = Invoke(arguments).out;
    if (std::getenv("FPPROBE_UPDATE_GOLDEN") != nullptr) test::WriteWholeFile(golden, text);
    EXPECT_EQ(text, test::ReadWholeFile(golden));
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) EXPECT_LE(DisplayWidth(line), 100) << line;
  }
}

// A trace that a release wrote must open, whole, in every later one.
TEST(TraceFormats, VersionOneOpensWhole) {
  const Report report = ReportOf({FPPROBE_SOURCE_DIR "/tests/analyzer/formats/version-1.pb"});
  EXPECT_THAT(report["warnings"], testing::IsEmpty());
  const auto& kernel = report["kernels"].at(0)["a"];
  EXPECT_EQ(kernel["launches"], 16);
  EXPECT_EQ(kernel["probed_launches"], 4);
  EXPECT_EQ(kernel["median_ns"], 3497930);
  EXPECT_EQ(kernel["registers"], 21);
  EXPECT_EQ(kernel["denormals"]["inputs"], 1811939328);
}

TEST(TraceFormats, VersionTwoOpensWhole) {
  const Report report = ReportOf({FPPROBE_SOURCE_DIR "/tests/analyzer/formats/version-2.pb"});
  EXPECT_THAT(report["warnings"], testing::ElementsAre(testing::HasSubstr("not traced")));
  EXPECT_EQ(report["step"]["a_steps"], 16);
  const auto& kernel = report["kernels"].at(0)["a"];
  EXPECT_EQ(kernel["launches"], 15968);
  EXPECT_EQ(kernel["untraced_launches"], 5581);
  EXPECT_EQ(kernel["probed_launches"], 7);
  EXPECT_EQ(kernel["median_ns"], 704);
}

// A sample is named after its cause, unless it is listed here.
std::vector<SampleAnswer> AllSamples() {
  const std::map<std::string, std::string> causes = {
      {"branchless", "extra-work"},      {"fp64-literal", "fp64-promotion"},
      {"ftz", "subnormal-slow-path"},    {"host-only", "host-code"},
      {"spills", "local-memory"},        {"sqrt-same", ""},
      {"sqrt-variants", "precise-math"}, {"python-line", "launch-count"}};
  std::vector<SampleAnswer> samples;
  for (const auto& entry :
       std::filesystem::directory_iterator(FPPROBE_SOURCE_DIR "/samples/traces")) {
    const std::string name = entry.path().filename();
    samples.push_back({name, causes.contains(name) ? causes.at(name) : name});
  }
  std::ranges::sort(samples, {}, &SampleAnswer::name);
  return samples;
}

INSTANTIATE_TEST_SUITE_P(Recordings, Sample, testing::ValuesIn(AllSamples()));

}  // namespace
}  // namespace fpprobe::analyzer
