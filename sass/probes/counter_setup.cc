#include "sass/probes/counter_setup.h"

namespace fpprobe::sass {

using ops::Source;

CounterSetup AddCounterSetup(ProbeContext& context) {
  Assembler& code = context.code;
  const ScratchRegisters scratch = context.scratch;
  code.AwaitEverything();
  code.Add(ops::ReadSpecial(scratch.Amount(), ops::SpecialRegister::kMultiprocessor));
  code.Add(ops::ReadSpecial(scratch.LowerLanes(), ops::SpecialRegister::kLowerLanes));
  context.LoadAddress(scratch.Counters(), ProbeVariable::kCounters);
  code.Add(ops::Move(scratch.One(), Source::Immediate(1)));
  code.Add(ops::Move(scratch.One() + 1, Source::Immediate(0)));
  code.Add(ops::Move(scratch.Amount() + 1, Source::Immediate(0)));
  const CounterSetup setup = {
      .pick_copy = code.Add(ops::Logic(scratch.Amount(), scratch.Amount(), Source::Immediate(0),
                                       kZeroRegister, ops::kA & ops::kB)),
      .find_copy = code.Add(ops::ScaleAndAdd(scratch.Counters(), scratch.Amount(),
                                             Source::Immediate(0), scratch.Counters()))};
  code.Settle();
  return setup;
}

void FinishCounterSetup(const CounterSetup& setup, const CounterMap& counters,
                        std::vector<Word>& words) {
  words[setup.pick_copy].Set(bits::kImmediate, counters.copies - 1);
  words[setup.find_copy].Set(bits::kImmediate, counters.stride * sizeof(uint64_t));
}

}  // namespace fpprobe::sass
