#include "sass/rewrite/count_probes.h"

namespace fpprobe::sass {

using sm90::Source;

CounterSetup AddCounterSetup(ProbeContext& context) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  code.AwaitEverything();
  code.Add(sm90::ReadSpecial(scratch.Amount(), sm90::SpecialRegister::kMultiprocessor));
  code.Add(sm90::ReadSpecial(scratch.LowerLanes(), sm90::SpecialRegister::kLowerLanes));
  context.LoadAddress(scratch.Counters(), AddressLoad::Of::kCounters);
  code.Add(sm90::Move(scratch.One(), Source::Immediate(1)));
  code.Add(sm90::Move(scratch.One() + 1, Source::Immediate(0)));
  code.Add(sm90::Move(scratch.Amount() + 1, Source::Immediate(0)));
  const CounterSetup setup = {
      .pick_copy = code.Add(sm90::Logic(scratch.Amount(), scratch.Amount(), Source::Immediate(0),
                                        kZeroRegister, sm90::kA & sm90::kB)),
      .find_copy =
          code.Add(sm90::ScaleAndAdd(scratch.Counters(), scratch.Amount(), 0, scratch.Counters()))};
  code.Settle();
  return setup;
}

void FinishCounterSetup(const CounterSetup& setup, const CounterMap& counters,
                        std::vector<Word>& words) {
  words[setup.pick_copy].Set(bits::kImmediate, counters.copies - 1);
  words[setup.find_copy].Set(bits::kImmediate, counters.stride * sizeof(uint64_t));
}

uint32_t AddRunProbe(ProbeContext& context) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  const sm90::Predicate skip = context.Flag();
  const sm90::Register lanes = scratch.Amount();
  const uint32_t counter = context.counters.Allocate(2);
  const uint32_t offset = counter * sizeof(uint64_t);

  context.BorrowPredicate();
  code.AwaitProbes();
  code.Add(sm90::Ballot(lanes, {}));
  code.Add(sm90::TestBits(skip.number, lanes, Source::Of(scratch.LowerLanes())));
  sm90::Op count_warp = sm90::AtomicAdd64(scratch.Counters(), offset, scratch.One()).If(!skip);
  count_warp.reads_late = context.scratch_gets_lost;
  code.Add(count_warp);
  code.Add(
      sm90::CompareOr(skip.number, lanes, sm90::Comparison::kEqual, Source::Immediate(~0U), skip));
  code.Add(sm90::CountZeroBits(lanes, lanes).If(!skip));
  code.Add(sm90::AtomicAdd64(scratch.Counters(), offset + sizeof(uint64_t), lanes).If(!skip));
  context.ReturnPredicate();
  return counter;
}

uint32_t AddGuardProbe(ProbeContext& context, const Instruction& next) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  const sm90::Predicate skip = context.Flag();
  const sm90::Register lanes = scratch.Amount();
  const uint32_t counter = context.counters.Allocate(1);

  code.AwaitOperandsOf(next);
  context.BorrowPredicate();
  sm90::Predicate guard{next.guard, next.guard_negated};
  if (next.uniform) {
    code.AwaitPredicates();
    code.Add(sm90::ReadUniformPredicate(skip.number, next.guard));
    guard.number = skip.number;
  }
  code.AwaitProbes();
  code.Add(sm90::Ballot(lanes, guard));
  code.Add(sm90::TestBits(skip.number, lanes, Source::Of(scratch.LowerLanes()), !guard));
  code.Add(sm90::CountBits(lanes, lanes));
  code.Add(sm90::AtomicAdd64(scratch.Counters(), counter * sizeof(uint64_t), lanes).If(!skip));
  context.ReturnPredicate();
  return counter;
}

}  // namespace fpprobe::sass
