#include "sass/rewrite/assembler.h"

#include <algorithm>
#include <utility>

#include "sass/isa/branch_target.h"
#include "sass/isa/float_operations.h"

namespace fpprobe::sass {
namespace {

bool IsPlainArithmetic(const Instruction& instruction) {
  return !instruction.uniform && (instruction.instruction_class == InstructionClass::kFp32 ||
                                  instruction.instruction_class == InstructionClass::kFp64 ||
                                  instruction.instruction_class == InstructionClass::kInteger);
}

// Absent where only a scoreboard tells when the result is ready.
std::optional<int> LatencyOf(const Instruction& instruction, const Target::Latencies& latencies) {
  if (instruction.Is(Opcode::kHmma)) return latencies.matrix;
  if (instruction.instruction_class == InstructionClass::kFp16 || instruction.Is(Opcode::kF2fp)) {
    return latencies.half;
  }
  if (!IsPlainArithmetic(instruction)) return std::nullopt;
  return instruction.instruction_class == InstructionClass::kFp64 ? latencies.fp64
                                                                  : latencies.result;
}

}  // namespace

uint32_t Assembler::Append(Word word, bool may_stall_longer) {
  if (word.Get(bits::kWriteBarrier) != kNoBarrier || word.Get(bits::kReadBarrier) != kNoBarrier) {
    scoreboard_set_at_ = now_;
  }
  last_at_ = now_;
  now_ += std::max<int64_t>(static_cast<int64_t>(word.Get(bits::kStallCycles)), 1);
  last_may_stall_longer_ = may_stall_longer && word.Get(bits::kStallCycles) != 0;
  words_.push_back(word);
  return words_.size() - 1;
}

void Assembler::StallUntil(int64_t cycle) {
  while (now_ < cycle) {
    if (!last_may_stall_longer_) {
      Word nop = target_.Encode(Operation::kNop, ops::Nop().operands);
      Append(nop.Set(bits::kStallCycles, 1).Set(bits::kNoYield, 1), true);
    }
    const auto stall = static_cast<int64_t>(words_.back().Get(bits::kStallCycles));
    const int64_t more = std::min(cycle - now_, kLongestStall - stall);
    words_.back().Set(bits::kStallCycles, stall + more);
    if (stall + more > target_.latencies.longest_stall_without_yield) {
      words_.back().Set(bits::kNoYield, 0);
    }
    now_ += more;
    if (now_ < cycle) last_may_stall_longer_ = false;
  }
}

void Assembler::NoteWait(uint8_t mask) {
  if ((mask & in_use_) == 0) return;
  in_use_ &= ~mask;
  const bool own = (mask >> scoreboard_ & 1) != 0;
  for (RegisterState& state : registers_) {
    state.scoreboards &= ~mask;
    state.read_late &= !own;
  }
}

int64_t Assembler::OperandsReadyAt(const ops::Op& op) const {
  const Target::Latencies& latency = target_.latencies;
  int64_t cycle = 0;
  for (const ops::Register number : op.reads) {
    const RegisterState& state = registers_[number];
    const int head_start =
        state.writer == op.operation ? latency.result - latency.same_operation : 0;
    cycle = std::max(cycle, state.ready_at - head_start);
  }
  const bool computes = op.operation == Operation::kCompareUnsigned ||
                        op.operation == Operation::kLogic || op.operation == Operation::kSelect;
  if (const std::optional<int64_t> written = predicate_written_at_[op.guard]) {
    cycle = std::max(cycle, *written + latency.predicate);
  }
  if (const std::optional<int64_t> written = predicate_written_at_[op.reads_predicate]) {
    cycle = std::max(cycle, *written + (computes ? latency.result : latency.predicate));
  }
  return cycle;
}

uint32_t Assembler::Add(const ops::Op& op) {
  const auto own = static_cast<uint8_t>(1 << scoreboard_);
  int64_t start = std::max(not_before_, OperandsReadyAt(op));
  uint8_t waits = std::exchange(wait_mask_, 0);
  for (const ops::Register number : op.reads) waits |= registers_[number].scoreboards;
  for (const ops::Register number : op.writes) {
    // Pipes differ in length, so a second write must not overtake the first.
    start = std::max(start, registers_[number].ready_at - target_.latencies.cross_pipe);
    waits |= registers_[number].scoreboards | (registers_[number].read_late ? own : 0);
  }
  if (waits != 0) start = std::max(start, scoreboard_set_at_ + target_.latencies.scoreboard);
  StallUntil(start);
  NoteWait(waits);

  Word word = target_.Encode(op.operation, op.operands);
  word.Set(bits::kWaitMask, waits).Set(bits::kNoYield, 1).Set(bits::kStallCycles, op.stall);
  if (op.writes_late) word.Set(bits::kWriteBarrier, scoreboard_);
  if (op.writes_late || op.reads_late) in_use_ |= own;
  if (op.reads_late) word.Set(bits::kReadBarrier, scoreboard_);
  for (const ops::Register number : op.reads) {
    registers_[number].read_late |= op.reads_late || op.writes_late;
  }
  for (const ops::Register number : op.writes) {
    registers_[number] = {now_ + target_.latencies.result, op.writes_late ? own : uint8_t{0}, false,
                          op.operation};
  }
  registers_[kZeroRegister] = {};
  settled_at_ = std::max(settled_at_, now_ + target_.latencies.result);
  if (op.writes_predicate != kTruePredicate) {
    predicate_written_at_[op.writes_predicate] = now_;
    settled_at_ = now_ + target_.latencies.predicate;
  }
  const bool branches = op.operation == Operation::kBranch ||
                        op.operation == Operation::kBranchIfAll ||
                        op.operation == Operation::kBranchIfUniform;
  return Append(word, /*may_stall_longer=*/!branches);
}

void Assembler::AddUnchanged(std::span<const Word> words) {
  for (const Word word : words) Append(word, /*may_stall_longer=*/false);
}

uint32_t Assembler::AddOriginal(const Instruction& instruction, bool result_is_read) {
  Word word = instruction.word;
  // The next instruction may now be another, which must not find stale operands in the cache.
  word.Set(bits::kReuse, 0);
  NoteWait(word.Get(bits::kWaitMask));
  const std::optional<int> latency = LatencyOf(instruction, target_.latencies);
  // The next instruction in such a pipe gets the result long before a probe of its inputs can.
  const bool forwards = latency && !IsPlainArithmetic(instruction);
  if ((result_is_read || forwards) && instruction.destination.IsRegister()) {
    // ptxas leaves the scoreboard off where that of a later instruction in the same pipe serves.
    if (!latency && word.Get(bits::kWriteBarrier) == kNoBarrier) {
      word.Set(bits::kWriteBarrier, scoreboard_);
    }
    const uint64_t barrier = word.Get(bits::kWriteBarrier);
    in_use_ |= 1 << barrier;
    const uint32_t first = instruction.destination.value;
    for (uint32_t r = first; r < first + ResultRegisters(instruction) && r < kZeroRegister; ++r) {
      registers_[r] = {now_ + latency.value_or(target_.latencies.result),
                       static_cast<uint8_t>(barrier != kNoBarrier ? 1 << barrier : 0)};
    }
  }
  last_original_at_ = now_;
  return Append(word, IsPlainArithmetic(instruction));
}

void Assembler::AwaitOperandsOf(const Instruction& instruction) {
  wait_mask_ |= instruction.word.Get(bits::kWaitMask);
  AwaitOtherPipes();
}

void Assembler::AwaitOtherPipes() {
  not_before_ = std::max(not_before_, now_ + target_.latencies.cross_pipe);
}

void Assembler::AwaitEverything() {
  wait_mask_ = (1 << kScoreboards) - 1;
  not_before_ = std::max(not_before_, now_ + kLongestStall);
}

void Assembler::AwaitPredicates() {
  not_before_ = std::max(not_before_, last_original_at_ + kLongestStall);
}

void Assembler::Settle() {
  const bool pending = std::ranges::any_of(registers_, [&](const RegisterState& state) {
    return (state.scoreboards >> scoreboard_ & 1) != 0;
  });
  if (pending) {
    AwaitProbes();
    Add(ops::Nop());
  }
  StallForResults();
}

void Assembler::Aim(uint32_t at, int64_t to) {
  words_[at] =
      WithRelativeDistance(words_[at], target_.architecture, (to - at - 1) * kInstructionBytes);
}

}  // namespace fpprobe::sass
