#include "tests/sass/oracle/toolkit.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cstdlib>
#include <stdexcept>

#include "sass/isa/instruction.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {

using test::OutputOf;
using test::Quoted;

void ToolkitTest::SetUp() {
  if (std::filesystem::exists(FPPROBE_NVDISASM) && std::filesystem::exists(FPPROBE_CUOBJDUMP))
    return;
  const char* message = "CMake found no nvdisasm or no cuobjdump; scripts/test installs them";
  if (std::getenv("CI") != nullptr) FAIL() << message;
  GTEST_SKIP() << message;
}

std::string DisassembleFile(const std::filesystem::path& cubin, const std::string& options) {
  return OutputOf(absl::StrCat(Quoted(FPPROBE_NVDISASM), " ", options, " ", Quoted(cubin)));
}

void ExpectNvdisasmAccepts(const std::string& cubin, const std::string& instruction) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "made.cubin", cubin);
  // Without --no-dataflow, nvdisasm follows every branch too.
  const test::ShellResult result =
      test::RunShell(Quoted(FPPROBE_NVDISASM) + " made.cubin", folder.path());
  EXPECT_EQ(result.status, 0);
  // It says this of any cubin from CUDA 12.
  EXPECT_THAT(result.err, testing::MatchesRegex("([^\n]*Old format\n[^\n]*Dataflow[^\n]*\n)?"));
  EXPECT_NE(result.out.find(instruction), std::string::npos) << instruction;
  EXPECT_EQ(result.out.find("INVALID"), std::string::npos);
}

std::vector<std::string> DisassembleWords(const std::vector<Word>& words,
                                          const std::string& target) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "words", std::string(reinterpret_cast<const char*>(words.data()),
                                                     words.size() * kInstructionBytes));
  const std::string listing =
      DisassembleFile(folder / "words", "--no-dataflow --binary SM" + target.substr(3));
  static const RE2 kLine(R"(\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;.*)");
  std::vector<std::string> texts(words.size());
  for (const absl::string_view line : absl::StrSplit(listing, '\n')) {
    uint64_t address = 0;
    std::string text;
    if (RE2::FullMatch({line.data(), line.size()}, kLine, RE2::Hex(&address), &text)) {
      texts.at(address / kInstructionBytes) = text;
    }
  }
  return texts;
}

void VisitLibraryCubins(const std::string& name, const std::string& part,
                        const CubinVisitor& visit) {
  const auto library = std::filesystem::path(FPPROBE_CUDA_LIBRARIES) / ("lib" + name + ".so");
  if (!std::filesystem::exists(library)) return;
  const test::ScratchFolder folder;
  OutputOf(absl::StrCat(Quoted(FPPROBE_CUOBJDUMP), " -xelf ", Quoted(part), " ", Quoted(library)),
           folder.path());
  for (const std::string& file : folder.Files()) {
    std::string target;
    int architecture = 0;
    if (RE2::PartialMatch(file, R"((sm_(\d+)[a-z]?)\.cubin$)", &target, &architecture) &&
        IsSupportedArchitecture(architecture)) {
      visit(target, test::ReadWholeFile(folder / file));
    }
  }
}

void VisitSampleCubins(const CubinVisitor& visit) {
  const std::vector<int> architectures = {FPPROBE_ARCHITECTURES};
  const std::filesystem::path root = FPPROBE_SOURCE_DIR;
  const test::ScratchFolder folder;
  for (const auto& entry : std::filesystem::directory_iterator(root / "samples")) {
    if (entry.path().extension() != ".cu") continue;
    OutputOf(absl::StrCat(Quoted(FPPROBE_NVCC), " -std=c++17 -ptx -arch=compute_", architectures[0],
                          " -I", Quoted(root), " ", Quoted(entry.path()), " -o sample.ptx"),
             folder.path());
    for (const int architecture : architectures) {
      const std::string target = absl::StrCat("sm_", architecture);
      OutputOf(absl::StrCat(Quoted(FPPROBE_NVCC), " -cubin -arch=", target, " sample.ptx"),
               folder.path());
      visit(target, test::ReadWholeFile(folder / "sample.cubin"));
    }
  }
}

}  // namespace fpprobe::sass
