#include "sass/rewrite/uniform_scratch.h"

#include <bitset>

namespace fpprobe::sass {
namespace {

bool MayWriteUniforms(const Instruction& instruction) {
  return instruction.uniform ||
         instruction.Is(Opcode::kR2ur, Opcode::kVoteu, Opcode::kRedux, Opcode::kElect);
}

}  // namespace

UniformScratch FindUniformScratch(std::span<const Instruction> instructions,
                                  uint32_t architecture) {
  std::bitset<1 << bits::kDestination.width> registers;
  std::bitset<1 << bits::kPredicateOut.width> predicates;
  std::bitset<1 << bits::kPredicateOut.width> late;
  for (const Instruction& instruction : instructions) {
    if (IsWarpgroupProduct(instruction.opcode)) late.set(instruction.InputPredicate());
    if (!MayWriteUniforms(instruction)) continue;
    if (instruction.word.Get(bits::kWriteBarrier) != kNoBarrier) {
      late.set(instruction.word.Get(bits::kPredicateOut));
    }
    // It may be the first of a pair.
    const uint64_t written = instruction.word.Get(bits::kDestination);
    registers.set(written).set(written | 1);
    if (instruction.opcode == Opcode::kUr2up) predicates.set();
    predicates.set(instruction.word.Get(bits::kPredicateOut));
    predicates.set(instruction.word.Get(bits::kSecondPredicateOut));
  }
  UniformScratch scratch;
  for (uint8_t number = 0; number < ArchitectureOf(architecture).zero_uniform_register; ++number) {
    if (!registers[number]) scratch.registers.push_back(number);
  }
  for (uint8_t number = 0; number < kTruePredicate; ++number) {
    if (!predicates[number]) scratch.predicates.push_back(number);
    if (!late[number]) scratch.predicates_to_borrow.push_back(number);
  }
  return scratch;
}

}  // namespace fpprobe::sass
