// Each cause on real machine code with made-up times and counts, and what must not be blamed.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <sstream>

#include "analyzer/profile/program.h"
#include "sass/elf/cubin.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Slower than the default of 1 ms.
MadeUpKernel Slow(const MadeUpKernel& kernel) { return kernel.Taking(1'500'000); }

std::vector<std::string> CausesOf(const MadeUpKernel& fast, const MadeUpKernel& slow) {
  return Ids(Compare(fast, Slow(slow))["causes"]);
}

std::vector<std::string> FindingsOf(const MadeUpKernel& kernel) {
  return Ids(Inspect(kernel)["findings"]);
}

Report DenormalsOf(const MadeUpKernel& kernel) {
  return Inspect(kernel)["kernels"][0]["a"]["denormals"];
}

int LineMarked(const std::string& word) {
  std::istringstream source(test::ReadWholeFile(FPPROBE_SOURCE_DIR "/tests/analyzer/kernels.cu"));
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// " + word);) ++number;
  return number;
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

TEST(ExtraWork, IsMoreOfTheSameWhateverTheInstructionsAre) {
  for (const char* source : {"Polynomial", "Divide", "Promoted"}) {
    const MadeUpKernel kernel{source};
    EXPECT_THAT(CausesOf(kernel.Probed({.slow_percent = 5}),
                         kernel.Probed({.trips = 1500, .slow_percent = 5})),
                ElementsAre("extra-work"))
        << source;
  }
}

TEST(Divergence, IsFewerLanesForTheSameWork) {
  EXPECT_THAT(CausesOf(MadeUpKernel{}.Probed(), MadeUpKernel{}.Probed({.lanes = 16})),
              ElementsAre("divergence"));
  const MadeUpKernel half_warps{.blocks = 8448 * 16, .threads = 16};
  EXPECT_THAT(CausesOf(MadeUpKernel{}.Probed(), half_warps.Probed({.lanes = 16})),
              ElementsAre("launch-shape"));
}

TEST(FmaContraction, NamesTheFlag) {
  const Report cause = Compare({"Polynomial"}, Slow({"Polynomial", "unfused"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "fma-contraction");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("remove -fmad=false"));
}

TEST(LocalMemory, IsTheCauseThoughOccupancyRose) {
  EXPECT_THAT(CausesOf({"ManyValues"}, {"ManyValues", "capped"}), ElementsAre("local-memory"));
}

TEST(LocalMemory, AdviceCoversACapThatTheTraceCannotShow) {
  const MadeUpTrace capped =
      MadeUpTrace(Slow({"ManyValues", "capped"})).Edit(Packet::kFunction, [](Packet& p) {
        p.mutable_function()->clear_tool();
      });
  const Report cause = Compare(MadeUpTrace(MadeUpKernel{"ManyValues"}), capped)["causes"].at(0);
  EXPECT_EQ(cause["title"], "local memory");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("or __maxnreg__ caps the registers"));
}

TEST(LocalMemory, CoversAParameterThatIsCopiedToTheStack) {
  const Report cause = Compare(MadeUpKernel{"TableInPlace"}.Taking(20'000),
                               MadeUpKernel{"TableCopied"}.Taking(400'000))["causes"]
                           .at(0);
  EXPECT_EQ(cause["id"], "local-memory");
  EXPECT_THAT(cause["advice"].dump(),
              AllOf(HasSubstr("__grid_constant__"), Not(HasSubstr("maxrregcount"))));
}

TEST(Occupancy, NeedsAStepAndAGridThatFeelsIt) {
  const Report cause = Compare({.registers = 64}, Slow({.registers = 130}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "occupancy");
  EXPECT_THAT(cause["evidence"].dump(), HasSubstr("at most 128 registers"));
  EXPECT_THAT(CausesOf({}, {.shared_bytes = 100 << 10}), ElementsAre("occupancy"));
  EXPECT_THAT(CausesOf({.registers = 20}, {.registers = 32}), IsEmpty());
  EXPECT_THAT(CausesOf({.blocks = 132, .registers = 64}, {.blocks = 132, .registers = 130}),
              IsEmpty());
}

TEST(Occupancy, TakesNoMoreThanTheLostWarpsAllow) {
  const Report report =
      Compare(MadeUpKernel{.registers = 64}, MadeUpKernel{.registers = 80}.Taking(1'500'000));
  EXPECT_GT(report["unexplained_ns"], report["causes"].at(0)["delta_ns"]);
}

TEST(LaunchShape, IsNotALargerProblem) {
  EXPECT_THAT(CausesOf({}, {.blocks = 16}), ElementsAre("launch-shape"));
  EXPECT_THAT(CausesOf({.blocks = 1056}, {.blocks = 1057}), ElementsAre("launch-shape"));
  EXPECT_THAT(CausesOf({}, {.blocks = 8448 * 2}), IsEmpty());
  EXPECT_THAT(CausesOf({"Unrolled"}, {.source = "Unrolled", .blocks = 8448 * 2}),
              ElementsAre("extra-work"));
}

TEST(DebugBuild, AbsorbsItsEffectsAndIsFoundInBothBuilds) {
  const Report report = Compare({"Divide", "fast"}, Slow({"Divide", "debug"}));
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("debug-build"));
  EXPECT_EQ(report["unexplained_ns"], 0);
  const Report both = Compare({"Polynomial", "debug"}, Slow({"Polynomial", "debug"}));
  EXPECT_THAT(both["causes"], IsEmpty());
  EXPECT_EQ(both["findings"].at(0)["id"], "debug-build");
  EXPECT_EQ(both["findings"].at(0)["side"], "both");
}

TEST(JitCompilation, IsACauseUnlessOnlyTheCacheWasCold) {
  const MadeUpTrace cold = MadeUpTrace().Spend(SPAN_KIND_JIT_COMPILE, 80'000'000).Run({});
  const MadeUpTrace warm = MadeUpTrace().Spend(SPAN_KIND_JIT_CACHE_LOAD, 100'000).Run({});
  EXPECT_THAT(Ids(Compare(MadeUpTrace().Run({}), cold)["causes"]), ElementsAre("jit-compilation"));
  EXPECT_EQ(Compare(warm, cold)["verdict"], "same");
  const Report repeats = ReportOn({cold.Bytes() + warm.Bytes() + warm.Bytes()});
  EXPECT_THAT(repeats["findings"].dump(), HasSubstr("the coldest run compiled for 80.0 ms"));
}

std::string Told(const Report& account) {
  return account["title"].dump() + account["evidence"].dump() + account["advice"].dump();
}

// The one cause between two kernels, from their code alone.
Report OnlyCause(const char* fast, const char* slow, const char* id) {
  const Report causes = Compare(MadeUpKernel{fast}, Slow({slow}))["causes"];
  EXPECT_THAT(Ids(causes), ElementsAre(id)) << fast << " against " << slow;
  return causes.at(0);
}

Program ProgramOf(const char* source, sass::KernelCode& code) {
  const std::string bytes = test::ReadWholeFile(FPPROBE_TEST_CUBINS "/default.cubin");
  const sass::Cubin cubin(bytes);
  code = cubin.Code(cubin.FindKernel(source).value());
  return Program(code);
}

// A probed run in which every access of that opcode had the same made-up spread.
MadeUpTrace WithSpread(const MadeUpKernel& kernel, sass::Opcode opcode, uint64_t spread,
                       uint64_t lanes = 32) {
  sass::KernelCode code;
  const Program program = ProgramOf(kernel.source.c_str(), code);
  return MadeUpTrace(kernel.Probed()).Edit(Packet::kProbeCounts, [&](Packet& packet) {
    ProbeCounts& counts = *packet.mutable_probe_counts();
    for (uint32_t i = 0; i < program.size(); ++i) {
      if (program.instructions[i].opcode != opcode) continue;
      counts.add_access_address(i * sass::kInstructionBytes);
      counts.add_access_requests(1);
      counts.add_access_threads(lanes);
      counts.add_access_spread(spread);
    }
  });
}

TEST(PreciseMath, KnowsTanh) {
  const Report cause = Compare({"Tanh", "fast"}, Slow({"Tanh"}))["causes"].at(0);
  EXPECT_EQ(cause["id"], "precise-math");
  EXPECT_THAT(Told(cause), AllOf(HasSubstr("library tanh"), HasSubstr("__tanhf")));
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

TEST(Findings, HaveAGainThatIsMarkedAsAnEstimate) {
  const Report finding = Inspect({"Promoted"})["findings"].at(0);
  EXPECT_GT(finding["estimated_gain_ns"], 5'000'000);
  EXPECT_LT(finding["estimated_gain_ns"], 10'000'000);
  EXPECT_THAT(Told(finding), AllOf(HasSubstr("estimated gain"), HasSubstr("FP64 at 1/64")));
  EXPECT_TRUE(Inspect({"Polynomial", "debug"})["findings"].at(0)["estimated_gain_ns"].is_null());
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

TEST(DeviceAsserts, AreNamedWithTheirLineAndRemedy) {
  const Report cause = OnlyCause("Polynomial", "Asserting", "device-asserts");
  EXPECT_EQ(cause["source"].at(0)["line"], LineMarked("assertion"));
  EXPECT_THAT(Told(cause), AllOf(HasSubstr("-DNDEBUG"), Not(HasSubstr("printf"))));
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Printing", "device-asserts")), HasSubstr("printf"));
  EXPECT_THAT(FindingsOf({"Asserting"}), Contains("device-asserts"));
}

TEST(FunctionCalls, NameTheFunctionAndNotTheCompilersHelpers) {
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Calling", "function-calls")),
              HasSubstr("not inlined: Advance"));
  EXPECT_THAT(FindingsOf({"Divide"}), Not(Contains("function-calls")));
  EXPECT_THAT(FindingsOf({"Asserting"}), Not(Contains("function-calls")));
}

TEST(LoopUnrolling, IsToldFromMoreIterations) {
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Rolled", "loop-unrolling")), HasSubstr("#pragma unroll"));
  OnlyCause("ConstantWindow", "VariableWindow", "loop-unrolling");
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Longer", "extra-work")),
              HasSubstr("(estimated from the code)"));
}

TEST(LoopUnrolling, CanOverflowTheInstructionCache) {
  EXPECT_THAT(Told(OnlyCause("Unrolled", "Bloated", "loop-unrolling")), HasSubstr("too much"));
}

TEST(LoopUnrolling, OfShortLoopsTakesTheDivergenceThatItBrings) {
  const Report causes = Compare(MadeUpKernel{"Rolled"}.Probed({.trips = 3200}),
                                Slow({"Unrolled"}).Probed({.trips = 400, .lanes = 10}))["causes"];
  ASSERT_THAT(Ids(causes), ElementsAre("loop-unrolling"));
  EXPECT_THAT(Told(causes[0]), AllOf(HasSubstr("#pragma unroll 1"), HasSubstr("divergent warps")));
}

TEST(MemoryWidth, TellsALostTileAsLessReuse) {
  const Report cause =
      Compare(MadeUpKernel{"Padded"}.Probed(), Slow({"Coalesced"}).Probed())["causes"].at(0);
  EXPECT_EQ(cause["title"], "less reuse of loaded data");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("keep a tile in shared memory"));
}

TEST(IntegerMath, IsDivisionOrWiderDivision) {
  EXPECT_THAT(Told(OnlyCause("Masked", "Modulo", "integer-math")), HasSubstr("power of two"));
  EXPECT_THAT(Told(OnlyCause("Modulo", "WideModulo", "integer-math")), HasSubstr("64-bit"));
}

TEST(MemoryWidth, AbsorbsTheStrideOfNarrowLoads) {
  EXPECT_THAT(Told(OnlyCause("VectorLoads", "ScalarLoads", "memory-width")), HasSubstr("float4"));
  EXPECT_THAT(Told(OnlyCause("Restricted", "Aliasing", "memory-width")), HasSubstr("__restrict__"));
}

TEST(MemoryPattern, IsSureOnlyWhenMeasured) {
  const Report guess = OnlyCause("Coalesced", "Strided", "memory-pattern");
  EXPECT_NE(guess["confidence"], "high");
  EXPECT_THAT(Told(guess), HasSubstr("a guess: it depends on data or arguments"));

  EXPECT_THAT(FindingsOf({"Strided"}), Not(Contains("memory-pattern")));

  const MadeUpKernel kernel{.source = "Strided", .blocks = 264};
  const Report measured =
      Compare(WithSpread(kernel.Taking(150'000), sass::Opcode::kLdg, 4),
              WithSpread(kernel.Taking(400'000), sass::Opcode::kLdg, 32))["causes"];
  EXPECT_THAT(Ids(measured), ElementsAre("memory-pattern"));
  EXPECT_EQ(measured.at(0)["confidence"], "high");
  // What was measured overrules what the code suggests.
  const Report same = Compare(WithSpread({"Coalesced"}, sass::Opcode::kLdg, 4),
                              WithSpread(Slow({"Strided"}), sass::Opcode::kLdg, 4));
  EXPECT_THAT(Ids(same["causes"]), Not(Contains("memory-pattern")));
  EXPECT_THAT(same["not_the_cause"].dump(), HasSubstr("4.0 sectors per request in both"));
}

TEST(MemoryPattern, AMisalignedPointerMayDoubleTheTimeAndNoMore) {
  const MadeUpKernel kernel{.source = "Coalesced", .blocks = 264};
  const auto misaligned = [&](uint64_t ns) {
    return Compare(WithSpread(kernel.Taking(150'000), sass::Opcode::kLdg, 4),
                   WithSpread(kernel.Taking(ns), sass::Opcode::kLdg, 5));
  };
  const Report report = misaligned(240'000);
  ASSERT_THAT(Ids(report["causes"]), ElementsAre("memory-pattern"));
  EXPECT_THAT(Told(report["causes"][0]), HasSubstr("base pointer"));
  EXPECT_NEAR(report["causes"][0]["delta_ns"], report["delta_ns"], 1000);
  EXPECT_LE(misaligned(1'500'000)["causes"].at(0)["delta_ns"], 10 * 150'000);
}

TEST(MemoryPattern, MisalignmentIsOnlyAGuessWhereTheFastSideWasNotProbed) {
  const MadeUpKernel kernel{.source = "Coalesced", .blocks = 264};
  const auto causes = [&](int sectors) {
    return Compare(MadeUpTrace(kernel.Taking(150'000)),
                   WithSpread(kernel.Taking(240'000), sass::Opcode::kLdg, sectors))["causes"];
  };
  const Report guess = causes(5).at(0);
  EXPECT_EQ(guess["confidence"], "low");
  EXPECT_THAT(Told(guess), AllOf(HasSubstr("unknown → "), HasSubstr("base pointer")));
  EXPECT_THAT(causes(4), IsEmpty());
}

TEST(MemoryPattern, ShowsWhatBothSidesNeedWhenRequestsGotSmaller) {
  const MadeUpKernel full{.source = "Coalesced", .blocks = 264};
  const MadeUpKernel sparse{.source = "Strided", .blocks = 264};
  const Report causes =
      Compare(WithSpread(full.Taking(150'000), sass::Opcode::kLdg, 10),
              WithSpread(sparse.Taking(200'000), sass::Opcode::kLdg, 8, 8))["causes"];
  ASSERT_THAT(Ids(causes), Contains("memory-pattern"));
  EXPECT_THAT(causes.dump(), HasSubstr("10.0 → 8.0; 4.0 → 1.0 would do"));
}

TEST(BankConflicts, AreSeenInTheCode) {
  const Report cause = OnlyCause("Padded", "Conflicting", "bank-conflicts");
  EXPECT_EQ(cause["source"].at(0)["line"], LineMarked("column"));
  EXPECT_THAT(FindingsOf({"Conflicting"}), Contains("bank-conflicts"));
  EXPECT_THAT(FindingsOf({"Padded"}), Not(Contains("bank-conflicts")));
}

TEST(Evidence, OfAGainNamesItsSideOutsideTheSentence) {
  EXPECT_THAT(Compare(Slow({"Promoted"}), {"Polynomial"})["causes"].at(0)["evidence"],
              Contains("this GPU runs FP64 at 1/2 of FP32's rate"));
}

TEST(Atomics, AreSwappedMultipliedOrCrowded) {
  EXPECT_THAT(Told(OnlyCause("NativeAtomic", "SwappingAtomic", "atomics")),
              HasSubstr("compare-and-swap"));
  EXPECT_THAT(Told(OnlyCause("WarpSum", "AtomicSum", "atomics")), HasSubstr("more atomics"));
  const MadeUpKernel kernel{"NativeAtomic"};
  const Report crowded = Compare(WithSpread(kernel, sass::Opcode::kRedg, 4),
                                 WithSpread(Slow(kernel), sass::Opcode::kRedg, 1))["causes"];
  EXPECT_THAT(Ids(crowded), ElementsAre("atomics"));
  EXPECT_THAT(Told(crowded.at(0)), HasSubstr("contention"));
}

// Both also add floats in shared memory, which is a loop of swaps too.
TEST(Atomics, RetriedSwapsProveThatWarpsQueueForAnAddress) {
  const auto causes_at = [](uint64_t tries, const char* slow = "SwapTotals") {
    const auto kernel = [&](const char* source) {
      return MadeUpKernel{.source = source}.Probed({.trips = tries});
    };
    return Compare(kernel("AddTotals").Taking(100'000), kernel(slow).Taking(5'000'000));
  };
  const Report retried = causes_at(40);
  const Report& cause = retried["causes"].at(0);
  EXPECT_THAT(Told(cause), HasSubstr("a compare-and-swap loop in place of"));
  EXPECT_EQ(cause["source"].at(0)["line"], LineMarked("retried"));
  EXPECT_GT(cause["delta_ns"].get<double>(), 0.9 * retried["delta_ns"].get<double>());
  for (const Report& apart : {causes_at(2), causes_at(40, "InsertTotals")}) {
    EXPECT_GT(apart["unexplained_ns"].get<double>(), 0.5 * apart["delta_ns"].get<double>());
  }
}

TEST(Atomics, ThoseOnGenericAddressesAreNotToldAsNone) {
  const auto kernel = [](const char* source) {
    return MadeUpKernel{.source = source}.Probed({.trips = 40});
  };
  const Report report =
      Compare(kernel("AddTotalsAnywhere").Taking(100'000), kernel("SwapTotals").Taking(5'000'000));
  EXPECT_THAT(Told(report["causes"].at(0)), HasSubstr("global atomics per thread: unknown → "));
}

TEST(Atomics, ContentionBetweenWarpsIsOnlyAGuessThatMustFitTheTime) {
  const MadeUpKernel kernel =
      MadeUpKernel{.source = "NativeAtomic", .blocks = 264}.Probed({.trips = 10});
  const Report cause = Compare(kernel.Taking(10'000), kernel.Taking(50'000))["causes"].at(0);
  EXPECT_EQ(cause["id"], "atomics");
  EXPECT_EQ(cause["confidence"], "low");
  EXPECT_THAT(Ids(Compare(kernel, kernel.Taking(50'000'000))["causes"]), Not(Contains("atomics")));
}

// Made-up samples, in proportion to the static weights.
MadeUpTrace Sampled(const MadeUpKernel& kernel, uint64_t stalls_per_issue) {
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
        samples.add_samples(static_cast<uint64_t>(program.weights[i]) *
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

TEST(PreciseMath, CoversADivisionInPlaceOfAProduct) {
  EXPECT_THAT(Told(OnlyCause("Polynomial", "Divide", "precise-math")), HasSubstr("reciprocal"));
}

TEST(Divergence, OnAThreadsIndexIsSeenInTheCode) {
  EXPECT_NE(OnlyCause("SidesByWarp", "SidesByLane", "divergence")["confidence"], "high");
}

TEST(Occupancy, IsAnEffectOfWhatTookTheRegisters) {
  const Report causes =
      Compare({.registers = 64}, Slow({.source = "Promoted", .registers = 130}))["causes"];
  EXPECT_THAT(Ids(causes), ElementsAre("fp64-promotion"));
  EXPECT_THAT(Told(causes.at(0)), HasSubstr("its effects: occupancy limited by registers"));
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
