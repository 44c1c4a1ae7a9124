#include "ptx/fence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <set>

#include "ptx/effects.h"
#include "ptx/fence/stored_types.h"
#include "ptx/text/instruction.h"
#include "tests/ptx/interpreter.h"
#include "tests/ptx/toolkit.h"

namespace fpprobe::ptx {
namespace {

using enum StoredType;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using Types = std::vector<StoredType>;

TEST(Effects, WhatCannotBeUndoneIsNamed) {
  const auto why = [](const char* name) { return WhyIrreversible(KernelOf("effects", name)); };
  EXPECT_EQ(why("Prints"), "it calls printf");
  EXPECT_EQ(why("Allocates"), "it calls malloc");
  EXPECT_EQ(why("CallsPointer"), "it calls a function through a pointer");
  EXPECT_EQ(why("TakesAddress"), "it takes the address of a function");
  EXPECT_EQ(why("StoresToSurface"), "it stores to a surface");
  EXPECT_EQ(why("SignalsHost"), "it synchronizes with the host or another GPU");
  for (const char* name : {"Variables", "Types", "Matrix", "Appends", "CallsIfLarge"}) {
    EXPECT_EQ(why(name), std::nullopt) << name;
  }
  EXPECT_THROW(Fence(KernelOf("effects", "Prints"), 32), std::runtime_error);
}

TEST(Effects, AnUnknownInstructionIsIrreversible) {
  const auto why = [](const char* body) { return WhyIrreversible(MadeUpKernel(body)); };
  EXPECT_THAT(why("scribble.global [%rd0];"), Optional(HasSubstr("scribble.global")));
  EXPECT_THAT(why("st.async.release.gpu.global.u32 [%rd0], 1;"), Optional(HasSubstr("st.async")));
  EXPECT_EQ(why("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%rd0, {%r1}], [%r2];"),
            "it stores through a tensor map");
  EXPECT_EQ(why("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes "
                "[%r2], [%rd0, {%r1}], [%r3];"),
            std::nullopt);
}

TEST(Effects, AreFollowedToAddressesBranchesAndLoops) {
  for (const char* name : {"Appends", "FollowsClock"}) {
    EXPECT_TRUE(StoresMayVary(KernelOf("effects", name))) << name;
  }
  for (const char* name : {"IndexesByValue", "StoresIfLarge", "CallsIfLarge", "IndexesByResult",
                           "Converges", "ChecksValue", "IndexesThroughMemory"}) {
    EXPECT_TRUE(ValuesMaySteer(KernelOf("effects", name))) << name;
    EXPECT_FALSE(StoresMayVary(KernelOf("effects", name))) << name;
  }
  for (const char* name : {"Counts", "Clamps", "FusedAcrossStore", "Matrix"}) {
    EXPECT_FALSE(ValuesMaySteer(KernelOf("effects", name))) << name;
    EXPECT_FALSE(StoresMayVary(KernelOf("effects", name))) << name;
  }
}

std::vector<Types> TypesStoredBy(const Kernel& kernel) {
  const StoredTypes types(kernel.module());
  const Function& entry = kernel.module().kernel();
  std::vector<Types> stores;
  for (size_t i = 0; i < entry.body.size(); ++i) {
    if (MayWriteGlobalMemory(entry.body[i])) stores.push_back(types.Of(entry, i));
  }
  return stores;
}

TEST(NvccStores, HaveTheTypesOfTheSource) {
  EXPECT_THAT(TypesStoredBy(KernelOf("effects", "Types")),
              ElementsAre(Types{kInteger32, kFloat}, Types{kHalf, kHalf}, Types{kBfloat16},
                          Types{kDouble}, Types{kInteger8}, Types{kFloat}, Types{kFloat},
                          Types{kFloat}, Types{kInteger32, kInteger32}));
  EXPECT_THAT(TypesStoredBy(KernelOf("effects", "ThroughSharedMemory")),
              ElementsAre(Types{kFloat}, Types{kInteger32}));
}

TEST(StoredTypes, AreFoundBehindUntypedRegisters) {
  EXPECT_THAT(TypesStoredBy(MadeUpKernel(R"(
      ld.global.v2.b32 {%r1, %r2}, [%rd0];
      add.f32 %f1, %r1, %r1;
      st.global.v2.b32 [%rd0], {%r1, %r2};
      cvt.rn.bf16.f32 %h1, %f1; mov.b32 %r3, {%h1, %h1}; prmt.b32 %r4, %r3, %r3, 0x5410;
      st.global.b32 [%rd0], %r4;
      mov.b64 %rd1, {%r2, %f1};
      st.global.b64 [%rd0], %rd1;
      cvt.rzi.s32.f32 %r5, %f1;
      st.global.b32 [%rd0], %r5;)")),
              ElementsAre(Types{kFloat, kInteger32}, Types{kBfloat16, kBfloat16},
                          Types{kInteger32, kFloat}, Types{kInteger32}));
}

TEST(NvccFence, AssemblesAndRoundsAsThePlainKernelDoes) {
  for (const char* name : {"Variables", "Types", "Matrix", "FusedAcrossStore", "CallsIfLarge"}) {
    const std::string fenced = Assembled(Fence(KernelOf("effects", name), 1024).text);
    for (const char* opcode : {"FFMA", "FMUL", "FADD"}) {
      EXPECT_EQ(CountOpcode(fenced, name, opcode), CountOpcode(CubinOf("effects"), name, opcode))
          << name << " " << opcode;
    }
  }
}

// Runs fenced kernels, with the look-up as a function and, as beside setmaxnreg, in line.
class FenceTest : public ::testing::TestWithParam<const char*> {
 protected:
  static constexpr uint64_t kData = 0x1'0000'0000;
  static constexpr uint64_t kTags = 0x2'0000'0000;
  static constexpr uint64_t kRegions = 0x3'0000'0000;
  static constexpr uint64_t kStrays = 0x4'0000'0000;

  void Allow(uint64_t begin, uint64_t end, uint64_t tags = 0) {
    gpu.Write(kRegions + control.region_count++ * sizeof(FenceRegion),
              FenceRegion{.allowed = {begin, end}, .types = tags});
  }

  void Run(const std::string& body, uint64_t pointer = kData, uint32_t threads = 1) {
    const FencedKernel fenced =
        Fence(MadeUpKernel(GetParam() + body, ".extern .func __assertfail();"), 128);
    if (assembled_.insert(fenced.text).second) Assembled(fenced.text, "-arch=sm_90a");
    for (size_t i = 0; i < fenced.store_sites; ++i) {
      gpu.Write(kStrays + i * sizeof(AddressRange), AddressRange{});
    }
    gpu.Write(Interpreter::kVariableAddress, control);
    gpu.Run(fenced.text, pointer, threads);
  }

  AddressRange Stored(size_t region) {
    return gpu.Read<FenceRegion>(kRegions + region * sizeof(FenceRegion)).stored;
  }
  AddressRange Stray(size_t site) {
    return gpu.Read<AddressRange>(kStrays + site * sizeof(AddressRange));
  }
  uint32_t Trapped() { return gpu.Read<FenceControl>(Interpreter::kVariableAddress).trapped; }

  Interpreter gpu;
  FenceControl control{.regions = kRegions, .strays = kStrays};

 private:
  std::set<std::string> assembled_;
};

INSTANTIATE_TEST_SUITE_P(Both, FenceTest,
                         ::testing::Values("", "setmaxnreg.dec.sync.aligned.u32 40;"),
                         [](const auto& each) { return each.index == 0 ? "Called" : "InLine"; });

TEST_P(FenceTest, AStoreHappensOnlyWhollyInsideARegion) {
  // Regions of 8 bytes, every 16.
  for (uint64_t regions = 0; regions <= 5; ++regions) {
    for (uint64_t address = kData - 4; address < kData + 84; address += 4) {
      gpu = {};
      control.region_count = 0;
      for (uint64_t i = 0; i < regions; ++i) Allow(kData + 16 * i, kData + 16 * i + 8);
      Run("st.global.u64 [%rd0+-8], 7;", address + 8);
      const bool inside = address % 16 == 0 && address < kData + 16 * regions;
      ASSERT_EQ(gpu.Read<uint64_t>(address), inside ? 7U : 0U) << regions << " " << address;
      EXPECT_THAT(inside ? Stored((address - kData) / 16) : Stray(0),
                  FieldsAre(address, address + 8));
      EXPECT_EQ(Stray(0).end == 0, inside);
    }
  }
}

TEST_P(FenceTest, EachValueIsTaggedAtItsFirstByte) {
  Allow(kData - 4, kData + 64, kTags);
  Run(R"(mov.u32 %r1, %laneid; mov.f32 %f1, 0f3F800000; cvt.rn.f16x2.f32 %r2, %f1, %f1;
      st.global.v4.b32 [%rd0], {%f1, %r2, %r1, %f1}; st.global.u8 [%rd0+16], %r1;)");
  std::array<StoredType, 24> expected{};
  expected[4] = expected[16] = kFloat;
  expected[8] = expected[10] = kHalf;
  expected[12] = kInteger32;
  expected[20] = kInteger8;
  EXPECT_EQ(gpu.Read<decltype(expected)>(kTags), expected);
  EXPECT_THAT(Stored(0), FieldsAre(kData, kData + 17));
}

TEST_P(FenceTest, GuardsAndSharedMemoryAreRespected) {
  const std::string body =
      "setp.eq.u32 %p1, 1, 1; @!%p1 st.u32 [%rd0], 1; @%p1 st.u32 [%rd0+4], 2;";
  Run(body);
  EXPECT_EQ(Stray(0).end, 0U);
  EXPECT_THAT(Stray(1), FieldsAre(kData + 4, kData + 8));
  constexpr uint64_t kShared = 0x100;
  Run(body, kShared);
  EXPECT_EQ(Stray(1).end, 0U);
  EXPECT_EQ(gpu.Read<uint64_t>(kShared), uint64_t{2} << 32);
}

TEST_P(FenceTest, AStrayAtomicOnlyReads) {
  Allow(kData + 4, kData + 12);
  gpu.Write(kData, std::array<uint32_t, 2>{5, 10});
  Run("atom.global.add.u32 %r1, [%rd0], 1; atom.global.add.u32 %r2, [%rd0+4], %r1;"
      "st.global.u32 [%rd0+8], %r2;");
  EXPECT_THAT((gpu.Read<std::array<uint32_t, 3>>(kData)), ElementsAre(5, 15, 10));
}

TEST_P(FenceTest, AWarpWidensEachRangeWithFewAtomics) {
  const std::string body =
      "mov.u32 %r1, %laneid; mad.wide.u32 %rd1, %r1, 4, %rd0; st.global.u32 [%rd1], %r1;";
  Allow(kData, kData + 16);
  Allow(kData + 24, kData + 128);
  Run(body, kData, 32);
  EXPECT_THAT(Stored(0), FieldsAre(kData, kData + 16));
  EXPECT_THAT(Stray(0), FieldsAre(kData + 16, kData + 24));
  EXPECT_THAT(Stored(1), FieldsAre(kData + 24, kData + 128));
  EXPECT_EQ(gpu.Executed("red.global.max.u64"), 4U + 2 + 1);
  const size_t minima = gpu.Executed("red.global.min.u64");
  Run(body, kData, 4);
  EXPECT_EQ(gpu.Executed("red.global.max.u64"), 7U);
  EXPECT_EQ(gpu.Executed("red.global.min.u64"), minima);
}

TEST_P(FenceTest, AMatrixIsStoredWholeOrNotAtAll) {
  const std::string spelling = "wmma.store.d.sync.aligned.col.m32n8k16.global.f16";
  const std::string body = spelling + " [%rd0], {%r1, %r1, %r1, %r1}, 40;";
  constexpr uint64_t kSpan = (7 * 40 + 32) * 2;
  Allow(kData, kData + kSpan, kTags);
  Run(body, kData + 32, 32);
  EXPECT_EQ(gpu.Executed(spelling), 0U);
  EXPECT_THAT(Stray(0), FieldsAre(kData + 32, kData + 32 + kSpan));
  Run(body, kData, 32);
  EXPECT_EQ(gpu.Executed(spelling), 32U);
  EXPECT_THAT(Stored(0), FieldsAre(kData, kData + kSpan));
  for (uint64_t i = 0; i < kSpan + 16; ++i) {
    EXPECT_EQ(gpu.Read<StoredType>(kTags + i), i % 2 == 0 && i % 80 < 64 ? kHalf : kNothing) << i;
  }
}

TEST_P(FenceTest, ABulkCopyHasItsSizeAndTheTypeOfWhatWasStaged) {
  Allow(kData, kData + 48, kTags);
  Run("mov.u32 %r1, 16; st.shared.f32 [%r1], 0f3F800000;"
      "cp.async.bulk.global.shared::cta.bulk_group [%rd0], [%r1], 32;"
      "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%rd0+48], [%r1], %r1;");
  EXPECT_THAT(Stored(0), FieldsAre(kData, kData + 32));
  EXPECT_EQ(gpu.Read<StoredType>(kTags + 28), kFloat);
  EXPECT_EQ(gpu.Read<StoredType>(kTags + 32), kNothing);
  EXPECT_THAT(Stray(1), FieldsAre(kData + 48, kData + 64));
}

TEST_P(FenceTest, ALoopEndsOnceTheDeadlineHasPassed) {
  const std::string endless = "again: bra.uni again;";
  const auto stopped = [&] {
    return gpu.Read<FenceControl>(Interpreter::kVariableAddress).stopped;
  };
  control.deadline_ns = Interpreter::kTimeNs;
  EXPECT_THROW(Run(endless), std::runtime_error);
  EXPECT_EQ(stopped(), 0U);
  gpu = {};
  --control.deadline_ns;
  Run(endless);
  EXPECT_EQ(gpu.Executed("bra.uni"), 63U);
  EXPECT_EQ(stopped(), 1U);
  EXPECT_EQ(Trapped(), 0U);
}

TEST_P(FenceTest, TrapsAndAssertsAreNotedAndEndTheThread) {
  for (const std::string failure : {"trap;", "call __assertfail, ();"}) {
    const std::string body = "setp.eq.u64 %p1, %rd0, 8; @%p1 " + failure + "st.u32 [%rd0], 1;";
    Run(body, 16);
    EXPECT_EQ(Trapped(), 0U);
    EXPECT_EQ(gpu.Read<uint32_t>(16), 1U);
    Run(body, 8);
    EXPECT_EQ(Trapped(), 1U);
    EXPECT_EQ(gpu.Read<uint32_t>(8), 0U);
  }
}

}  // namespace
}  // namespace fpprobe::ptx
