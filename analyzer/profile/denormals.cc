#include "analyzer/profile/denormals.h"

#include <array>

#include "analyzer/profile/program.h"
#include "analyzer/profile/promotion.h"
#include "sass/analysis/data_flow.h"
#include "sass/isa/float_bits.h"

namespace fpprobe::analyzer {
namespace {

constexpr uint32_t kInverseTwoPiBits = 0x3e22f983;

bool MultipliesBy(const sass::Instruction& instruction, uint32_t bits) {
  const sass::Operand& factor = instruction.sources[1];
  return instruction.opcode == sass::Opcode::kFmul &&
         factor.kind == sass::Operand::Kind::kImmediate && factor.value == bits;
}

}  // namespace

bool FlushesConvertedDouble(const sass::Instruction& instruction) {
  return instruction.Guarded() && MultipliesBy(instruction, sass::fp32::kSmallestNormal);
}

const char* NameOf(DenormalMode mode) {
  static constexpr std::array kNames = {"unknown", "preserved", "flushed", "mixed"};
  return kNames[static_cast<size_t>(mode)];
}

std::vector<uint32_t> FindConversionFlushes(const Program& program) {
  const sass::DataFlow data_flow(program.instructions, program.flow);
  std::vector<uint32_t> flushes;
  for (uint32_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    if (instruction.opcode == sass::Opcode::kF2f && instruction.sources[0].IsRegister()) {
      const auto input = data_flow.Reaching(i, instruction.sources[0].value).Only();
      if (input && MultipliesBy(program.instructions[*input], sass::fp32::kOne))
        flushes.push_back(*input);
    } else if (FlushesConvertedDouble(instruction)) {
      const auto test = data_flow.ReachingPredicate(i, instruction.guard).Only();
      if (test && TouchesFp64(program.instructions[*test]))
        flushes.insert(flushes.end(), {*test, i});
    }
  }
  return flushes;
}

DenormalMode InferDenormalMode(const Program& program) {
  bool flushes = false;
  bool preserves = false;
  for (size_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    const sass::Opcode opcode = instruction.opcode;
    if (!sass::IsOneOf(opcode, sass::Opcode::kFadd, sass::Opcode::kFmul, sass::Opcode::kFfma) ||
        !program.IsOwn(i) || !program.Reachable(i)) {
      continue;
    }
    // These two have no .FTZ in either mode. The first scales an angle for MUFU.SIN or MUFU.COS.
    if (MultipliesBy(instruction, kInverseTwoPiBits) || FlushesConvertedDouble(instruction))
      continue;
    (instruction.FlushesInputs() ? flushes : preserves) = true;
  }
  if (flushes) return preserves ? DenormalMode::kMixed : DenormalMode::kFlushed;
  return preserves ? DenormalMode::kPreserved : DenormalMode::kUnknown;
}

}  // namespace fpprobe::analyzer
