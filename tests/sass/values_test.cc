// Which values probes look at, whose they are, and what the host makes of their bits.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <limits>

#include "sass/analysis/kept_results.h"
#include "sass/isa/float_operations.h"
#include "sass/sampling/float_events.h"
#include "tests/sass/compiled_kernel.h"

namespace fpprobe::sass {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using enum FloatType;
using enum ValueEvent;

// Of the kernel's last such instruction.
FloatWork WorkOf(const char* name, Opcode opcode) {
  const CompiledKernel kernel(HopperCubin("values", "default"), name);
  const std::vector<uint32_t> found = kernel.Find(opcode);
  return FloatWorkOf(kernel.instructions[found.at(found.size() - 1)]);
}

KeepConditions ConditionsOf(const char* name, Opcode opcode = Opcode::kFmul) {
  const CompiledKernel kernel(HopperCubin("values", "default"), name);
  return FindKeepConditions(kernel.instructions, kernel.flow, kernel.code.routines)
      .at(kernel.Find(opcode).at(0));
}

TEST(FloatWork, IsTwoOperationsForAPairAndOneForAScalar) {
  const FloatWork pairs = WorkOf("Pairs", Opcode::kHfma2);
  ASSERT_EQ(pairs.operations.size(), 2U);
  EXPECT_EQ(pairs.operations[0].inputs.at(2).element.shift, 0);
  EXPECT_EQ(pairs.operations[1].inputs.at(2).element.shift, 16);
  const FloatWork scalar = WorkOf("Scalar", Opcode::kHmul2);
  ASSERT_EQ(scalar.operations.size(), 1U);
  EXPECT_EQ(scalar.operations[0].result.value().type, kBf16);
}

TEST(FloatWork, HasTheBytesOfFp8AndTheFactorsOfAMatrixProduct) {
  const FloatWork bytes = WorkOf("ToFp8", Opcode::kF2fp);
  EXPECT_TRUE(bytes.narrows && bytes.saturates);
  EXPECT_EQ(bytes.operations.at(1).result.value().type, kE4m3);
  EXPECT_EQ(bytes.operations.at(1).result.value().shift, 8);
  const FloatWork product = WorkOf("Matrices", Opcode::kHmma);
  EXPECT_EQ(product.factors.size(), 6U);
  EXPECT_EQ(product.operations.size(), 4U);
}

TEST(KeepConditions, AreThoseThatEveryUseHasInCommon) {
  EXPECT_THAT(ConditionsOf("Kept"), IsEmpty());
  EXPECT_THAT(ConditionsOf("UsedTwice"), IsEmpty());
  const KeepConditions selected = ConditionsOf("Selected");
  ASSERT_EQ(selected.size(), 1U);
  EXPECT_TRUE(selected[0].IsKnownAfter(selected[0].writer));
}

TEST(KeepConditions, MayBeAnotherLanesAfterAShuffle) {
  const KeepConditions shuffled = ConditionsOf("Shuffled");
  ASSERT_EQ(shuffled.size(), 1U);
  EXPECT_TRUE(shuffled[0].of_other_lanes);
}

TEST(KeepConditions, LeaveOutTheBranchToASlowPath) {
  EXPECT_THAT(ConditionsOf("Root", Opcode::kMufu), IsEmpty());
}

std::vector<ValueEvent> EventsOf(const SampleMap::Site& site, const SampleMap::Operation& operation,
                                 const OperandBits& bits) {
  ByEvent<uint32_t> counts{};
  AddEvents(site, operation, bits, /*has_finite_factors=*/true, counts);
  std::vector<ValueEvent> events;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) events.push_back(static_cast<ValueEvent>(i));
  }
  return events;
}

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

TEST(FloatEvents, TellAFlushedResultFromAnExactZero) {
  const SampleMap::Site site{.is_sum = true, .flushes_results = true};
  const SampleMap::Operation difference{{{}, {.negated = true}}, SampleMap::Value{}};
  EXPECT_THAT(EventsOf(site, difference, {{Bits(3e-38F), Bits(2e-38F)}, 0}),
              ElementsAre(kFlushedResult));
  EXPECT_THAT(EventsOf(site, difference, {{Bits(3e-38F), Bits(3e-38F)}, 0}), IsEmpty());
  EXPECT_THAT(EventsOf(site, difference, {{Bits(1e-39F), 0}, 0}), ElementsAre(kSubnormalInput));
}

TEST(FloatEvents, CountANanFromInfinitiesButNotFromANan) {
  const uint32_t infinity = Bits(std::numeric_limits<float>::infinity());
  const uint32_t nan = Bits(std::numeric_limits<float>::quiet_NaN());
  const SampleMap::Operation product{{{}, {}}, SampleMap::Value{}};
  EXPECT_THAT(EventsOf({}, product, {{infinity, 0}, nan}), ElementsAre(kNewNan));
  EXPECT_THAT(EventsOf({}, product, {{nan, infinity}, nan}), IsEmpty());
  EXPECT_THAT(EventsOf({}, product, {{infinity, Bits(2)}, infinity}), IsEmpty());
}

TEST(FloatEvents, FindTheEndsOfANarrowType) {
  const SampleMap::Operation to_half{{{}}, SampleMap::Value{kFp16}};
  EXPECT_THAT(EventsOf({.narrows = true}, to_half, {{Bits(0x1p-25F)}, 0}), ElementsAre(kUnderflow));
  EXPECT_THAT(EventsOf({.narrows = true}, to_half, {{Bits(0x1p-24F)}, 1}),
              ElementsAre(kSubnormalResult));
  EXPECT_THAT(EventsOf({.narrows = true}, to_half, {{Bits(-1e9F)}, 0xfc00}),
              ElementsAre(kNewInfinity, kNewNegativeInfinity));
  const SampleMap::Site clamping{.narrows = true, .saturates = true};
  const SampleMap::Operation to_byte{{{}}, SampleMap::Value{kE4m3}};
  EXPECT_THAT(EventsOf(clamping, to_byte, {{Bits(448)}, 0x7e}), IsEmpty());
  EXPECT_THAT(EventsOf(clamping, to_byte, {{Bits(449)}, 0x7e}), ElementsAre(kSaturation));
}

}  // namespace
}  // namespace fpprobe::sass
