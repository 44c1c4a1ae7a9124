// What can be known of twins without a GPU. tests/gpu runs them.
#include "sass/probes/twin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <map>
#include <set>

#include "sass/isa/traits.h"
#include "sass/probes/finished_products.h"
#include "sass/rewrite/twin_name.h"
#include "tests/sass/compiled_kernel.h"
#include "tests/sass/oracle/toolkit.h"
#include "tests/sass/probes/twin_audit.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

// A made-up place for every variable.
constexpr uint64_t kVariableAddress = 0x7f1234560000;

TwinRequest RequestFor(std::string_view kernel) {
  return {.name = TwinName(kernel, 1),
          .locate = [](const std::string&) { return kVariableAddress; }};
}

// A test cubin that may be edited before a twin is made from it.
struct Subject {
  Subject(const std::filesystem::path& cubin, std::string_view name)
      : bytes(test::ReadWholeFile(cubin)), kernel(name), request(RequestFor(name)) {}
  Subject(const std::string& source, std::string_view name, const std::string& build)
      : Subject(HopperCubin(source, build), name) {}

  Twin Make() const {
    const Cubin cubin(bytes);
    return MakeTwin(cubin, cubin.FindKernel(kernel).value(), request);
  }
  Twin MakeAndAudit() const {
    Twin twin = Make();
    const Cubin cubin(bytes);
    AuditTwin(cubin, cubin.FindKernel(kernel).value(), twin);
    return twin;
  }
  char* SectionBytes(const std::string& prefix) {
    return &bytes[Cubin(bytes).elf().SectionData(prefix + kernel).data() - bytes.data()];
  }
  void ReplaceFirstInstruction(Word word) {
    std::memcpy(SectionBytes(".text."), &word, sizeof(word));
  }

  std::string bytes;
  std::string kernel;
  TwinRequest request;
};

Subject Linkage(std::string_view kernel) { return {"linkage", kernel, "default"}; }

Subject RegisterSplit(std::string_view kernel) { return {RegisterSplitCubin(), kernel}; }

auto HoldsVariableAddress() {
  return testing::HasSubstr(
      std::string(reinterpret_cast<const char*>(&kVariableAddress), sizeof(kVariableAddress)));
}

void ExpectRefusal(const Subject& subject, const std::string& reason) {
  EXPECT_THAT([&] { subject.Make(); }, testing::ThrowsMessage<Refusal>(testing::HasSubstr(reason)));
}

TEST(Twins, KeepEveryInstructionOfTheTestKernels) {
  for (const char* source : {"math", "structure"}) {
    for (const char* build : {"default", "debug"}) {
      const std::string bytes = test::ReadWholeFile(HopperCubin(source, build));
      const Cubin cubin(bytes);
      for (const uint32_t kernel : cubin.kernels()) {
        const std::string_view name = cubin.elf().symbols()[kernel].name;
        SCOPED_TRACE(std::string(name) + " " + build);
        const Twin twin = MakeTwin(cubin, kernel, RequestFor(name));
        AuditTwin(cubin, kernel, twin);
        EXPECT_TRUE(twin.counters.values_checked);
        EXPECT_TRUE(Cubin(twin.cubin).FindKernel(TwinName(name, 1)));
      }
    }
  }
}

TEST(Twins, KeepEveryInstructionAroundNarrowTypesAndFlushes) {
  for (const char* name : {"Pairs", "Scalar", "ToFp8", "Matrices", "Selected"}) {
    EXPECT_THAT(Subject("values", name, "default").MakeAndAudit().counters.values,
                testing::Not(testing::IsEmpty()))
        << name;
  }
  const std::string bytes = test::ReadWholeFile(HopperCubin("math", "fast"));
  const Cubin cubin(bytes);
  for (const uint32_t kernel : cubin.kernels()) {
    AuditTwin(cubin, kernel, MakeTwin(cubin, kernel, RequestFor("flushing")));
  }
}

TEST(Twins, UseTheOriginalsVariablesAndCopyTheConstantsThatTheyRead) {
  Subject subject = Linkage("UsesVariables");
  std::set<std::string> asked;
  subject.request.locate = [&](const std::string& name) {
    asked.insert(name);
    return kVariableAddress + (name == "weights" ? 0x100 : 0);
  };
  const Twin twin = subject.MakeAndAudit();
  EXPECT_THAT(asked, testing::UnorderedElementsAre("running_total", "weights"));
  const Cubin cubin(twin.cubin);
  if (cubin.elf().FindSection(".nv.constant4")) {
    EXPECT_THAT(std::string(cubin.elf().SectionData(".nv.constant4")), HoldsVariableAddress());
  } else {
    // Early releases of CUDA 12 put each half of an address into an instruction.
    std::set<uint64_t> immediates;
    for (const Word word : cubin.Code(cubin.kernels()[0]).text) {
      immediates.insert(word.Get(bits::kImmediate));
    }
    EXPECT_THAT(immediates,
                testing::IsSupersetOf({kVariableAddress >> 32, kVariableAddress & 0xffffffff}));
  }
  ASSERT_THAT(twin.constant_copies, testing::SizeIs(1));
  EXPECT_EQ(twin.constant_copies[0].from_address, kVariableAddress + 0x100);
  EXPECT_EQ(twin.constant_copies[0].bytes, 4 * sizeof(float));
}

TEST(Twins, CountTheFunctionsThatAPointerMayLeadTo) {
  const Subject subject = Linkage("CallsThroughPointer");
  const Cubin cubin(subject.bytes);
  const Routine callee = cubin.Code(cubin.FindKernel(subject.kernel).value()).routines.at(1);
  EXPECT_THAT(subject.MakeAndAudit().counters.runs,
              testing::Contains(testing::Field(&CounterMap::Run::address, callee.address)));
}

TEST(Twins, CopyEveryConstantThatAnIndexMayReach) {
  EXPECT_THAT(Linkage("IndexesConstants").MakeAndAudit().constant_copies, testing::SizeIs(2));
}

// The pointer is made from the address of the module's own bank, which no relocation names.
TEST(Twins, PointAtTheOriginalsConstantsAndNotTheirOwn) {
  Subject subject = Linkage("PointsAtConstants");
  subject.request.locate = [](const std::string& name) {
    return kVariableAddress + (name == "weights" ? 4 * sizeof(float) : 0);
  };
  const Twin twin = subject.MakeAndAudit();
  const Cubin cubin(twin.cubin);
  EXPECT_THAT(std::string(cubin.elf().SectionData(".nv.constant3")), HoldsVariableAddress());
  EXPECT_TRUE(std::ranges::any_of(
      CompiledKernel(HopperCubin("linkage", "default"), subject.kernel).instructions,
      ReadsConstantBankAddress));
  EXPECT_TRUE(
      std::ranges::none_of(Decode(cubin.Code(cubin.kernels()[0])), ReadsConstantBankAddress));
  subject.request.locate = [](const std::string&) { return std::nullopt; };
  ExpectRefusal(subject, "address of __constant__ data");
}

// A string's address may be stored, so only the math library's tables may be copies.
TEST(Twins, CopyTheMathTablesButNoStringWhenTheDriverGivesNoAddress) {
  const auto nowhere = [](const std::string&) { return std::nullopt; };
  Subject sine("math", "PromotedSine", "default");
  sine.request.locate = nowhere;
  EXPECT_THAT(sine.MakeAndAudit().cubin, testing::HasSubstr("fpprobe_copy_"));
  Subject asserts = Linkage("Asserts");
  asserts.request.locate = nowhere;
  ExpectRefusal(asserts, "no address for its variable");
}

TEST(Twins, GiveUpValuesAndThenCountsAsRegistersRunOut) {
  Subject subject("math", "Divide", "default");
  subject.request.most_registers = subject.Make().registers - 1;
  const Twin counting = subject.MakeAndAudit();
  EXPECT_LE(counting.registers, subject.request.most_registers);
  EXPECT_FALSE(counting.counters.values_checked);
  EXPECT_THAT(counting.why_values_unchecked, testing::HasSubstr("no spare registers"));
  subject.request.most_registers = counting.registers - 1;
  ExpectRefusal(subject, "no spare registers");
}

TEST(Twins, MeasureEveryGlobalAccessOfAPlainKernel) {
  const Subject subject("math", "Divide", "default");
  const CompiledKernel kernel(HopperCubin("math", "default"), subject.kernel);
  const auto accesses =
      std::ranges::count(kernel.instructions, MemorySpace::kGlobal, &Instruction::space);
  EXPECT_GT(accesses, 1);
  EXPECT_EQ(std::ssize(subject.Make().counters.accesses), accesses);
}

// A warp that asks for more than the others have given up waits for ever.
TEST(Twins, TradeNoMoreRegistersThanTheBlockHas) {
  const Twin twin = RegisterSplit("Trades").MakeAndAudit();
  const Cubin cubin(twin.cubin);
  std::vector<uint64_t> limits;
  for (const Instruction& instruction : Decode(cubin.Code(cubin.kernels()[0]))) {
    if (instruction.opcode == Opcode::kUsetmaxreg) limits.push_back(instruction.word.Get({32, 10}));
  }
  std::ranges::sort(limits);
  ASSERT_THAT(limits, testing::SizeIs(2));
  EXPECT_GT(limits[0], 40U);
  EXPECT_LE(limits[0] + 2 * limits[1], 3 * twin.registers);
  ExpectRefusal(RegisterSplit("OnlyGivesUp"), "setmaxnreg");
}

TEST(Twins, CheckEachAccumulatorOnceAfterTheLastWait) {
  for (const auto& [name, values] :
       {std::pair("MultipliesInALoop", 4), {"MultipliesIntoHalves", 8}}) {
    SCOPED_TRACE(name);
    const CompiledKernel kernel(RegisterSplitCubin(), name);
    const Twin twin = RegisterSplit(name).MakeAndAudit();

    ASSERT_THAT(twin.counters.values, testing::SizeIs(1));
    const CounterMap::Values& site = twin.counters.values[0];
    EXPECT_TRUE(
        IsWarpgroupProduct(kernel.instructions.at(site.address / kInstructionBytes).opcode));
    EXPECT_EQ(
        std::ranges::count(site.counters, ValueEvent::kNewNan, &CounterMap::Values::Counter::event),
        values);
    EXPECT_FALSE(site.kept_only);

    const Cubin copy(twin.cubin);
    const std::vector<Instruction> code = Decode(copy.Code(copy.kernels()[0]));
    const auto wait = std::ranges::find_if(code, WaitsForAllMatrixProducts);
    ASSERT_NE(wait, code.end());
    EXPECT_EQ(std::ranges::count(code.begin(), wait, Opcode::kFmnmx, &Instruction::opcode), 0);
    EXPECT_EQ(std::ranges::count(wait, code.end(), Opcode::kFmnmx, &Instruction::opcode), values);
  }
}

// cuBLAS waits for one tile's group while it has the next tile's open. No compiler does that on
// request, so a real kernel's instructions are rearranged.
TEST(FinishedProducts, AreNeitherStillRunningNorAboutToBeAddedTo) {
  const CompiledKernel kernel(RegisterSplitCubin(), "MultipliesIntoHalves");
  const Instruction& ending = kernel.instructions[kernel.Find(Opcode::kQgmma).at(0)];
  const Instruction& wait = *std::ranges::find_if(kernel.instructions, WaitsForAllMatrixProducts);
  const Instruction& exit = kernel.instructions[kernel.Find(Opcode::kExit).at(0)];
  const auto product = [&](uint8_t first, bool ends_group) {
    Word word = Word(ending.word).Set(bits::kDestination, first).Set(bits::kRegisterC, first);
    return Decode(ends_group ? word : word.Set({84, 3}, kNoBarrier), 0, ending.architecture);
  };
  const auto finished = [](const std::vector<Instruction>& code) {
    const Routine whole = {.size = static_cast<uint32_t>(code.size() * kInstructionBytes)};
    return FindFinishedProducts(Sm90Target(), code, FindControlFlow(code, {&whole, 1}));
  };
  EXPECT_EQ(finished({product(24, true), product(32, false), wait, product(40, true), wait, exit}),
            FinishedProducts({{2, {0}}, {4, {3, 1}}}));
  EXPECT_EQ(finished({product(24, true), wait, product(24, true), wait, exit}),
            FinishedProducts({{1, {}}, {3, {2}}}));
}

TEST(TwinRefusal, AnotherArchitectureOrUnlinkedCode) {
  ExpectRefusal({TestCubins("math", "default").back(), "Plain"}, "there are no probes for sm_");
  ExpectRefusal({"math", "Plain", "relocatable"}, "not fully linked");
}

TEST(TwinRefusal, CodeThatLeavesTheKernel) {
  ExpectRefusal({"linkage", "CallsThroughPointer", "debug"}, "function through its address");
  ExpectRefusal({"linkage", "StoresFunctionAddress", "debug"}, "takes the address of a function");
  ExpectRefusal(Linkage("LaunchesGraph"), "launches kernels from the device");
  Subject renamed("structure", "Printing", "default");
  for (size_t at = 0; (at = renamed.bytes.find("vprintf", at)) != std::string::npos;) {
    renamed.bytes.replace(at, 7, "mystery");
  }
  ExpectRefusal(renamed, "it calls mystery, which is not in its module");
}

TEST(TwinRefusal, AVariableWithoutAnAddress) {
  for (const std::string missing : {"running_total", "weights"}) {
    Subject subject = Linkage("UsesVariables");
    subject.request.locate = [&](const std::string& name) {
      return name == missing ? std::nullopt : std::optional(kVariableAddress);
    };
    ExpectRefusal(subject, "no address for its variable " + missing);
  }
}

// No compiler makes these on request, so a real kernel is edited.
TEST(TwinRefusal, AnInstructionOrAttributeThatItCannotVouchFor) {
  Subject subject("structure", "Straight", "default");
  const auto with_opcode = [](uint16_t opcode) {
    return Word().Set(bits::kOpcode, opcode).Set(bits::kGuard, kTruePredicate);
  };
  subject.ReplaceFirstInstruction(with_opcode(0xfff));
  ExpectRefusal(subject, "an instruction that fpprobe doesn't know");
  subject.ReplaceFirstInstruction(with_opcode(0x94a));
  ExpectRefusal(subject, "can't be moved (JMP)");
  subject.ReplaceFirstInstruction(with_opcode(0x947).Set({34, 48}, 1000));
  ExpectRefusal(subject, "branches out of its own code");

  Subject annotated("structure", "Straight", "default");
  annotated.SectionBytes(".nv.info.")[1] = 0x7e;
  ExpectRefusal(annotated, "attribute 126");
}

TEST(TwinName, LeadsBackToItsTag) {
  EXPECT_EQ(TagOfTwin(TwinName("7up", 42)), 42U);
  EXPECT_EQ(TagOfTwin("7up"), std::nullopt);
  EXPECT_EQ(TagOfTwin("fpprobe_twin_x"), std::nullopt);
}

using TwinsAgainstNvdisasm = ToolkitTest;

void ExpectAccepted(const Twin& twin) { ExpectNvdisasmAccepts(twin.cubin, "REDG.E.ADD.64"); }

TEST_F(TwinsAgainstNvdisasm, TestKernels) {
  for (const Subject& subject :
       {Subject("math", "PromotedSine", "default"), Subject("math", "DivideDoubles", "debug"),
        Subject("structure", "Printing", "default"), Subject("structure", "Switching", "default"),
        Linkage("UsesVariables"), RegisterSplit("Trades")}) {
    SCOPED_TRACE(subject.kernel);
    ExpectAccepted(subject.Make());
  }
}

TEST_F(TwinsAgainstNvdisasm, ToolkitLibraries) {
  constexpr size_t kKernelsPerCubin = 3;
  constexpr int kTwinsPerDisassembly = 40;
  int twins = 0;
  std::map<std::string, int> refusals;
  const auto visit = [&](const std::string& /*target*/, const std::string& bytes) {
    const Cubin cubin(bytes);
    const std::vector<uint32_t>& kernels = cubin.kernels();
    for (size_t i = 0; i < kernels.size(); i += kernels.size() / kKernelsPerCubin + 1) {
      const std::string_view name = cubin.elf().symbols()[kernels[i]].name;
      SCOPED_TRACE(name);
      try {
        const Twin twin = MakeTwin(cubin, kernels[i], RequestFor(name));
        AuditTwin(cubin, kernels[i], twin);
        if (twins++ % kTwinsPerDisassembly == 0) ExpectAccepted(twin);
      } catch (const Refusal& refusal) {
        ++refusals[refusal.what()];
      }
    }
  };
  VisitLibraryCubins("curand", "sm_90", visit);
  for (const char* library : {"cublas", "cusparse", "cusolver"}) {
    VisitLibraryCubins(library, "7.sm_90", visit);
  }
  VisitLibraryCubins("cublasLt", "17.sm_90", visit);
  if (twins == 0 && refusals.empty() && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "the toolkit's maths libraries are not installed";
  }
  std::cout << twins << " twins\n";
  for (const auto& [reason, count] : refusals) std::cout << count << " refused: " << reason << "\n";
  EXPECT_GE(twins, 100);
}

}  // namespace
}  // namespace fpprobe::sass
