// What a cause in a kernel is said to rest on, on real machine code with made-up times and counts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/analyzer/kernel_causes.h"
#include "tests/analyzer/made_up_clocks.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Findings, HaveAGainThatIsMarkedAsAnEstimate) {
  const Report finding = Inspect({"Promoted"})["findings"].at(0);
  EXPECT_GT(finding["estimated_gain_ns"], 5'000'000);
  EXPECT_LT(finding["estimated_gain_ns"], 10'000'000);
  EXPECT_THAT(Told(finding), AllOf(HasSubstr("estimated gain"), HasSubstr("FP64 at 1/64")));
  EXPECT_TRUE(Inspect({"Polynomial", "debug"})["findings"].at(0).at("estimated_gain_ns").is_null());
}

TEST(Evidence, OfAGainNamesItsSideOutsideTheSentence) {
  EXPECT_THAT(Compare(Slow({"Promoted"}), {"Polynomial"})["causes"].at(0)["evidence"],
              Contains("this GPU runs FP64 at 1/2 of FP32's rate"));
}

// Made-up samples, in proportion to the static weights.
MadeUpTrace Sampled(const MadeUpKernel& kernel, uint64_t stalls_per_issue, uint64_t per_issue = 1) {
  sass::KernelCode code;
  const Program program = ProgramOf(kernel.source.c_str(), code);
  MadeUpTrace trace(kernel);
  trace.Edit(Packet::kName, [](Packet& packet) {
    packet.mutable_name()->set_id(1);
    packet.mutable_name()->set_text("selected");
  });
  trace.Edit(Packet::kNotice, [](Packet& packet) {
    packet.mutable_name()->set_id(2);
    packet.mutable_name()->set_text("short_scoreboard");
  });
  return trace.Edit(Packet::kPcSamples, [&](Packet& packet) {
    PcSamples& samples = *packet.mutable_pc_samples();
    samples.set_function_id(1);
    for (uint32_t i = 0; i < program.size(); ++i) {
      for (const uint32_t reason : {1, 2}) {
        samples.add_address(i * sass::kInstructionBytes);
        samples.add_reason_name_id(reason);
        samples.add_samples(static_cast<uint64_t>(program.weights[i]) * per_issue *
                            (reason == 1 ? 1 : stalls_per_issue));
      }
    }
  });
}

TEST(Samples, AreTheBasisWithoutCountsAndNameTheStallThatGrew) {
  const Report report = Compare(Sampled({"Polynomial"}, 1), Sampled(Slow({"Promoted"}), 7));
  EXPECT_EQ(report["kernels"][0]["b"]["instructions"]["basis"], "sampled");
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("fp64-promotion"));
  EXPECT_THAT(Told(report["causes"].at(0)), AllOf(HasSubstr("samples of issued instructions"),
                                                  HasSubstr("(short_scoreboard) 1 → 7 (sampled)")));
}

TEST(Samples, ShowAddedWorkUnlessSomeWereLost) {
  const auto fewer = [] { return Sampled({"Polynomial"}, 1, 2); };
  const MadeUpTrace more = Sampled(Slow({"Polynomial"}), 1, 3);
  EXPECT_THAT(Ids(Compare(fewer(), more)["causes"]), ElementsAre("extra-work"));
  for (const char* name : {"full_pc_sample_buffers", "dropped_pc_samples",
                           "unread_sampled_instructions", "unplaced_pc_samples"}) {
    const Report report = Compare(fewer().Losing(name, 3), more);
    EXPECT_THAT(Ids(report["causes"]), IsEmpty()) << name;
    EXPECT_THAT(report["warnings"].dump(), HasSubstr("the recorder lost PC samples"));
  }
  const Report cut = ReportOn({fewer().Bytes(/*with_end=*/false), more.Bytes()});
  EXPECT_EQ(cut["verdict"], "slower");
  EXPECT_THAT(Ids(cut["causes"]), IsEmpty());
}

TEST(Samples, KeepTheirProportionsIfSomeWereLost) {
  const Report report = Compare(Sampled({"Polynomial"}, 1, 8),
                                Sampled(Slow({"Promoted"}), 1).Losing("dropped_pc_samples", 3));
  EXPECT_EQ(report["kernels"][0]["b"]["instructions"]["basis"], "sampled");
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("fp64-promotion"));
  EXPECT_THAT(Told(report["causes"].at(0)),
              AllOf(HasSubstr("instructions in the code"), Not(HasSubstr("samples of issued"))));
}

// They are the whole process's, and its other tests may have launched the kernel too.
TEST(Samples, GiveATestOnlyProportions) {
  const auto in_test = [](MadeUpTrace trace) {
    const auto mark = [](Packet& packet) {
      packet.mutable_test_mark()->set_name("first");
      packet.mutable_test_mark()->set_time_ns(1'000'000'000);
    };
    return trace.Edit(Packet::kTestMark, mark).Bytes();
  };
  const Report report =
      ReportOn({in_test(Sampled({"Polynomial"}, 1)), in_test(Sampled(Slow({"Promoted"}), 1))});
  EXPECT_THAT(report.at("tests").dump(),
              AllOf(HasSubstr("instructions in the code"), Not(HasSubstr("samples of issued"))));
}

TEST(Samples, OnOneSideAreNotCalledClocks) {
  const auto basis_of_line_times = [](const MadeUpTrace& fast) {
    const Report report = Compare(fast, WithMadeUpClocks(1750));
    const Report& facts =
        report["causes"].empty() ? report["differences"].at(0) : report["causes"].at(0);
    for (const Report& fact : facts.at("facts")) {
      if (fact["metric"] == "line_ns") return fact["basis"];
    }
    return Report();
  };
  EXPECT_EQ(basis_of_line_times(WithMadeUpClocks(750)), "timed");
  EXPECT_EQ(basis_of_line_times(Sampled({"Polynomial"}, 1, 8)), "sampled");
}

TEST(Evidence, SaysWhenItsLaunchShapeIsOneOfSeveral) {
  const MadeUpKernel narrow = MadeUpKernel{.blocks = 66}.Taking(2'000'000);
  const auto told = [](const MadeUpTrace& slow) {
    return Told(Compare(MadeUpTrace(MadeUpKernel{}), slow)["causes"].at(0));
  };
  EXPECT_THAT(told(MadeUpTrace(narrow)),
              AllOf(HasSubstr("grid: 8448 → 66"), Not(HasSubstr("launch shapes"))));
  const MadeUpKernel other{.launch_ns = {1'800'000}, .blocks = 72};
  EXPECT_THAT(told(MadeUpTrace(narrow).Run(other)),
              HasSubstr("launch shapes: 1 → 2, of which one is shown"));
}

TEST(Unexplained, NamesTheMissingEvidence) {
  const Report report = Compare({"Divide"}, Slow({"Divide"}));
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["unexplained_notes"].dump(),
              AllOf(HasSubstr("executed counts are missing"), HasSubstr("slow paths")));
}

TEST(DrillDown, SetsCountsSideBySideByLineOrByLoop) {
  const auto text = [](const char* build, const Arguments& options) {
    return InvokeOn({MadeUpTrace(MadeUpKernel{"Polynomial", build}.Probed({.trips = 100})).Bytes(),
                     MadeUpTrace(Slow({"Polynomial", build}).Probed({.trips = 300})).Bytes()},
                    options)
        .out;
  };
  // The loop has two FMAs.
  EXPECT_THAT(
      text("default", {"--kernel", "kernel"}),
      testing::ContainsRegex("kernels.cu:[0-9]+ +[0-9]+ +[0-9,]+ +\\+[0-9,]+ +\\+400 FP32"));
  EXPECT_THAT(text("no-lines", {"--kernel", "kernel"}),
              testing::ContainsRegex("×100 \\| 0x[0-9a-f]+ ×300 .*\\+400 FP32"));
  EXPECT_THAT(text("default", {}), Not(HasSubstr("mostly")));
}

}  // namespace
}  // namespace fpprobe::analyzer
