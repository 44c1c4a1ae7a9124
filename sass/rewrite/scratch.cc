#include "sass/rewrite/scratch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sass/isa/float_operations.h"

namespace fpprobe::sass {

std::optional<RegisterPlan> PlanRegisters(const ControlFlow& flow, uint32_t kernel_registers,
                                          uint32_t most_registers, uint32_t count) {
  // R0 and R1 are always the kernel's, and pairs start at even numbers.
  const uint32_t first = (std::max(kernel_registers, 4U) - kReservedRegisters + 1) / 2 * 2;
  const uint32_t registers = first + count + kReservedRegisters;
  if (registers > std::min(most_registers, kMostRegisters)) return std::nullopt;
  // Beyond this, too few warps are left to hide the probes' latency.
  constexpr uint32_t kComfortableRegisters = 96;
  const uint32_t comfortable = std::min(most_registers, kComfortableRegisters);
  return RegisterPlan{.registers = registers,
                      .spare = std::max(comfortable, registers) - registers,
                      .block_scratch = std::vector<ops::Register>(flow.blocks.size(), first)};
}

bool MayWritePredicate(const Instruction& instruction, uint8_t number) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::kR2p) return true;
  // The commonest instructions that hold something else in the two fields.
  if (IsOneOf(opcode, Opcode::kFfma, Opcode::kFadd, Opcode::kFmul, Opcode::kMov, Opcode::kShf,
              Opcode::kDfma, Opcode::kDadd, Opcode::kDmul, Opcode::kMufu, Opcode::kFsel,
              Opcode::kSel, Opcode::kLds, Opcode::kLdc) ||
      instruction.uniform || instruction.access == MemoryAccess::kStore ||
      instruction.flow == Flow::kBranch) {
    return false;
  }
  return instruction.word.Get(bits::kPredicateOut) == number ||
         instruction.word.Get(bits::kSecondPredicateOut) == number;
}

bool MayOverwrite(const Instruction& instruction, const Operand& operand) {
  if (operand.kind == Operand::Kind::kImmediate) return false;
  const InstructionClass kind = instruction.instruction_class;
  const bool decoded = instruction.sources[0].kind != Operand::Kind::kNone;
  // A constant may be addressed through a uniform register.
  if (operand.kind != Operand::Kind::kRegister) return instruction.uniform || !decoded;
  if (instruction.uniform) return false;
  if ((kind == InstructionClass::kTensor && !instruction.Is(Opcode::kHmma)) ||
      instruction.space == MemorySpace::kTexture) {
    return true;
  }
  const Operand& written = instruction.destination;
  if (!written.IsRegister()) return !decoded && instruction.opcode != Opcode::kBssy;
  return written.value < operand.value + operand.registers &&
         operand.value < written.value + ResultRegisters(instruction);
}

ScratchPredicate ChoosePredicate(std::span<const Instruction> instructions) {
  std::array<ScratchPredicate, kTruePredicate> predicates;
  for (uint8_t number = 0; number < kTruePredicate; ++number) {
    ScratchPredicate& predicate = predicates[kTruePredicate - 1 - number];
    predicate.number = number;
    for (const Instruction& instruction : instructions) {
      const bool writes = MayWritePredicate(instruction, number);
      predicate.in_use |= writes || (instruction.guard == number && !instruction.uniform);
      predicate.written_late |=
          writes && (instruction.word.Get(bits::kWriteBarrier) != kNoBarrier ||
                     instruction.instruction_class == InstructionClass::kMemory);
    }
  }
  return *std::ranges::min_element(predicates, {}, [](const ScratchPredicate& predicate) {
    return std::pair(predicate.in_use, predicate.written_late);
  });
}

uint8_t ChooseScoreboard(std::span<const Instruction> instructions) {
  // Sharing with a load from global memory makes a probe wait for that load.
  constexpr uint64_t kSlowWeight = 32;
  std::array<uint64_t, kNoBarrier + 1> cost{};
  for (const Instruction& instruction : instructions) {
    const bool slow = instruction.space == MemorySpace::kGlobal ||
                      instruction.space == MemorySpace::kGeneric ||
                      instruction.opcode == Opcode::kLdgdepbar;
    cost[instruction.word.Get(bits::kWriteBarrier)] += slow ? kSlowWeight : 1;
    cost[instruction.word.Get(bits::kReadBarrier)] += 1;
  }
  return std::min_element(cost.begin(), cost.begin() + kScoreboards) - cost.begin();
}

}  // namespace fpprobe::sass
