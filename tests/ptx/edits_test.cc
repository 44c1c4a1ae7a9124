#include "ptx/edits.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "ptx/text/instruction.h"
#include "tests/ptx/interpreter.h"
#include "tests/ptx/toolkit.h"
#include "tests/support/shell.h"

namespace fpprobe::ptx {
namespace {

using enum KindOfEdit;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

SourceLine LineWith(std::string_view comment) {
  const std::string path = SourcePath("arithmetic");
  const std::string source = test::ReadWholeFile(path);
  const std::string_view before = std::string_view(source).substr(0, source.find(comment));
  return {path, static_cast<uint32_t>(std::ranges::count(before, '\n') + 1)};
}

std::string EditedCubin(const char* name, const std::string& flags,
                        const std::vector<Edit>& edits) {
  return Assembled(Edited(KernelOf("arithmetic", name, flags), edits).Text());
}

// The edit of the first build must give the very machine code of the second.
void ExpectAsRebuilt(const std::string& flags, const std::vector<Edit>& edits,
                     const std::string& rebuilt_flags, const std::vector<const char*>& kernels) {
  for (const char* name : kernels) {
    const std::string rebuilt = MachineCode(CubinOf("arithmetic", rebuilt_flags), name);
    EXPECT_TRUE(rebuilt != MachineCode(CubinOf("arithmetic", flags), name)) << name;
    EXPECT_TRUE(rebuilt == MachineCode(EditedCubin(name, flags, edits), name))
        << name << " " << rebuilt_flags;
  }
}

TEST(NvccEdits, DivisionAndRootAreThoseOfTheFlags) {
  const std::string both = "-prec-div=false -prec-sqrt=false";
  ExpectAsRebuilt("", {{kDivision}}, "-prec-div=false", {"Quotients"});
  ExpectAsRebuilt("", {{kRoot}}, "-prec-sqrt=false", {"Quotients", "Library"});
  ExpectAsRebuilt("", {{kRoot}, {kDivision}}, both, {"Quotients", "Library"});
  ExpectAsRebuilt("-prec-div=false", {{kRoot}}, both, {"Quotients"});
  ExpectAsRebuilt("-prec-sqrt=false", {{kDivision}}, both, {"Quotients"});
  ExpectAsRebuilt("", {{kFlush}, {kDivision}, {kRoot}}, both + " -ftz=true", {"Quotients"});
}

TEST(NvccEdits, LinesAreThoseOfTheSourceEdits) {
  ExpectAsRebuilt("", {{kDivision, LineWith("The divisions")}}, "-DFAST_DIVISION", {"Quotients"});
  ExpectAsRebuilt("", {{kRoot, LineWith("The root")}}, "-DFAST_ROOT", {"Quotients"});
}

TEST(NvccEdits, FlushingIsThatOfTheFlag) {
  ExpectAsRebuilt("", {{kFlush}}, "-ftz=true", {"Quotients", "Library", "Power", "TwoLiterals"});
  EXPECT_THAT(SitesOf(KernelOf("arithmetic", "Library", "-ftz=true"), kFlush), IsEmpty());
}

TEST(NvccEdits, ContractionIsThatOfTheFlag) {
  ExpectAsRebuilt("-fmad=false", {{kContraction}}, "", {"Products", "CarriedSum"});
  for (const char* name : {"Power", "DoubleLibrary", "Products"}) {
    EXPECT_THAT(SitesOf(KernelOf("arithmetic", name), kContraction), IsEmpty()) << name;
  }
}

// Each floating-point operation with its literals, in no order.
std::multiset<std::string> ArithmeticOf(const Kernel& kernel) {
  std::multiset<std::string> operations;
  for (const Statement& each : kernel.module().kernel().body) {
    if (!IsFloatOperation(each)) continue;
    std::string operation = each.Spelling();
    for (const std::string& operand : each.operands) operation += FloatIn(operand) ? operand : " _";
    operations.insert(operation);
  }
  return operations;
}

// Values that a loop carries get other registers, so the machine code isn't the same.
TEST(NvccEdits, NarrowingIsThatOfFloatLiterals) {
  const auto expect_as_rebuilt = [](const char* name, const std::string& flags, const Edit& edit,
                                    const std::string& rebuilt_flags) {
    const Kernel edited = Edited(KernelOf("arithmetic", name, flags), {&edit, 1});
    EXPECT_EQ(ArithmeticOf(edited), ArithmeticOf(KernelOf("arithmetic", name, rebuilt_flags)));
    EXPECT_GT(CountOpcode(Assembled(edited.Text()), name, "STG"), 0U);
  };
  expect_as_rebuilt("Literals", "-DDOUBLE_LITERALS", {kNarrowing}, "");
  expect_as_rebuilt("CarriedSum", "-DDOUBLE_LITERALS", {kNarrowing}, "");
  expect_as_rebuilt("Literals", "-DDOUBLE_LITERALS -ftz=true", {kNarrowing}, "-ftz=true");
  expect_as_rebuilt("TwoLiterals", "", {kNarrowing, LineWith("The literal")},
                    "-DONE_FLOAT_LITERAL");
  for (const char* name : {"TrueDoubles", "DoubleLibrary"}) {
    EXPECT_THAT(SitesOf(KernelOf("arithmetic", name), kNarrowing), IsEmpty()) << name;
  }
}

TEST(NvccEdits, AssertsGoAsUnderNdebug) {
  ExpectAsRebuilt("", {{kAsserts}}, "-DNDEBUG", {"Checked"});
  // ptxas unrolls the first loop further, and not the second.
  for (const char* name : {"CheckedLoop", "CheckedGather"}) {
    EXPECT_EQ(CountOpcode(EditedCubin(name, "", {{kAsserts}}), name, "LDG"),
              CountOpcode(CubinOf("arithmetic", "-DNDEBUG"), name, "LDG"))
        << name;
  }
}

TEST(NvccEdits, RegisterCapsWinOverFlagsAndLaunchBounds) {
  const std::string crowded = "'-DBOUNDS=__launch_bounds__(256\\,8)'";
  const std::string bounded = "'-DBOUNDS=__launch_bounds__(256)'";
  ExpectAsRebuilt("", {{.kind = kRegisterCap, .amount = 32}}, "-maxrregcount=32", {"Crowded"});
  ExpectAsRebuilt("-maxrregcount=32", {{kRegisterCap}}, "", {"Crowded"});
  ExpectAsRebuilt(crowded, {{kRegisterCap}}, bounded, {"Crowded"});
  const std::string cubin = EditedCubin("Crowded", crowded, {{.kind = kRegisterCap, .amount = 40}});
  const sass::Cubin capped(cubin);
  EXPECT_EQ(capped.Resources(capped.kernels().at(0)).registers, 40U);
  EXPECT_TRUE(HasRegisterCap(KernelOf("arithmetic", "Crowded", crowded)));
  EXPECT_FALSE(HasRegisterCap(KernelOf("arithmetic", "Crowded", bounded)));
}

TEST(NvccEdits, SitesHaveTheirLinesAndLoops) {
  const std::string& text = Compiled("arithmetic", "-ptx -arch=sm_90 -lineinfo");
  for (const Kernel& kernel :
       {KernelOf("arithmetic", "Quotients"), KernelInText(text, "Quotients").value()}) {
    EXPECT_THAT(SitesOf(kernel, kDivision),
                ElementsAre(FieldsAre(LineWith("In a callee"), 1, 1),
                            FieldsAre(LineWith("Outside the loop"), 2, 0),
                            FieldsAre(LineWith("The divisions"), 2, 1)));
    EXPECT_THAT(SitesOf(kernel, kCarveout), IsEmpty());
  }
}

std::string TextAfter(const Kernel& kernel, const Edit& edit) {
  return Edited(kernel, {&edit, 1}).Text();
}

TEST(Edits, OtherRoundingsStay) {
  const Kernel kernel = MadeUpKernel(
      "div.rz.f32 %f1, %f1, %f2; sqrt.rm.f32 %f1, %f1; div.rn.f64 %rd1, %rd1, %rd2;"
      "mul.rp.f32 %f3, %f1, %f1; add.rn.f32 %f4, %f3, %f2;");
  for (const KindOfEdit kind : {kDivision, kRoot, kContraction}) {
    EXPECT_THAT(SitesOf(kernel, kind), IsEmpty());
    EXPECT_EQ(TextAfter(kernel, {kind}), kernel.Text());
  }
}

TEST(Edits, ACapLeavesTheDeclaredBlockLaunchable) {
  const Kernel kernel = KernelInText(".version 8.0 .entry k() .maxntid 33, 20 {}", "k").value();
  EXPECT_THAT(TextAfter(kernel, {.kind = kRegisterCap, .amount = 255}), HasSubstr(".maxnreg 80"));
  EXPECT_THAT(SitesOf(MadeUpKernel("setmaxnreg.inc.sync.aligned.u32 232;"), kRegisterCap),
              IsEmpty());
}

TEST(Edits, ALoopWithoutItsAssertRunsAsOftenAndDoesNotTrap) {
  const Kernel kernel = MadeUpKernel(R"(
      mov.u32 %r1, 3; mov.u32 %r2, -15;
    again:
      setp.gt.u32 %p1, %r1, 5; @%p1 bra failed;
      red.global.add.u32 [%rd0], 1;
      add.s32 %r3, %r1, 2; add.s32 %r4, %r2, %r3; add.s32 %r1, %r3, 3;
      setp.ne.s32 %p2, %r4, 0; @%p2 bra again;
      ret;
    failed:
      call __assertfail, (); trap;)",
                                     ".extern .func __assertfail() .noreturn;");
  const std::string text = TextAfter(kernel, {kAsserts});
  EXPECT_THAT(text, Not(HasSubstr("%p2, %r4")));
  Interpreter gpu;
  gpu.Run(text, 0x2000);
  EXPECT_EQ(gpu.Read<uint32_t>(0x2000), 3U);
}

}  // namespace
}  // namespace fpprobe::ptx
