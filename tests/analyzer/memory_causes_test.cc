// The causes in a kernel's use of memory, on real machine code with made-up times and counts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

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

TEST(MemoryWidth, TellsALostTileAsLessReuse) {
  const Report cause =
      Compare(MadeUpKernel{"Padded"}.Probed(), Slow({"Coalesced"}).Probed())["causes"].at(0);
  EXPECT_EQ(cause["title"], "less reuse of loaded data");
  EXPECT_THAT(cause["advice"].dump(), HasSubstr("keep a tile in shared memory"));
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
  EXPECT_THAT(Told(report["causes"].at(0)),
              AllOf(HasSubstr("global atomics per thread: unknown → "),
                    HasSubstr("(global or shared) per thread: 1 → 0")));
}

TEST(GenericAddresses, MakeNoCauseOfTheSameAccesses) {
  const std::vector<std::pair<MadeUpKernel, MadeUpKernel>> pairs = {
      {{"CountGeneric"}, {"CountGlobal"}},
      {{"SwapGeneric"}, {"SwapGlobal"}},
      {{"RowsGeneric"}, {"RowsGlobal"}},
      {{"ColumnsGeneric"}, {"ColumnsGlobal"}},
      {{"ColumnsGeneric"}, {"ColumnsShared"}}};
  for (const auto& [generic, placed] : pairs) {
    for (const auto& [fast, slow] : {std::pair(generic, placed), std::pair(placed, generic)}) {
      SCOPED_TRACE(fast.source + " against " + slow.source);
      const auto is_of_accesses =
          AnyOf("atomics", "memory-width", "memory-pattern", "bank-conflicts");
      EXPECT_THAT(CausesOf(fast, slow), Not(Contains(is_of_accesses)));
      EXPECT_THAT(CausesOf(fast.Probed({.trips = 40}), slow.Probed({.trips = 40})),
                  Not(Contains(is_of_accesses)));
    }
  }
}

TEST(GenericAddresses, HideNoCauseThatIsBeyondThem) {
  const auto probed = [](const char* source, uint64_t trips) {
    return MadeUpKernel{.source = source}.Probed({.trips = trips});
  };
  EXPECT_THAT(CausesOf(probed("RowsGeneric", 40), probed("ColumnsGlobal", 40)),
              Contains("memory-pattern"));
  EXPECT_THAT(CausesOf(probed("CountGeneric", 40), probed("SwapGlobal", 40)), Contains("atomics"));
}

TEST(Atomics, ContentionBetweenWarpsIsOnlyAGuessThatMustFitTheTime) {
  const MadeUpKernel kernel =
      MadeUpKernel{.source = "NativeAtomic", .blocks = 264}.Probed({.trips = 10});
  const Report cause = Compare(kernel.Taking(10'000), kernel.Taking(50'000))["causes"].at(0);
  EXPECT_EQ(cause["id"], "atomics");
  EXPECT_EQ(cause["confidence"], "low");
  EXPECT_THAT(Ids(Compare(kernel, kernel.Taking(50'000'000))["causes"]), Not(Contains("atomics")));
}

}  // namespace
}  // namespace fpprobe::analyzer
