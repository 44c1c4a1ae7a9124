#include "sass/probes/count_probes.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace fpprobe::sass {
namespace {

using ops::Source;

uint32_t CountThreads(ProbeContext& context, ops::Predicate condition) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  const ops::Predicate skip = context.Flag();
  const ops::Register lanes = scratch.Amount();
  const uint32_t counter = context.counters.Allocate(1);
  code.AwaitProbes();
  code.Add(ops::Ballot(lanes, condition));
  code.Add(ops::TestBits(skip.number, lanes, Source::Of(scratch.LowerLanes()), !condition));
  code.Add(ops::CountBits(lanes, lanes));
  code.Add(ops::AtomicAdd64(scratch.Counters(), counter * sizeof(uint64_t), lanes).If(!skip));
  return counter;
}

// Returns the first of the two counters of a CounterMap::Run.
uint32_t AddRunProbe(ProbeContext& context) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  const ops::Predicate skip = context.Flag();
  const ops::Register lanes = scratch.Amount();
  const uint32_t counter = context.counters.Allocate(2);
  const uint32_t offset = counter * sizeof(uint64_t);

  context.BorrowPredicate();
  code.AwaitProbes();
  code.Add(ops::Ballot(lanes, {}));
  code.Add(ops::TestBits(skip.number, lanes, Source::Of(scratch.LowerLanes())));
  ops::Op count_warp = ops::AtomicAdd64(scratch.Counters(), offset, scratch.One()).If(!skip);
  count_warp.reads_late = context.scratch_gets_lost;
  code.Add(count_warp);
  code.Add(
      ops::CompareOr(skip.number, lanes, ops::Comparison::kEqual, Source::Immediate(~0U), skip));
  code.Add(ops::CountZeroBits(lanes, lanes).If(!skip));
  code.Add(ops::AtomicAdd64(scratch.Counters(), offset + sizeof(uint64_t), lanes).If(!skip));
  context.ReturnPredicate();
  return counter;
}

// Counts the threads for which the guard of `next` is true. Returns the counter.
uint32_t AddGuardProbe(ProbeContext& context, const Instruction& next) {
  context.code.AwaitOperandsOf(next);
  context.BorrowPredicate();
  ops::Predicate guard{next.guard, next.guard_negated};
  if (next.uniform) {
    context.code.AwaitPredicates();
    guard.number = context.Flag().number;
    context.code.Add(ops::ReadUniformPredicate(guard.number, next.guard));
  }
  const uint32_t counter = CountThreads(context, guard);
  context.ReturnPredicate();
  return counter;
}

// Counts the threads that pass. Returns the counter.
uint32_t AddThreadProbe(ProbeContext& context) {
  context.BorrowPredicate();
  const uint32_t counter = CountThreads(context, {});
  context.ReturnPredicate();
  return counter;
}

class CountProbes : public ProbeWriter {
 public:
  explicit CountProbes(ProbeContext& context)
      : context_(context),
        instructions_(context.section.instructions),
        flow_(context.section.flow),
        has_jump_tables_(
            std::ranges::count(instructions_, Flow::kIndirectBranch, &Instruction::flow) != 0) {}

  void StartBlock(const Block& block) override {
    AddRun(block, AddRunProbe(context_));
    guards_ = {};
  }

  // It runs as often as the block before it.
  void SkipBlock(const Block& block) override {
    AddRun(block, context_.counters.runs.back().counter);
  }

  bool Before(const PassStep& step) override {
    counts_fall_through_ = step.is_site && !CountGuard(step.index);
    for (uint8_t number = 0; number < kTruePredicate; ++number) {
      if (MayWritePredicate(step.instruction, number)) guards_[number].reset();
    }
    return false;
  }

  void After(const PassStep& /*step*/) override {
    if (counts_fall_through_) context_.counters.guards.back().counter = AddThreadProbe(context_);
  }

 private:
  struct CountedGuard {
    uint32_t counter;
    bool negated;
  };

  void AddRun(const Block& block, uint32_t counter) {
    context_.counters.runs.push_back(
        {block.begin * kInstructionBytes, block.end - block.begin, counter});
  }

  // The threads that go on to the next instruction are just those for which the guard is false.
  bool LeavesIfGuardHolds(const Instruction& instruction) const {
    if (instruction.flow != Flow::kBranch && instruction.flow != Flow::kExit) return false;
    Word unguarded = instruction.word;
    unguarded.Set(bits::kGuard, kTruePredicate).Set(bits::kGuardNegated, 0);
    return !Decode(unguarded, 0, context_.code.target().architecture).conditional;
  }

  bool IsOnlyWayIntoNextBlock(uint32_t i) const {
    if (has_jump_tables_ || i + 1 == context_.section.end ||
        instructions_[i].target == (i + 1) * kInstructionBytes)
      return false;
    const Block& next = flow_.blocks[flow_.block_of[i + 1]];
    return next.predecessors.size() == 1 && next.routine == flow_.blocks[flow_.block_of[i]].routine;
  }

  // One counter serves a predicate, and its negation, until something may have changed it. Returns
  // false if the guard has yet to get a counter of the threads that fall through.
  bool CountGuard(uint32_t i) {
    const Instruction& instruction = instructions_[i];
    CounterMap& counters = context_.counters;
    CounterMap::Guard guard{.address = i * kInstructionBytes,
                            .run = static_cast<uint32_t>(counters.runs.size() - 1),
                            .inverted = false};
    bool counted_here = true;
    if (instruction.guard != kTruePredicate && instruction.uniform) {
      guard.counter = AddGuardProbe(context_, instruction);
    } else if (instruction.guard != kTruePredicate && !guards_[instruction.guard] &&
               LeavesIfGuardHolds(instruction)) {
      // That costs a loop nothing until it ends.
      guard.inverted = true;
      guard.falls_into_next_run = counted_here = IsOnlyWayIntoNextBlock(i);
    } else if (instruction.guard != kTruePredicate) {
      std::optional<CountedGuard>& counted = guards_[instruction.guard];
      if (!counted) counted = {AddGuardProbe(context_, instruction), instruction.guard_negated};
      guard.counter = counted->counter;
      guard.inverted = counted->negated != instruction.guard_negated;
    }
    counters.guards.push_back(guard);
    return counted_here;
  }

  ProbeContext& context_;
  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  const bool has_jump_tables_;  // Whose targets are not known.
  std::array<std::optional<CountedGuard>, kTruePredicate> guards_;
  bool counts_fall_through_ = false;
};

}  // namespace

constinit const ProbePass kCountPass = {
    .needs = {.registers = ScratchRegisters::kBasic,
              .is_site = [](const Instruction& instruction) { return instruction.Guarded(); }},
    .make_writer = MakeWriter<CountProbes>};

}  // namespace fpprobe::sass
