// Findings about results, and what is said of values that nobody checked. The recordings are real:
// recordings/ has tests/gpu/programs/special_values.cu in count mode.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kFormulas = FPPROBE_SOURCE_DIR "/tests/analyzer/recordings/special-values.pb";

int GateStatusOf(Arguments arguments, const std::string& id) {
  arguments.insert(arguments.end(), {"--fail-on", id});
  return Invoke(arguments).status;
}

class ValueSample : public testing::TestWithParam<std::string> {};

TEST_P(ValueSample, HasItsFindingInBAloneWithALineAndALaunch) {
  const Arguments sides = {SamplePath(GetParam(), "a"), SamplePath(GetParam(), "b")};
  const Report finding = ReportOf(sides)["findings"].at(0);
  EXPECT_EQ(finding["id"], GetParam());
  EXPECT_EQ(finding["side"], "b");
  EXPECT_EQ(finding["facts"].at(0)["a"], 0);
  EXPECT_GT(finding["facts"].at(0)["b"], 0);
  EXPECT_EQ(finding["facts"].at(1)["metric"], "first_launch");
  EXPECT_GT(finding["facts"].at(1)["b"], 2);
  EXPECT_THAT(finding["source"], Not(IsEmpty()));
  EXPECT_THAT(Invoke(sides).out, HasSubstr("Only in b: " + finding["title"].get<std::string>()));
}

TEST_P(ValueSample, TripsItsGateOnlyWhereItIsNew) {
  const std::string a = SamplePath(GetParam(), "a");
  const std::string b = SamplePath(GetParam(), "b");
  EXPECT_EQ(GateStatusOf({a}, GetParam()), 0);
  EXPECT_EQ(GateStatusOf({b}, GetParam()), 1);
  EXPECT_EQ(GateStatusOf({a, b}, GetParam()), 1);
  EXPECT_EQ(GateStatusOf({b, a}, GetParam()), 0);
}

INSTANTIATE_TEST_SUITE_P(, ValueSample, testing::Values("nonfinite-values", "flushed-values"));

TEST(NonfiniteValues, AreFoundInTheFormulasWhoseNamesSaySo) {
  const Report report = ReportOf({kFormulas});
  std::set<std::string> bad;
  for (const Report& kernel : report["kernels"]) {
    const std::string name = kernel["mangled_name"];
    if (name.starts_with("Bad")) bad.insert(name);
  }
  std::set<std::string> found;
  for (const Report& finding : report["findings"]) {
    if (finding["id"] != "nonfinite-values") continue;
    found.insert(
        report["kernels"].at(finding["kernel"].get<size_t>())["mangled_name"].get<std::string>());
  }
  EXPECT_GT(bad.size(), 10U);
  EXPECT_EQ(found, bad);
  EXPECT_THAT(Ids(report["findings"]), Not(Contains("flushed-values")));
}

TEST(FlushedValues, ThatTooFewSamplesMayHaveMissedGetAHint) {
  const auto report = [](const char* build, uint64_t snapshots) {
    const MadeUpCounts counts = {.sample = MadeUpSample{.snapshots = snapshots}};
    return InvokeOn({MadeUpTrace(MadeUpKernel{.build = build}.Probed(counts)).Bytes()}).out;
  };
  const auto has_hint = HasSubstr("it flushes subnormals to zero");
  EXPECT_THAT(report("ftz", 0), has_hint);
  EXPECT_THAT(report("ftz", 5), has_hint);
  EXPECT_THAT(report("ftz", 1000), Not(has_hint));
  EXPECT_THAT(report("default", 5), Not(has_hint));
}

// These samples' probes checked only FP32 and FP64.
TEST(UncheckedValues, AreNamedInEveryFormatAndPassNoGate) {
  const std::string halves = SamplePath("packed-math", "b");
  const Report kernel = ReportOf({halves})["kernels"].at(0);
  const Report& values = kernel["a"]["denormals"];
  EXPECT_THAT(values["unchecked_types"], ElementsAre("fp16"));
  EXPECT_EQ(values.at("flushed_results"), nullptr);
  EXPECT_EQ(values.at("new_nonfinite_results"), nullptr);
  EXPECT_THAT(Invoke({halves, "--verbose"}).out, Not(HasSubstr("No subnormals")));
  EXPECT_THAT(Invoke({halves, "--format=csv"}).out,
              HasSubstr("denormals_unchecked_types,,\"fp16\""));
  EXPECT_EQ(GateStatusOf({halves}, "nonfinite-values"), 3);
  EXPECT_THAT(ReportOf({SamplePath("tensor-cores", "a")})["kernels"].at(
                  0)["a"]["denormals"]["unchecked_types"],
              Contains("tensor"));
}

TEST(UncheckedValues, IncludeTheFlushesThatAnOldTraceDoesNotCount) {
  const std::string flushing = SamplePath("ftz", "a");
  EXPECT_THAT(ReportOf({flushing})["kernels"].at(0)["a"]["denormals"]["summary"].get<std::string>(),
              HasSubstr("checked: flushed results"));
  EXPECT_EQ(GateStatusOf({flushing}, "flushed-values"), 3);
}

TEST(FindingsAboutResults, ComeBeforeThoseAboutTimeWithOneSideToo) {
  const MadeUpKernel flushing =
      MadeUpKernel{"Polynomial", "ftz"}.Probed({.subnormal_input_percent = 50});
  const std::string trace =
      MadeUpTrace(flushing).Run({.source = "Promoted", .name = "other"}).Bytes();
  EXPECT_THAT(Ids(ReportOn({trace})["findings"]),
              ElementsAre("flushed-values", "fp64-promotion", "loop-unrolling"));
}

TEST(FindingsAboutResults, AreUnknownOnASideWithTooFewSamples) {
  const auto in_a = [](uint64_t snapshots) {
    const auto with_all_events = [](Packet& packet) {
      ProbeCounts& counts = *packet.mutable_sampled_counts()->mutable_estimate();
      counts.add_checked_types(CHECKED_TYPE_FP32);
      for (auto* column : {counts.mutable_new_nans(), counts.mutable_new_negative_infinities(),
                           counts.mutable_flushed_results(), counts.mutable_underflows(),
                           counts.mutable_saturations()}) {
        column->Resize(counts.value_address_size(), 0);
      }
      counts.mutable_kept_only()->Resize(counts.value_address_size(), true);
    };
    const MadeUpKernel kernel{"Polynomial", "ftz"};
    const MadeUpTrace a =
        MadeUpTrace(kernel.Probed({.sample = MadeUpSample{.snapshots = snapshots}}))
            .Edit(Packet::kSampledCounts, with_all_events);
    const MadeUpTrace b(kernel.Probed({.subnormal_input_percent = 50}));
    return ReportOn({a.Bytes(), b.Bytes()})["findings"].at(0)["facts"].at(0).at("a");
  };
  EXPECT_EQ(in_a(30), 0);
  EXPECT_EQ(in_a(29), nullptr);
}

}  // namespace
}  // namespace fpprobe::analyzer
