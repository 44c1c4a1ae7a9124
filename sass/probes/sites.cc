#include "sass/probes/sites.h"

#include <algorithm>
#include <array>

#include "sass/isa/modifiers.h"

namespace fpprobe::sass {
namespace {

constexpr auto kPlainAccesses =
    std::to_array({Opcode::kLdg, Opcode::kStg, Opcode::kAtomg, Opcode::kRedg, Opcode::kLd,
                   Opcode::kSt, Opcode::kAtom, Opcode::kLds, Opcode::kSts, Opcode::kAtoms});

}  // namespace

bool IsValueSite(const Instruction& instruction) {
  return !(instruction.guard == kTruePredicate && instruction.guard_negated) &&
         !FloatWorkOf(instruction).operations.empty();
}

bool NeedsClassifying(const FloatElement& element) {
  const Operand& operand = element.operand;
  if (operand.kind != Operand::Kind::kImmediate) return !operand.IsZeroRegister();
  const FloatFormat format = FormatOf(element.type);
  const int fraction_bits = format.fraction_bits - (operand.IsDouble() ? 32 : 0);
  const uint32_t all_ones = (1U << format.exponent_bits) - 1;
  const uint32_t exponent = operand.value >> fraction_bits & all_ones;
  return exponent == all_ones || (exponent == 0 && operand.value << (32 - fraction_bits) != 0);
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
