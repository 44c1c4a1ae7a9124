#include "sass/rewrite/stack_pointer.h"

#include <algorithm>

#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

// As a number, or as the second half of a pair.
bool TakesStackPointerForData(const Instruction& instruction) {
  const auto takes = [](const Operand& operand) {
    return operand.IsRegister() &&
           ((operand.value == 0 && operand.registers > 1) ||
            (operand.value == kStackPointer && operand.type != ValueType::kOther));
  };
  const Operand& result = instruction.destination;
  return takes(result) || std::ranges::any_of(instruction.sources, takes) ||
         (instruction.instruction_class == InstructionClass::kTensor && result.IsRegister() &&
          result.value <= kStackPointer);
}

}  // namespace

void CheckStackPointer(std::span<const Instruction> instructions) {
  const auto first = std::ranges::find_if(instructions, MayMoveStackPointer);
  const bool loads_it =
      first != instructions.end() && first->word.Get(bits::kForm) == form::kConstantB;
  if (!loads_it || std::ranges::any_of(instructions, TakesStackPointerForData)) {
    throw Refusal("it has no stack pointer that a sampling twin could borrow");
  }
}

bool MayMoveStackPointer(const Instruction& instruction) {
  return !instruction.uniform && instruction.flow == Flow::kNext &&
         instruction.word.Get(bits::kDestination) == kStackPointer;
}

bool MayUseStackPointer(const Instruction& instruction) {
  if (instruction.uniform || instruction.flow != Flow::kNext) return false;
  const Word word = instruction.word;
  const bool b_is_immediate =
      std::ranges::count(instruction.sources, Operand::Kind::kImmediate, &Operand::kind) != 0;
  return MayMoveStackPointer(instruction) || word.Get(bits::kRegisterA) == kStackPointer ||
         word.Get(bits::kRegisterC) == kStackPointer ||
         (!b_is_immediate && word.Get(bits::kRegisterB) == kStackPointer);
}

}  // namespace fpprobe::sass
