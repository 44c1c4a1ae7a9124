// Holds the decoder to nvdisasm on real machine code.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <iostream>
#include <map>
#include <unordered_map>

#include "sass/elf/cubin.h"
#include "sass/isa/instruction.h"
#include "tests/sass/compiled_kernel.h"
#include "tests/sass/oracle/assembly_text.h"
#include "tests/sass/oracle/toolkit.h"
#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

// nvdisasm would take many minutes over every instruction. Those that have the same opcode and
// modifiers are one shape, and each shape is checked with several different sets of operands.
class Census {
 public:
  explicit Census(size_t words_per_shape) : words_per_shape_(words_per_shape) {}

  void Add(const std::string& target, const std::string& bytes) {
    const Cubin cubin(bytes);
    EXPECT_EQ(cubin.architecture(), std::stoul(target.substr(3)));
    kernels_ += cubin.kernels().size();
    Shapes& shapes = targets_[target];
    for (const Section& section : cubin.elf().sections()) {
      if (!section.name.starts_with(".text.")) continue;
      // Plain integers, because this loop runs tens of millions of times in an unoptimised build.
      const char* end = section.data.data() + section.data.size();
      for (const char* at = section.data.data(); at != end; at += kInstructionBytes) {
        uint64_t low = 0;
        uint64_t high = 0;
        std::memcpy(&low, at, sizeof(low));
        std::memcpy(&high, at + sizeof(low), sizeof(high));
        Shape& shape = shapes[(low & kOpcodeBits) | (high & kModifierBits) << 4];
        // Growing gaps spread the examples over many kernels.
        if (shape.count++ < shape.next_example) continue;
        shape.next_example = shape.count + shape.count / 4;
        if (shape.words.size() < words_per_shape_) shape.words.emplace_back(high, low);
      }
    }
  }

  CubinVisitor Visitor() {
    return [this](const std::string& target, const std::string& bytes) { Add(target, bytes); };
  }
  size_t kernels() const { return kernels_; }
  size_t targets() const { return targets_.size(); }

  void Check() const {
    for (const auto& [target, shapes] : targets_) CheckTarget(target, shapes);
    std::cout << kernels_ << " kernels\n";
  }

 private:
  static constexpr uint64_t kOpcodeBits = 0xfff;
  // Bits 72 to 104: between the last register and the scheduling fields.
  static constexpr uint64_t kModifierBits = 0x1ffffffff00;

  struct Shape {
    uint64_t count = 0;
    uint64_t next_example = 0;
    std::vector<Word> words;
  };
  using Shapes = std::unordered_map<uint64_t, Shape>;

  static void CheckTarget(const std::string& target, const Shapes& shapes) {
    const uint32_t architecture = std::stoul(target.substr(3));
    std::vector<Word> words;
    uint64_t total = 0;
    uint64_t unknown = 0;
    for (const auto& [key, shape] : shapes) {
      words.insert(words.end(), shape.words.begin(), shape.words.end());
      total += shape.count;
      if (Decode(shape.words[0], 0, architecture).instruction_class == InstructionClass::kUnknown) {
        unknown += shape.count;
      }
    }
    const std::vector<std::string> texts = DisassembleWords(words, target);
    std::map<std::string, std::string> wrong;  // One example of each kind of mistake.
    for (size_t i = 0; i < words.size(); ++i) {
      const Instruction decoded = Decode(words[i], i * kInstructionBytes, architecture);
      if (decoded.instruction_class == InstructionClass::kUnknown) {
        std::cout << "unknown: " << texts[i] << "\n";
        continue;
      }
      for (const std::string& property : Disagreements(decoded, texts[i])) {
        wrong.emplace(absl::StrCat(property, " of ", std::string(NameOf(decoded.opcode))),
                      absl::StrCat(texts[i], " = ", absl::Hex(words[i].high(), absl::kZeroPad16),
                                   " ", absl::Hex(words[i].low(), absl::kZeroPad16)));
      }
    }
    std::cout << target << ": " << total << " instructions, " << unknown << " unknown; "
              << shapes.size() << " shapes, checked in " << words.size() << " words\n";
    for (const auto& [mistake, example] : wrong) {
      ADD_FAILURE() << target << ": wrong " << mistake << ", as in " << example;
    }
    EXPECT_LE(unknown * 1000, total) << target << ": more than 0.1% is unknown";
  }

  size_t words_per_shape_;
  size_t kernels_ = 0;
  std::map<std::string, Shapes> targets_;
};

using DecoderAgainstNvdisasm = ToolkitTest;

TEST_F(DecoderAgainstNvdisasm, SamplesOnEveryArchitecture) {
  Census census(32);
  VisitSampleCubins(census.Visitor());
  EXPECT_EQ(census.targets(), std::vector<int>({FPPROBE_ARCHITECTURES}).size());
  census.Check();
}

TEST_F(DecoderAgainstNvdisasm, TestKernels) {
  Census census(32);
  for (const char* build : {"default", "ftz", "approximate", "fast", "relocatable", "debug"}) {
    for (const auto& path : TestCubins("math", build)) {
      const std::string stem = path.stem();
      census.Add(stem.substr(stem.rfind("sm_")), test::ReadWholeFile(path));
    }
  }
  census.Add("sm_90a", test::ReadWholeFile(RegisterSplitCubin()));
  census.Check();
}

TEST_F(DecoderAgainstNvdisasm, ToolkitLibraries) {
  Census census(24);
  VisitLibraryCubins("curand", "sm_", census.Visitor());
  // Cubins are numbered, so this takes every tenth, of all architectures.
  for (const char* library : {"cublas", "cublasLt", "cusparse", "cusolver"}) {
    VisitLibraryCubins(library, "7.sm_", census.Visitor());
  }
  if (census.kernels() == 0 && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "the toolkit's maths libraries are not installed";
  }
  EXPECT_GE(census.kernels(), 2000U);
  census.Check();
}

TEST(DecoderOracle, NoticesEachKindOfMistake) {
  using testing::ElementsAre;
  const CompiledKernel kernel(HopperCubin("math", "default"), "Root");
  const Instruction& product = kernel.instructions[kernel.Find(Opcode::kFmul).at(0)];
  const std::string operands =
      absl::StrCat(" R", product.destination.value, ", R", product.sources[0].value, ", R",
                   product.sources[1].value);
  EXPECT_THAT(Disagreements(product, "FMUL.FTZ" + operands), ElementsAre());
  EXPECT_THAT(Disagreements(product, "FADD.FTZ" + operands), ElementsAre("mnemonic"));
  EXPECT_THAT(Disagreements(product, "@P1 FMUL" + operands), ElementsAre("guard", "ftz"));
  EXPECT_THAT(Disagreements(product, "FMUL.FTZ R200, R201, 2"), ElementsAre("operands"));
  Instruction misfiled = product;
  misfiled.instruction_class = InstructionClass::kFp64;
  EXPECT_THAT(Disagreements(misfiled, "FMUL.FTZ" + operands), ElementsAre("class"));
}

TEST(Decoder, ReportsAnOpcodeThatItLacksAsUnknown) {
  const Instruction decoded = Decode(Word().Set(bits::kOpcode, 0xfff), 0, 90);
  EXPECT_EQ(decoded.instruction_class, InstructionClass::kUnknown);
  EXPECT_EQ(decoded.opcode, Opcode::kUnknown);
}

}  // namespace
}  // namespace fpprobe::sass
