// Instructions by class, for a kernel and for each of its source lines.
#pragma once

#include <array>
#include <map>

#include "analyzer/model/run.h"
#include "analyzer/profile/source_lines.h"
#include "sass/isa/instruction.h"

namespace fpprobe::analyzer {

struct Program;

struct MixColumn {
  sass::InstructionClass instruction_class;
  const char* id;
  const char* title;
};

inline constexpr std::array<MixColumn, 12> kMixColumns = {{
    {sass::InstructionClass::kFp16, "fp16", "FP16"},
    {sass::InstructionClass::kFp32, "fp32", "FP32"},
    {sass::InstructionClass::kFp64, "fp64", "FP64"},
    {sass::InstructionClass::kConversion, "conversion", "conversion"},
    {sass::InstructionClass::kSpecialFunction, "special_function", "special function"},
    {sass::InstructionClass::kTensor, "tensor", "tensor"},
    {sass::InstructionClass::kInteger, "integer", "integer"},
    {sass::InstructionClass::kMove, "move", "move"},
    {sass::InstructionClass::kMemory, "memory", "memory"},
    {sass::InstructionClass::kControl, "control", "control"},
    {sass::InstructionClass::kOther, "other", "other"},
    {sass::InstructionClass::kUnknown, "unknown", "unknown"},
}};

struct Mix {
  double total = 0;
  std::array<double, kMixColumns.size()> by_class = {};

  void Add(const sass::Instruction& instruction, double count);
  void Add(sass::InstructionClass of, double count);
  void AddScaled(const Mix& more, double factor);
  double operator[](sass::InstructionClass of) const { return by_class[static_cast<size_t>(of)]; }
};

struct KernelMix {
  Mix all;
  std::map<SourceLine, Mix> by_line;  // Known lines only.
};

// The decoder's class, except that loading a constant is a move whatever unit does it.
sass::InstructionClass ClassOf(const sass::Instruction& instruction);

// Whether it adds or multiplies floating-point values.
bool IsArithmetic(const sass::Instruction& instruction);

// Each instruction in the code once, less padding.
KernelMix StaticMix(const Program& program);
// A launch's, by thread, with the guard true.
KernelMix ExecutedMix(const Program& program, const Counts& counts);
// The samples that found each instruction being issued.
KernelMix SampledMix(const Program& program, const Samples& samples);

}  // namespace fpprobe::analyzer
