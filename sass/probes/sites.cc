#include "sass/probes/sites.h"

#include <algorithm>
#include <array>

#include "sass/isa/float_bits.h"
#include "sass/isa/modifiers.h"

namespace fpprobe::sass {
namespace {

constexpr auto kPlainAccesses =
    std::to_array({Opcode::kLdg, Opcode::kStg, Opcode::kAtomg, Opcode::kRedg, Opcode::kLd,
                   Opcode::kSt, Opcode::kAtom, Opcode::kLds, Opcode::kSts, Opcode::kAtoms});

}  // namespace

// Comparisons and selections are left out: compilers also use them on the halves of doubles.
bool IsValueSite(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (instruction.uniform || (instruction.guard == kTruePredicate && instruction.guard_negated)) {
    return false;
  }
  switch (instruction.instruction_class) {
    case InstructionClass::kFp32:
      return IsOneOf(opcode, Opcode::kFadd, Opcode::kFmul, Opcode::kFfma, Opcode::kFmnmx,
                     Opcode::kFchk);
    case InstructionClass::kFp64:
      return opcode != Opcode::kDsetp;
    case InstructionClass::kSpecialFunction:
    case InstructionClass::kConversion:
      return instruction.sources[0].type == ValueType::kFp32 || instruction.sources[0].IsDouble();
    default:
      return false;
  }
}

bool NeedsClassifying(const Operand& operand) {
  if (operand.type != ValueType::kFp32 && !operand.IsDouble()) return false;
  if (operand.kind == Operand::Kind::kRegister) return operand.IsRegister();
  if (operand.kind != Operand::Kind::kImmediate) return true;
  const uint32_t exponent_bits = operand.IsDouble() ? 0x7ff00000 : fp32::kInfinity;
  const uint32_t exponent = operand.value & exponent_bits;
  return exponent == exponent_bits || (exponent == 0 && operand.value << 1 != 0);
}

bool IsAccessSite(const Instruction& instruction) {
  return instruction.Is(Opcode::kLdsm, Opcode::kStsm) ||
         std::ranges::find(kPlainAccesses, instruction.opcode) != kPlainAccesses.end();
}

std::optional<AccessPattern> PatternOf(const Target& target, const Instruction& instruction) {
  if (!IsAccessSite(instruction)) return std::nullopt;
  const Word word = instruction.word;
  AccessPattern pattern{.base = static_cast<ops::Register>(word.Get(bits::kRegisterA)),
                        .guard = {instruction.guard, instruction.guard_negated}};
  const auto offset = static_cast<uint32_t>(word.Get(bits::kMemoryOffset));
  if (instruction.Is(Opcode::kLdsm, Opcode::kStsm)) {
    // With fewer than four matrices, some lanes' addresses mean nothing.
    if (word.Get(bits::kLog2Matrices) != 2) return std::nullopt;
    pattern.bank_bytes = 4 * kBankBytes;
  } else if (instruction.space == MemorySpace::kShared) {
    if (word.Get(bits::kSharedScale) != 0) return std::nullopt;
    pattern.bank_bytes = std::max<uint32_t>(instruction.access_bytes, kBankBytes);
  } else if (word.Get(bits::kUsesUniformRegister) != 0 &&
             word.Get(target.fields.has_descriptor) == 0) {
    return std::nullopt;
  }
  pattern.offset = offset % (pattern.bank_bytes != 0 ? pattern.bank_bytes : kSectorBytes);
  return pattern;
}

}  // namespace fpprobe::sass
