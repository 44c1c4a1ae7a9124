// The causes in a kernel's arithmetic, on real machine code with made-up times and counts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "tests/analyzer/kernel_causes.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Report DenormalsOf(const MadeUpKernel& kernel) {
  return Inspect(kernel)["kernels"][0]["a"]["denormals"];
}

TEST(PreciseMath, NamesTheFlagAndTheLine) {
  const Report cause = Compare({"Divide", "fast"}, Slow({"Divide"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "precise-math");
  EXPECT_EQ(cause["source"].at(0)["line"], LineMarked("division"));
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("-prec-div=false"));
  EXPECT_THAT(CausesOf({"Sine", "fast"}, {"Sine"}), ElementsAre("precise-math"));
}

TEST(PreciseMath, SaysWhatFastMathWouldFlush) {
  const auto evidence = [](const MadeUpKernel& slow) {
    return Compare({"Divide", "fast"}, Slow(slow))["causes"].at(0)["evidence"].dump();
  };
  const MadeUpKernel divide{"Divide"};
  EXPECT_THAT(evidence(divide), HasSubstr("would flush to zero: unknown"));
  EXPECT_THAT(evidence(divide.Probed()), HasSubstr("to zero: 0 (1 of 10 launches probed)"));
  EXPECT_THAT(evidence(divide.Probed({.subnormal_input_percent = 1})),
              HasSubstr("to zero: 43.3 million"));
}

TEST(PreciseMath, IsNotAdvisedForFp64Division) {
  EXPECT_THAT(FindingsOf({"DoubleDivide"}), IsEmpty());
  EXPECT_THAT(CausesOf({"DoubleDivide", "fast"}, {"DoubleDivide"}), IsEmpty());
}

TEST(PreciseMath, TellsTheKindOfRootOnEachOfTheUsersLines) {
  const auto kinds = [](const char* build) {
    const Report report = Inspect({"Roots", build});
    std::map<int, std::string> by_line;
    for (const Report& site : report["kernels"][0]["a"]["math"]) {
      EXPECT_THAT(site["file"].get<std::string>(), testing::EndsWith("kernels.cu"));
      by_line[site["line"]] = site["kind"];
    }
    return std::vector{by_line[LineMarked("plain")], by_line[LineMarked("rounded")],
                       by_line[LineMarked("wide")]};
  };
  EXPECT_THAT(kinds("default"), ElementsAre("IEEE", "IEEE", "FP64"));
  EXPECT_THAT(kinds("fast"), ElementsAre("approximate", "IEEE", "FP64"));
}

TEST(PreciseMath, KnowsTanh) {
  const Report cause = Compare({"Tanh", "fast"}, Slow({"Tanh"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "precise-math");
  EXPECT_THAT(Told(cause), AllOf(HasSubstr("library tanh"), HasSubstr("__tanhf")));
}

TEST(PreciseMath, CoversADivisionInPlaceOfAProduct) {
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Divide", "precise-math")), HasSubstr("reciprocal"));
}

TEST(Fp64Promotion, PointsAtTheLiteralsFromOneTraceOrTwo) {
  EXPECT_THAT(CausesOf({"Polynomial"}, {"Promoted"}), ElementsAre("fp64-promotion"));
  const Report finding = Inspect({"Promoted"})["findings"].at(0);
  EXPECT_EQ(finding["id"], "fp64-promotion");
  EXPECT_EQ(finding["source"].at(0)["line"], LineMarked("literals"));
  EXPECT_THAT(Inspect({"Promoted", "no-lines"})["hints"].dump(), HasSubstr("-lineinfo"));
}

TEST(Fp64Promotion, IsSeenThroughLibraryFunctionsAndDebugBuilds) {
  EXPECT_THAT(FindingsOf({"PromotedSine"}), Contains("fp64-promotion"));
  EXPECT_THAT(FindingsOf({"PromotedPower"}), Contains("fp64-promotion"));
  EXPECT_THAT(FindingsOf({"Promoted", "debug"}), Contains("fp64-promotion"));
}

TEST(Fp64Promotion, IsNotSeenInSinfOrInDoubleData) {
  EXPECT_GT(Inspect({"Sine"})["kernels"][0]["a"]["instructions"]["fp64"], 0);
  for (const char* source : {"Sine", "DoubleData", "DoubleVectors", "DoubleSum"}) {
    for (const char* build : {"default", "debug"}) {
      EXPECT_THAT(FindingsOf({source, build}), Not(Contains("fp64-promotion"))) << source << build;
    }
  }
  EXPECT_THAT(FindingsOf({"Sine"}), Not(Contains("local-memory")));
}

TEST(Fp64Promotion, ThatCostsNothingIsAFindingOnly) {
  const Report report = Compare(MadeUpKernel{"Polynomial"}, {"Promoted"});
  EXPECT_EQ(report["verdict"], "same");
  EXPECT_EQ(report["findings"].at(0)["id"], "fp64-promotion");
  EXPECT_EQ(report["findings"][0]["side"], "b");
}

TEST(Fp64Promotion, IsNotBlamedForAKernelThatWaitsForMemory) {
  const MadeUpCounts few{.trips = 1};
  const Report report =
      Compare(MadeUpKernel{"Polynomial"}.Probed(few), Slow({"Promoted"}).Probed(few));
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["not_the_cause"].dump(), HasSubstr("FP64 (too little to matter)"));
}

TEST(Fp64Promotion, TellsADeclaredDoubleFromALiteralAndPrintf) {
  EXPECT_THAT(Inspect({"DoubleAccumulator"})["findings"].dump(), HasSubstr("may be on purpose"));
  EXPECT_THAT(Inspect({"Promoted"})["findings"].dump(), Not(HasSubstr("may be on purpose")));
  EXPECT_THAT(FindingsOf({"Printing"}),
              Not(AnyOf(Contains("fp64-promotion"), Contains("local-memory"))));
}

TEST(Fp64Promotion, SaysPlainlyWhenTheDataAreDouble) {
  EXPECT_EQ(OnlyCause("Polynomial", "DoublePolynomial", "fp64-promotion")["title"],
            "double data and arithmetic");
  EXPECT_THAT(FindingsOf({"DoublePolynomial"}), Not(Contains("fp64-promotion")));
}

TEST(DenormalMode, ComesFromTheUsersArithmeticAlone) {
  EXPECT_EQ(DenormalsOf({"Divide"})["mode"], "preserved");
  EXPECT_EQ(DenormalsOf({"AtomicSum"})["mode"], "preserved");
  EXPECT_EQ(DenormalsOf({"Divide", "ftz"})["mode"], "flushed");
  EXPECT_EQ(DenormalsOf({"Sine", "fast"})["mode"], "flushed");
  EXPECT_EQ(DenormalsOf({"Promoted", "ftz"})["mode"], "flushed");
  EXPECT_EQ(DenormalsOf({"OnlyRoot"})["mode"], "unknown");
  EXPECT_EQ(DenormalsOf({"OnlyRoot", "fast"})["mode"], "unknown");
}

TEST(DenormalHandling, CostsInEitherMode) {
  EXPECT_THAT(CausesOf({"InverseRoot", "ftz"}, {"InverseRoot"}), ElementsAre("denormal-handling"));
  const Report cause = Compare({"Promoted"}, Slow({"Promoted", "ftz"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "denormal-handling");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("-ftz=false"));
}

TEST(Subnormals, ThatCostNothingAreSaidToAndDated) {
  const Report denormals =
      DenormalsOf(MadeUpKernel{}
                      .Probed()
                      .Probed({.launch_number = 4})
                      .Probed({.launch_number = 8, .subnormal_input_percent = 50}));
  EXPECT_GT(denormals["inputs"], 0);
  EXPECT_EQ(denormals["flushed_inputs"], 0);
  EXPECT_THAT(denormals["summary"].dump(), HasSubstr("occurred and cost nothing"));
  EXPECT_THAT(denormals["summary"].dump(), HasSubstr("after launch 4 and by launch 8"));
}

TEST(Subnormals, FlushedAndScratchValuesAreCountedApart) {
  const Report flushed =
      DenormalsOf(MadeUpKernel{"Polynomial", "ftz"}.Probed({.subnormal_input_percent = 50}));
  EXPECT_GT(flushed["flushed_inputs"], 0);
  EXPECT_EQ(flushed["flushed_inputs"], flushed["inputs"]);
  const Report scratch =
      DenormalsOf(MadeUpKernel{"Divide"}.Probed({.subnormal_scratch_percent = 50}));
  EXPECT_EQ(scratch["inputs"], 0);
  EXPECT_GT(scratch["scratch"]["inputs"], 0);
}

TEST(SlowPaths, AreToldApartByTheirOperands) {
  const MadeUpKernel divide{"Divide"};
  const auto slow_for = [&](const MadeUpCounts& counts) {
    return Compare(divide.Probed(), Slow(divide).Probed(counts))["causes"];
  };
  EXPECT_THAT(Ids(slow_for({.slow_percent = 20, .subnormal_operand_percent = 20})),
              ElementsAre("subnormal-slow-path"));
  EXPECT_THAT(Ids(slow_for({.slow_percent = 20})), ElementsAre("math-slow-path"));
  EXPECT_THAT(Ids(slow_for({.slow_percent = 20, .subnormal_operand_percent = 15})),
              ElementsAre("subnormal-slow-path", "math-slow-path"));
  EXPECT_EQ(slow_for({.slow_percent = 20}).at(0)["confidence"], "high");
  EXPECT_EQ(slow_for({.slow_percent = 20, .values_checked = false}).at(0)["confidence"], "medium");
}

TEST(SlowPaths, CountForTheLineThatCallsThem) {
  const Report report = Inspect(MadeUpKernel{"Divide"}.Probed({.slow_percent = 100}));
  const Report& mix = report["kernels"][0]["a"]["instructions"];
  double on_line = 0;
  for (const Report& line : mix["lines"]) {
    if (line["line"] == LineMarked("division")) on_line = line["total"];
  }
  EXPECT_GT(on_line, 0.9 * mix["total"].get<double>());
}

TEST(FmaContraction, NamesTheFlag) {
  const Report cause = Compare({"Polynomial"}, Slow({"Polynomial", "unfused"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "fma-contraction");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("remove -fmad=false"));
}

TEST(TensorCores, AreLostOrUsedInAnotherPrecision) {
  EXPECT_THAT(Told(OnlyCause("Tf32Product", "Polynomial", "tensor-cores")),
              HasSubstr("allow TF32"));
  EXPECT_THAT(Told(OnlyCause("HalfProduct", "Tf32Product", "tensor-cores")),
              HasSubstr("slower precision"));
  EXPECT_THAT(CausesOf({"Tf32Product"}, {"HalfProduct"}), Not(Contains("tensor-cores")));
  OnlyCause("Tf32Product", "DoublePolynomial", "fp64-promotion");
}

TEST(TensorCores, AreOlderOrSerialised) {
  EXPECT_THAT(Told(OnlyCause("Batched", "Tf32Product", "tensor-cores")), HasSubstr("sm_90a"));
  EXPECT_THAT(Told(OnlyCause("Batched", "Serialised", "tensor-cores")),
              HasSubstr("between waits: 4 → 1"));
}

TEST(IntegerMath, IsDivisionOrWiderDivision) {
  EXPECT_THAT(Told(OnlyCause("Masked", "Modulo", "integer-math")), HasSubstr("power of two"));
  EXPECT_THAT(Told(OnlyCause("Modulo", "WideModulo", "integer-math")), HasSubstr("64-bit"));
}

}  // namespace
}  // namespace fpprobe::analyzer
