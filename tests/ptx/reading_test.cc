#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ptx/fat_binary.h"
#include "ptx/kernel.h"
#include "tests/ptx/toolkit.h"

namespace fpprobe::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

const std::string& FatBinary(const std::string& flags = "") {
  return Compiled("arithmetic",
                  "-fatbin -gencode=arch=compute_75,code=compute_75 "
                  "-gencode=arch=compute_90a,code=compute_90a " +
                      flags);
}

TEST(NvccFatBinary, GivesThePtxOfEachArchitecture) {
  const std::string& plain = Compiled("arithmetic", "-ptx -arch=compute_75");
  for (const bool packed : {true, false}) {
    const auto found = PtxInBytes(FatBinary(packed ? "" : "-no-compress"));
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(found[0].architecture, 75U);
    EXPECT_FALSE(found[0].architecture_specific);
    EXPECT_EQ(found[1].architecture, 90U);
    EXPECT_TRUE(found[1].architecture_specific);
    EXPECT_EQ(found[0].bytes.size() < plain.size() / 2, packed);
    EXPECT_EQ(KernelInText(found[0].Unpack(), "Quotients").value().Text(),
              KernelInText(plain, "Quotients").value().Text());
  }
}

TEST(FatBinary, IsFoundBehindEachKindOfPointer) {
  const struct {
    uint32_t magic = 0x466243b1;
    uint32_t version = 1;
    const void* image = FatBinary().data();
  } wrapper;
  EXPECT_EQ(PtxInImage(&wrapper).size(), 2U);
  EXPECT_EQ(PtxInImage(FatBinary().data()).size(), 2U);
  EXPECT_THAT(PtxInImage(CubinOf("arithmetic").data()), IsEmpty());
  EXPECT_THAT(PtxInImage(nullptr), IsEmpty());
  EXPECT_THAT(PtxInImage(""), IsEmpty());
  const char* text = "// .target sm_50\n.version 8.0\n.target sm_86, debug\n";
  const std::vector<PackedPtx> found = PtxInImage(text);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].architecture, 86U);
  EXPECT_EQ(found[0].Unpack(), text);
}

TEST(FatBinary, DamageIsAnError) {
  EXPECT_THROW(PtxInBytes(FatBinary().substr(0, 200)), sass::FormatError);
  PackedPtx ptx = PtxInBytes(FatBinary()).at(0);
  ++ptx.unpacked_size;
  EXPECT_THROW(ptx.Unpack(), sass::FormatError);
  ptx.unpacked_size = uint64_t{1} << 40;
  EXPECT_THROW(ptx.Unpack(), sass::FormatError);
}

TEST(FatBinary, PtxFitsNewerGpusUnlessItIsSpecific) {
  const auto gpus_for = [](const std::string& target) {
    const PackedPtx ptx = PtxInBytes(".version 8.8 .target " + target).at(0);
    std::vector<uint32_t> gpus = {89, 90, 100, 103, 120};
    std::erase_if(gpus, [&](uint32_t gpu) { return !Fits(ptx, gpu); });
    return gpus;
  };
  EXPECT_THAT(gpus_for("sm_90"), ElementsAre(90, 100, 103, 120));
  EXPECT_THAT(gpus_for("sm_100a"), ElementsAre(100));
  EXPECT_THAT(gpus_for("sm_100f"), ElementsAre(100, 103));
}

TEST(NvccKernel, AssemblesToTheCodeOfItsCubin) {
  for (const char* flags : {"", "--use_fast_math", "-maxrregcount=32"}) {
    const std::string& cubin = CubinOf("arithmetic", flags);
    for (const char* name : {"Quotients", "Library", "Literals", "Crowded"}) {
      EXPECT_TRUE(MachineCode(Assembled(KernelOf("arithmetic", name, flags).Text()), name) ==
                  MachineCode(cubin, name))
          << name << " " << flags;
    }
  }
}

TEST(Kernel, AdoptsTheOptionsThatOnlyPtxasSaw) {
  const std::string flags = "-Xptxas=-dlcm=cg,-fmad=false";
  const std::string code = MachineCode(CubinOf("arithmetic", flags), "Products");
  EXPECT_TRUE(code != MachineCode(CubinOf("arithmetic"), "Products"));
  EXPECT_TRUE(code ==
              MachineCode(Assembled(KernelOf("arithmetic", "Products", flags).Text()), "Products"));
}

TEST(Kernel, IsAbsentFromACubinWithoutLineInformation) {
  const sass::Cubin cubin(Compiled("arithmetic", "-cubin -arch=sm_90"));
  EXPECT_FALSE(KernelInCubin(cubin, "Quotients"));
  EXPECT_FALSE(KernelInCubin(sass::Cubin(CubinOf("arithmetic")), "Quotient"));
}

TEST(Kernel, OfADebugBuildAssemblesWithoutItsDebugSections) {
  const std::string& text = Compiled("arithmetic", "-ptx -arch=sm_90 -G");
  const std::string alone = KernelInText(text, "Quotients").value().Text();
  EXPECT_THAT(alone, Not(HasSubstr("debug")));
  EXPECT_GT(CountOpcode(Assembled(alone), "Quotients", "MUFU"), 0U);
}

TEST(Kernel, HasOnlyWhatItReachesAndBindsItsVariables) {
  Kernel kernel = KernelOf("effects", "Variables");
  EXPECT_THAT(kernel.Text(), Not(HasSubstr("Twice")));
  std::vector<Variable> own = kernel.Variables();
  EXPECT_GE(std::erase_if(own, [](const Variable& each) { return each.compilers; }), 4U);
  EXPECT_THAT(own, UnorderedElementsAre(FieldsAre("table", Variable::kGlobal, false),
                                        FieldsAre("cursor", Variable::kGlobal, false),
                                        FieldsAre("weights", Variable::kConstant, false)));
  kernel.Bind("table", 140000000000000);
  EXPECT_THAT(kernel.Text(), Not(HasSubstr("table")));
  EXPECT_THAT(kernel.Text(), HasSubstr("cursor = 140000000000000+4;"));
  EXPECT_THAT(kernel.Text(), ::testing::ContainsRegex("mov.u64 %[a-z0-9_]+, 140000000000000;"));
  EXPECT_NO_THROW(Assembled(kernel.Text()));
  EXPECT_THROW(kernel.Bind("weights", 1), std::runtime_error);
}

TEST(Parser, KeepsTheNamesOfInnerScopesApart) {
  const std::string body = R"(
      mov.u32 %r1, 1;
      { .reg .b32 %r1, t<2>; mov.u32 %r1, 2; mov.u32 t1, %r1; bra done; done: mov.u32 %r2, t1; }
      { /* } */ bra done; // }
        done: add.u32 %r1, %r1, %r2; }
      st.global.u32 [ %rd0 + 0 ], %r1;)";
  const Kernel kernel = MadeUpKernel(body);
  EXPECT_THAT(kernel.Text(), HasSubstr("mov.u32 $$1_t1, %$1_r1;\nbra $$1_done;"));
  EXPECT_THAT(kernel.Text(), HasSubstr("$$2_done:\nadd.u32 %r1, %r1, %r2;"));
  const Kernel plain = MadeUpKernel("st.global.u32 [%rd0], 3;");
  EXPECT_TRUE(MachineCode(Assembled(kernel.Text(), "-arch=sm_90a"), "k") ==
              MachineCode(Assembled(plain.Text(), "-arch=sm_90a"), "k"));
}

TEST(Parser, GivesInlinedCodeTheInnermostLineOfTheUsersOwn) {
  const Kernel kernel = MadeUpKernel(R"(
      .loc 1 10 3
      .loc 1 20 5, function_name $L__a, inlined_at 1 10 3
      .loc 2 30 1, function_name $L__b, inlined_at 1 20 5
      .loc 2 40 1, function_name $L__c+4, inlined_at 2 30 1
      abs.f32 %f1, %f1;
      .loc 1 0 0
      neg.f32 %f1, %f1;)",
                                     R"(.file 1 "/home/\303\251/a.cu", 1, 2
      .file 2 "/usr/local/cuda-13.0/bin/../include/math.hpp"
      .section .debug_str { $L__a: .b8 0 })");
  const std::vector<Statement>& body = kernel.module().kernel().body;
  ASSERT_EQ(body.end()[-3].opcode, "abs");
  EXPECT_THAT(body.end()[-3].line, ::testing::Pointee(SourceLine{"/home/é/a.cu", 20}));
  EXPECT_EQ(body.end()[-2].line, nullptr);
}

TEST(Parser, MalformedTextIsAnError) {
  for (const char* body :
       {"{", "mov.b64 {%r1, %r2, %rd1;", "+ 1;", "mul.f32 %f1, %f1;", ".reg .b32;"}) {
    EXPECT_THROW(MadeUpKernel(body), sass::FormatError) << body;
  }
  EXPECT_THROW(KernelInText(".entry k() {}", "k"), sass::FormatError);
  EXPECT_FALSE(KernelInText(".version 8.0 .func k() { ret; }", "k"));
}

}  // namespace
}  // namespace fpprobe::ptx
