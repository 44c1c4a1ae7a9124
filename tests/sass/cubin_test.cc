#include "sass/elf/cubin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <re2/re2.h>

#include <random>

#include "sass/elf/line_program.h"
#include "tests/sass/compiled_kernel.h"
#include "tests/sass/oracle/toolkit.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

// All that the recorder asks of a module.
void ReadEverything(std::string_view bytes) {
  const Cubin cubin(bytes);
  cubin.Tools();
  cubin.HasDebugSections();
  const LineProgram lines(cubin.elf());
  for (const uint32_t kernel : cubin.kernels()) {
    cubin.Resources(kernel);
    cubin.Code(kernel);
    lines.TableFor(cubin.TextSections(kernel));
  }
}

auto RejectedBecause(const std::string& reason) {
  return testing::ThrowsMessage<FormatError>(testing::HasSubstr(reason));
}

TEST(Cubin, ListsKernelsButNotTheirFunctions) {
  const std::string bytes = test::ReadWholeFile(HopperCubin("structure", "debug"));
  const Cubin cubin(bytes);
  std::vector<std::string_view> names;
  for (const uint32_t kernel : cubin.kernels()) names.push_back(cubin.elf().symbols()[kernel].name);
  EXPECT_THAT(names, testing::UnorderedElementsAre("Straight", "Inlining", "NestedLoops", "Calling",
                                                   "Printing", "Resourceful", "Switching"));
  EXPECT_EQ(cubin.FindKernel("Absent"), std::nullopt);
  EXPECT_EQ(cubin.architecture(), 90U);
}

TEST(Cubin, TellsADebugBuildFromOneWithLineInformation) {
  for (const bool debug : {false, true}) {
    for (const auto& path : TestCubins("structure", debug ? "debug" : "default")) {
      const std::string bytes = test::ReadWholeFile(path);
      EXPECT_EQ(Cubin(bytes).HasDebugSections(), debug) << path;
    }
  }
}

TEST(Cubin, NamesTheReleaseThatCompiledIt) {
  std::string release;
  const std::string ptx = test::ReadWholeFile(TestCubinFolder() / "structure-default.ptx");
  ASSERT_TRUE(RE2::PartialMatch(ptx, R"((release \d+\.\d+))", &release));
  for (const auto& path : TestCubins("structure", "default")) {
    const std::string bytes = test::ReadWholeFile(path);
    EXPECT_THAT(Cubin(bytes).Tools(), testing::Contains(testing::FieldsAre(
                                          "ptxas", testing::HasSubstr(release), testing::_)))
        << path;
  }
}

TEST(Cubin, NamesFunctionsThatTheDriverSupplies) {
  for (const auto& path : TestCubins("structure", "default")) {
    EXPECT_THAT(CompiledKernel(path, "Printing").code.external_functions,
                testing::ElementsAre("vprintf"))
        << path;
    EXPECT_THAT(CompiledKernel(path, "Calling").code.external_functions, testing::IsEmpty())
        << path;
  }
}

using CubinAgainstCuobjdump = ToolkitTest;

TEST_F(CubinAgainstCuobjdump, Resources) {
  for (const auto& path : TestCubins("structure", "default")) {
    SCOPED_TRACE(path);
    const std::string bytes = test::ReadWholeFile(path);
    const Cubin cubin(bytes);
    const std::string usage =
        test::OutputOf(test::Quoted(FPPROBE_CUOBJDUMP) + " -res-usage " + test::Quoted(path));
    for (const uint32_t kernel : cubin.kernels()) {
      const std::string name(cubin.elf().symbols()[kernel].name);
      uint32_t registers = 0;
      uint32_t stack = 0;
      ASSERT_TRUE(RE2::PartialMatch(usage, " " + name + R"(:\s+REG:(\d+) STACK:(\d+))", &registers,
                                    &stack));
      EXPECT_EQ(cubin.Resources(kernel).registers, registers) << name;
      EXPECT_EQ(cubin.Resources(kernel).local_bytes, stack) << name;
    }
    const KernelResources resources = cubin.Resources(cubin.FindKernel("Resourceful").value());
    EXPECT_EQ(resources.local_bytes, 64 * sizeof(float));
    EXPECT_EQ(resources.barriers, 1U);
    EXPECT_EQ(resources.max_threads_per_block, 128U);
  }
}

TEST(Cubin, RejectsOtherFiles) {
  EXPECT_THAT([] { ReadEverything(""); }, RejectedBecause("not an ELF file"));
  EXPECT_THAT([] { ReadEverything(std::string(4096, 'x')); }, RejectedBecause("not an ELF file"));
  EXPECT_THAT([] { ReadEverything(test::ReadWholeFile("/proc/self/exe")); },
              RejectedBecause("not a 64-bit cubin"));
}

TEST(Cubin, RejectsAFileCutShort) {
  const std::string bytes = test::ReadWholeFile(HopperCubin("structure", "default"));
  const Elf64_Ehdr header = Cubin(bytes).elf().header();
  for (size_t size = 0; size < header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr); size += 61) {
    EXPECT_THROW(ReadEverything(bytes.substr(0, size)), FormatError) << size;
  }
}

// The reader runs inside the host program, where a crash would be the host's.
TEST(Cubin, ReadsOrRejectsADamagedFile) {
  std::mt19937 random(1);
  for (const char* build : {"default", "debug"}) {
    const std::string original = test::ReadWholeFile(HopperCubin("structure", build));
    int rejected = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = original;
      for (int change = 0; change < 16; ++change) {
        bytes[random() % bytes.size()] = static_cast<char>(trial % 2 == 0 ? random() : 0xff);
      }
      try {
        ReadEverything(bytes);
      } catch (const FormatError&) {
        ++rejected;
      }
    }
    EXPECT_GT(rejected, 0);
  }
}

}  // namespace
}  // namespace fpprobe::sass
