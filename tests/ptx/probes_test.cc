#include "ptx/probes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ptx/fence.h"
#include "ptx/probes/float_work.h"
#include "ptx/probes/keepers.h"
#include "sass/isa/instruction.h"
#include "tests/ptx/toolkit.h"

namespace fpprobe::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Optional;

// Each operation with its block, and a letter for each of its probes.
std::vector<std::string> ProbesOf(const std::string& body) {
  const ProbedKernel probed = Probe(MadeUpKernel(body));
  Assembled(Fence(probed.kernel, 256).text, "-O0 -arch=sm_90a");
  std::vector<std::string> all;
  all.reserve(probed.map.operations.size());
  for (const ProbedOperation& each : probed.map.operations) {
    all.push_back(std::to_string(each.block) + " " + each.spelling + " " + (each.guard ? "g" : "") +
                  (each.values ? "v" : "") + (each.slow_operands ? "s" : "") +
                  (each.access ? "a" : ""));
  }
  return all;
}

TEST(Probes, EachOperationGetsThoseThatSuitIt) {
  EXPECT_THAT(
      ProbesOf("ld.global.f32 %f0, [%rd0]; setp.gt.f32 %p0, %f0, 1.0; @%p0 bra skip;"
               "div.rn.f32 %f0, %f0, 3.0; @!%p0 sqrt.approx.f32 %f0, %f0;"
               "skip: @%p0 st.global.f32 [%rd0+4], %f0;"),
      ElementsAre("0 ld.param.u64 ", "0 ld.global.f32 a", "0 setp.gt.f32 ", "0 bra ",
                  "1 div.rn.f32 vs", "1 sqrt.approx.f32 gv", "2 st.global.f32 ga", "2 ret "));
}

TEST(Probes, AProductThatPtxasWouldFuseIsNotCheckedAlone) {
  const std::string sum = " %f1, %f0, %f0; add.f32 %f2, %f1, %f0; st.f32 [%rd0], %f2;";
  EXPECT_THAT(ProbesOf("mul.f32" + sum),
              ElementsAre("0 ld.param.u64 ", "0 fma.rn.f32 v", "0 st.f32 a", "0 ret "));
  EXPECT_THAT(ProbesOf("mul.rn.f32" + sum), ElementsAre("0 ld.param.u64 ", "0 mul.rn.f32 v",
                                                        "0 add.f32 v", "0 st.f32 a", "0 ret "));
}

TEST(Probes, AddNoStoreForTheFenceToLeaveOut) {
  const Kernel kernel = MadeUpKernel("div.rn.f32 %f0, %f1, %f2; st.global.f32 [%rd0], %f0;");
  EXPECT_EQ(Fence(Probe(kernel).kernel, 256).store_sites, 1U);
}

TEST(Probes, AnUnknownFormLeavesItsTypesUnchecked) {
  const auto is_checked = [](const std::string& body, sass::CheckedType type) {
    return Probe(MadeUpKernel(body)).map.checked_types.test(static_cast<size_t>(type));
  };
  EXPECT_TRUE(is_checked("cvt.rn.satfinite.e4m3x2.f32 %h0, %f0, %f1;", sass::CheckedType::kFp8));
  EXPECT_FALSE(is_checked("cvt.rn.satfinite.e2m3x2.f32 %h0, %f0, %f1;", sass::CheckedType::kFp8));
  EXPECT_FALSE(is_checked("", sass::CheckedType::kAtomic));
}

TEST(Probes, RefuseAKernelWhoseStackHasNoKnownSize) {
  EXPECT_EQ(WhyNotProbed(MadeUpKernel("call f;", ".func g() { ret; } .func f() { call g; ret; }")),
            std::nullopt);
  EXPECT_THAT(WhyNotProbed(MadeUpKernel("call f;", ".func f() { call f; ret; }")),
              Optional(HasSubstr("recursive")));
}

TEST(Probes, RefuseAKernelThatCannotMakeCalls) {
  EXPECT_EQ(WhyNotProbed(MadeUpKernel("")), std::nullopt);
  EXPECT_THAT(WhyNotProbed(MadeUpKernel("setmaxnreg.inc.sync.aligned.u32 232;")),
              Optional(HasSubstr("registers")));
}

// Of the first product in `body`.
Keepers KeepersOf(const std::string& body) {
  const Kernel kernel = MadeUpKernel("setp.eq.u32 %p0, %r0, 0; mul.f32 %f1, %f0, %f0;" + body);
  const Function& function = kernel.module().kernel();
  const auto product = std::ranges::find(function.body, "mul", &Statement::opcode);
  return FindKeepers(function, ControlFlow(function))[product - function.body.begin()];
}

TEST(Keepers, AreWhatAllUsesOfAResultHaveInCommon) {
  const std::string select = "add.f32 %f2, %f1, %f0; selp.f32 %f3, %f0, %f2, %p0;";
  EXPECT_THAT(KeepersOf(select), ElementsAre(Key("!%p0")));
  EXPECT_THAT(KeepersOf(select + "st.f32 [%rd0], %f1;"), IsEmpty());
  EXPECT_THAT(KeepersOf("setp.gt.f32 %p1, %f1, %f0; @%p1 st.f32 [%rd0], %f1;"),
              ElementsAre(Key("%p1")));
  // Another lane may keep it, and in another block the predicate may have changed.
  EXPECT_THAT(KeepersOf("shfl.sync.up.b32 %f2, %f1, 1, 0, -1; @%p0 st.f32 [%rd0], %f2;"),
              IsEmpty());
  EXPECT_THAT(KeepersOf("bra next; next: @%p0 st.f32 [%rd0], %f1;"), IsEmpty());
}

TEST(FloatWork, TheFirstOperandOfAPackingConversionGoesToTheUpperHalf) {
  const FloatWork work = FloatWorkOf(Instruction("cvt.rn.f16x2.f32", {"%r0", "%f1", "%f2"}, {}));
  ASSERT_EQ(work.operations.size(), 2U);
  EXPECT_EQ(work.operations[1].inputs.at(0).operand, "%f1");
  EXPECT_EQ(work.operations[1].result.value().shift, 16U);
  EXPECT_TRUE(work.narrows);
}

TEST(NvccProbes, KnowWhichOperationEachStoreOfTheMachineCodeCameFrom) {
  const sass::Cubin cubin(CubinOf("arithmetic"));
  size_t stores = 0;
  for (const uint32_t symbol : cubin.kernels()) {
    const ProbeMap map =
        Probe(KernelInCubin(cubin, cubin.elf().symbols()[symbol].name).value()).map;
    const std::vector<sass::Instruction> code = sass::Decode(cubin.Code(symbol));
    for (size_t i = 0; i < code.size(); ++i) {
      if (code[i].space != sass::MemorySpace::kGlobal ||
          code[i].access != sass::MemoryAccess::kStore) {
        continue;
      }
      const auto origin = std::prev(map.origins.upper_bound(i * sass::kInstructionBytes))->second;
      EXPECT_THAT(map.operations.at(origin.value()).spelling, HasSubstr("st.global"));
      ++stores;
    }
  }
  EXPECT_GE(stores, cubin.kernels().size());
}

}  // namespace
}  // namespace fpprobe::ptx
