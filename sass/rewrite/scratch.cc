#include "sass/rewrite/scratch.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

using RegisterSet = std::bitset<256>;

uint32_t RoundedUp(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit * unit; }

// Errs on the side of too many: where the operands aren't decoded, any field may be a register.
void AddMentionedRegisters(const Instruction& instruction, RegisterSet& set) {
  const auto add = [&](uint64_t first, uint32_t count) {
    for (uint64_t r = first; r < first + count && r < kZeroRegister; ++r) set.set(r);
  };
  const Word word = instruction.word;
  const InstructionClass kind = instruction.instruction_class;
  if (instruction.sources[0].kind != Operand::Kind::kNone && kind != InstructionClass::kMemory) {
    // F2FP and a few others have a third source that isn't decoded.
    if (kind == InstructionClass::kConversion) add(word.Get(bits::kRegisterC), 1);
    for (const Operand& operand : instruction.sources) {
      if (operand.IsRegister()) add(operand.value, operand.registers);
    }
    if (instruction.destination.IsRegister()) add(instruction.destination.value, 2);
    return;
  }
  // These name addresses in the fields that otherwise hold registers.
  if (instruction.target && instruction.mnemonic != "LEPC")
    return add(word.Get(bits::kRegisterA), 2);
  if (instruction.uniform) return;

  constexpr uint32_t kWidestOperand = 4;
  constexpr uint32_t kWidestMatrixOperand = 16;
  const bool warpgroup = instruction.mnemonic.ends_with("GMMA");
  const uint32_t width =
      kind == InstructionClass::kTensor && !warpgroup ? kWidestMatrixOperand : kWidestOperand;
  for (const BitField field :
       {bits::kDestination, bits::kRegisterA, bits::kRegisterB, bits::kRegisterC}) {
    // A wide operand is aligned to its width.
    const uint64_t first = word.Get(field);
    add(first, first % 4 == 0 ? width : 2 - first % 2);
  }
  if (warpgroup) add(word.Get(bits::kDestination), sm90::AccumulatorRegisters(word));
}

// The highest run of `count` registers under `limit` that are not in `used`.
std::optional<ScratchRegisters> FindFreeRun(const RegisterSet& used, uint32_t limit,
                                            uint32_t count) {
  const RegisterSet run = ~RegisterSet() >> (used.size() - count);
  // R1 is the stack pointer.
  for (int first = static_cast<int>(limit - sm90::kReservedRegisters - count) & ~1; first >= 2;
       first -= 2) {
    if ((used & run << first).none()) return ScratchRegisters(first);
  }
  return std::nullopt;
}

// A kernel with setmaxnreg starts all warps alike. Then some give registers up and the others take
// them, and the block has none to spare. So the twin leaves the first kind more, for their probes,
// and gives the second kind less, which works if they don't use all that they ask for.
class SplitRegisterPlanner {
 public:
  SplitRegisterPlanner(std::span<const Instruction> instructions, const ControlFlow& flow,
                       uint32_t start_limit)
      : instructions_(instructions), flow_(flow), start_limit_(start_limit) {}

  std::optional<RegisterPlan> Plan(uint32_t count) {
    FindPhases();
    if (low_limit_ == 0 || high_limit_ == 0 || low_limit_ >= start_limit_ ||
        high_limit_ <= start_limit_) {
      Refuse();
    }
    // Whatever the number of warps of each kind, the pool suffices if the ratio of what one takes
    // to what one gives doesn't grow.
    const uint32_t low = low_limit_ + RoundedUp(count, sm90::kRegisterUnit);
    if (low >= start_limit_) return std::nullopt;
    const uint32_t gain =
        (high_limit_ - start_limit_) * (start_limit_ - low) / (start_limit_ - low_limit_);
    const uint32_t high = start_limit_ + gain / sm90::kRegisterUnit * sm90::kRegisterUnit;

    RegisterSet used_at_start;
    RegisterSet used_when_high;
    for (size_t b = 0; b < flow_.blocks.size(); ++b) {
      if (phases_[b] == kLow || phases_[b] == kUnreached) continue;
      for (uint32_t i = flow_.blocks[b].begin; i < flow_.blocks[b].end; ++i) {
        AddMentionedRegisters(instructions_[i],
                              phases_[b] == kHigh ? used_when_high : used_at_start);
      }
    }
    used_when_high |= used_at_start;
    for (uint32_t r = high - sm90::kReservedRegisters; r < high_limit_ - sm90::kReservedRegisters;
         ++r) {
      if (used_when_high[r]) return std::nullopt;
    }
    const ScratchRegisters when_low(low_limit_ - sm90::kReservedRegisters);
    const auto at_start = FindFreeRun(used_at_start, start_limit_, count);
    const auto when_high = FindFreeRun(used_when_high, high, count);
    if (!at_start || !when_high) return std::nullopt;

    RegisterPlan plan{.registers = start_limit_};
    for (const Phase phase : phases_) {
      plan.block_scratch.push_back(phase == kLow    ? when_low
                                   : phase == kHigh ? *when_high
                                                    : *at_start);
    }
    for (uint32_t i = 0; i < instructions_.size(); ++i) {
      if (const auto change = sm90::ReadRegisterLimitChange(instructions_[i])) {
        plan.limit_changes.emplace(i, change->raises ? RegisterPlan::LimitChange{high, {}}
                                                     : RegisterPlan::LimitChange{low, when_low});
      }
    }
    return plan;
  }

 private:
  // In order of the registers that a warp has. A block that several reach has the least.
  enum Phase : uint8_t { kLow, kStart, kHigh, kUnreached };

  [[noreturn]] static void Refuse() {
    throw Refusal("it uses setmaxnreg in a way that leaves no registers for probes");
  }

  Phase PhaseAfter(uint32_t b) {
    const Block& block = flow_.blocks[b];
    Phase phase = phases_[b];
    for (uint32_t i = block.begin; i < block.end; ++i) {
      const auto change = sm90::ReadRegisterLimitChange(instructions_[i]);
      if (!change) continue;
      uint32_t& limit = change->raises ? high_limit_ : low_limit_;
      // Raising may fail, and is tried in a loop until it doesn't.
      const bool retried = instructions_[block.end - 1].target == block.begin * kInstructionBytes;
      if (phase != kStart || instructions_[i].Guarded() || change->raises != retried ||
          (limit != 0 && limit != change->registers) ||
          change->registers > sm90::kMostRegisters + 1) {
        Refuse();
      }
      limit = change->registers;
      phase = change->raises ? kHigh : kLow;
    }
    return phase;
  }

  void FindPhases() {
    phases_.assign(flow_.blocks.size(), kUnreached);
    std::vector<uint32_t> pending;
    const auto reach = [&](uint32_t block, Phase phase) {
      if (phase >= phases_[block]) return;
      phases_[block] = phase;
      pending.push_back(block);
    };
    const auto callee_entry = [&](const Block& block) {
      return flow_.block_of[*instructions_[block.end - 1].target / kInstructionBytes];
    };
    reach(0, kStart);
    while (!pending.empty()) {
      const uint32_t b = pending.back();
      pending.pop_back();
      const Phase phase = PhaseAfter(b);
      const Block& block = flow_.blocks[b];
      for (const uint32_t successor : block.successors) reach(successor, phase);
      if (block.callee) reach(callee_entry(block), phase);
    }
    for (uint32_t b = 0; b < flow_.blocks.size(); ++b) {
      const Block& block = flow_.blocks[b];
      const Instruction& last = instructions_[block.end - 1];
      if (phases_[b] == kUnreached) continue;
      // Code that uses more can't be run by warps that have given theirs up: the graph is wrong.
      for (uint32_t i = block.begin; i < block.end && phases_[b] == kLow; ++i) {
        const Operand& result = instructions_[i].destination;
        if (result.IsRegister() && instructions_[i].sources[0].kind != Operand::Kind::kNone &&
            result.value >= low_limit_)
          Refuse();
      }
      // A function that both kinds of warp call would put one kind's probes in the other's
      // registers, and a warp must change its limit where the plan expects it to.
      if (block.callee && phases_[callee_entry(block)] != PhaseAfter(b)) Refuse();
      if (last.flow == Flow::kIndirectBranch && phases_[b] == kStart) Refuse();
    }
  }

  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  uint32_t start_limit_;
  uint32_t low_limit_ = 0;
  uint32_t high_limit_ = 0;
  std::vector<Phase> phases_;
};

}  // namespace

std::optional<RegisterPlan> PlanRegisters(std::span<const Instruction> instructions,
                                          const ControlFlow& flow, uint32_t kernel_registers,
                                          uint32_t most_registers, uint32_t count) {
  if (std::ranges::any_of(instructions, [](const Instruction& instruction) {
        return sm90::ReadRegisterLimitChange(instruction).has_value();
      })) {
    return SplitRegisterPlanner(instructions, flow, kernel_registers).Plan(count);
  }
  // R0 and R1 are always the kernel's.
  const uint32_t first = RoundedUp(std::max(kernel_registers, 4U) - sm90::kReservedRegisters, 2);
  const uint32_t registers = first + count + sm90::kReservedRegisters;
  if (registers > std::min(most_registers, sm90::kMostRegisters)) return std::nullopt;
  // Beyond this, too few warps are left to hide the probes' latency.
  constexpr uint32_t kComfortableRegisters = 96;
  const uint32_t comfortable = std::min(most_registers, kComfortableRegisters);
  return RegisterPlan{.registers = registers,
                      .spare = std::max(comfortable, registers) - registers,
                      .block_scratch = std::vector(flow.blocks.size(), ScratchRegisters(first))};
}

bool MayWritePredicate(const Instruction& instruction, uint8_t number) {
  const std::string_view name = instruction.mnemonic;
  if (name == "R2P") return true;
  // The commonest instructions that hold something else in the two fields.
  if (name == "FFMA" || name == "FADD" || name == "FMUL" || name == "MOV" || name == "SHF" ||
      name == "DFMA" || name == "DADD" || name == "DMUL" || name == "MUFU" || name == "FSEL" ||
      name == "SEL" || name == "LDS" || name == "LDC" || instruction.uniform ||
      instruction.access == MemoryAccess::kStore || instruction.flow == Flow::kBranch) {
    return false;
  }
  return instruction.word.Get(bits::kPredicateOut) == number ||
         instruction.word.Get(bits::kSecondPredicateOut) == number;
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
                      instruction.mnemonic == "LDGDEPBAR";
    cost[instruction.word.Get(bits::kWriteBarrier)] += slow ? kSlowWeight : 1;
    cost[instruction.word.Get(bits::kReadBarrier)] += 1;
  }
  return std::min_element(cost.begin(), cost.begin() + sm90::kScoreboards) - cost.begin();
}

}  // namespace fpprobe::sass
