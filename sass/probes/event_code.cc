#include "sass/probes/event_code.h"

namespace fpprobe::sass {

using ops::Comparison;
using ops::Register;
using ops::Source;

void AddEventCounting(ProbeContext& context, const EventRange& range, Register classes,
                      std::optional<EventWeight> weight) {
  constexpr uint32_t kNonfiniteBits = 0x55555555;
  Assembler& code = context.code;
  const ops::Predicate flag = context.Flag();
  const uint8_t to_flag = flag.number;
  const Source zero = Source::Of(kZeroRegister);
  const Register address = context.scratch.Address();
  const Register any = address;
  const Register none = address + 1;
  const Register sum = context.scratch.Amount();
  const Register event = context.scratch.Temporary(0);
  const Register events = context.scratch.Temporary(1);
  const Register lanes_left = context.scratch.Temporary(2);
  const Register pattern = context.scratch.Temporary(3);
  const Register lanes = context.scratch.Temporary(4);

  // The nth active lane takes the nth event. Those of non-finite values are mostly not needed.
  code.AwaitProbes();
  code.Add(ops::Ballot(lanes, {}));
  code.Add(ops::TestBits(to_flag, classes, Source::Immediate(kNonfiniteBits)));
  code.Add(ops::Logic(event, lanes, Source::Of(context.scratch.LowerLanes()), kZeroRegister,
                      ops::kA & ops::kB));
  code.Add(ops::Move(events, Source::Immediate(range.events)));
  code.Add(ops::CountBits(event, event));
  code.Add(ops::Any(to_flag, flag));
  code.Add(ops::Select(events, events, Source::Immediate(range.subnormal_events), flag));
  code.Settle();

  const uint32_t next_round = code.size();
  code.AwaitProbes();
  code.Add(ops::CompareAnd(to_flag, classes, Comparison::kNotEqual, zero));
  context.LoadAddress(address, ProbeVariable::kEventTable);
  code.Add(ops::Move(sum, zero));
  code.Add(ops::ScaleAndAdd(address, event, Source::Immediate(sizeof(ValueEvent)), address));
  code.Add(ops::Ballot(lanes_left, flag));
  code.Add(ops::Load64(any, address, range.first_event * sizeof(ValueEvent)));
  code.StallForResults();

  // Lanes with the same classes are counted together.
  const uint32_t next_pattern = code.size();
  code.Add(ops::HighestBit(lanes, lanes_left));
  code.Add(ops::Shuffle(pattern, classes, lanes));
  if (weight) code.Add(ops::Shuffle(weight->temporary, weight->times, lanes));
  code.Add(ops::CompareAnd(to_flag, classes, Comparison::kEqual, Source::Of(pattern)));
  if (weight) {
    code.Add(ops::CompareAnd(to_flag, weight->times, Comparison::kEqual,
                             Source::Of(weight->temporary), flag));
  }
  code.Add(ops::Ballot(lanes, flag));
  code.Add(ops::TestBits(to_flag, pattern, Source::Of(none)));
  code.Add(
      ops::Logic(lanes_left, lanes_left, Source::Of(lanes), kZeroRegister, ops::kA & ~ops::kB));
  code.Add(ops::CountBits(lanes, lanes));
  code.Add(ops::Logic(pattern, pattern, Source::Of(any), kZeroRegister, ops::kA & ops::kB));
  code.Add(ops::CompareAnd(to_flag, pattern, Comparison::kNotEqual, zero, !flag));
  const ops::Op add = weight ? ops::MultiplyAdd(sum, lanes, Source::Of(weight->temporary), sum)
                             : ops::Add(sum, sum, Source::Of(lanes));
  code.Add(add.If(flag));
  code.Add(ops::CompareAnd(to_flag, lanes_left, Comparison::kNotEqual, zero));
  code.Aim(code.Add(ops::Branch().If(flag)), next_pattern);

  code.Add(ops::Ballot(lanes, {}));
  code.Add(ops::CompareAnd(to_flag, event, Comparison::kLess, Source::Of(events)));
  code.Add(ops::ScaleAndAdd(address, event, Source::Immediate(sizeof(uint64_t)),
                            context.scratch.Counters()));
  code.Add(ops::CountBits(lanes, lanes));
  code.Add(ops::CompareAnd(to_flag, sum, Comparison::kNotEqual, zero, flag));
  code.Add(ops::Add(event, event, Source::Of(lanes)));
  code.Add(ops::AtomicAdd64(address, range.first_counter * sizeof(uint64_t), sum).If(flag));
  code.Add(ops::CompareAnd(to_flag, event, Comparison::kLess, Source::Of(events)));
  code.Add(ops::Any(to_flag, flag));
  code.Aim(code.Add(ops::Branch().If(flag)), next_round);
}

}  // namespace fpprobe::sass
