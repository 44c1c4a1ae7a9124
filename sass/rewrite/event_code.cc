#include "sass/rewrite/event_code.h"

namespace fpprobe::sass {

using sm90::Comparison;
using sm90::Register;
using sm90::Source;

void AddEventCounting(ProbeContext& context, const EventRange& range, Register classes,
                      std::optional<EventWeight> weight) {
  constexpr uint32_t kNonfiniteBits = 0x55555555;
  Assembler& code = context.code;
  const sm90::Predicate flag = context.Flag();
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
  code.Add(sm90::Ballot(lanes, {}));
  code.Add(sm90::TestBits(to_flag, classes, Source::Immediate(kNonfiniteBits)));
  code.Add(sm90::Logic(event, lanes, Source::Of(context.scratch.LowerLanes()), kZeroRegister,
                       sm90::kA & sm90::kB));
  code.Add(sm90::Move(events, Source::Immediate(range.events)));
  code.Add(sm90::CountBits(event, event));
  code.Add(sm90::Any(to_flag, flag));
  code.Add(sm90::Select(events, events, Source::Immediate(range.subnormal_events), flag));
  code.Settle();

  const uint32_t next_round = code.size();
  code.AwaitProbes();
  code.Add(sm90::CompareAnd(to_flag, classes, Comparison::kNotEqual, zero));
  context.LoadAddress(address, AddressLoad::Of::kEventTable);
  code.Add(sm90::Move(sum, zero));
  code.Add(sm90::ScaleAndAdd(address, event, sizeof(ValueEvent), address));
  code.Add(sm90::Ballot(lanes_left, flag));
  code.Add(sm90::Load64(any, address, range.first_event * sizeof(ValueEvent)));
  code.StallForResults();

  // Lanes with the same classes are counted together.
  const uint32_t next_pattern = code.size();
  code.Add(sm90::HighestBit(lanes, lanes_left));
  code.Add(sm90::Shuffle(pattern, classes, lanes));
  if (weight) code.Add(sm90::Shuffle(weight->temporary, weight->times, lanes));
  code.Add(sm90::CompareAnd(to_flag, classes, Comparison::kEqual, Source::Of(pattern)));
  if (weight) {
    code.Add(sm90::CompareAnd(to_flag, weight->times, Comparison::kEqual,
                              Source::Of(weight->temporary), flag));
  }
  code.Add(sm90::Ballot(lanes, flag));
  code.Add(sm90::TestBits(to_flag, pattern, Source::Of(none)));
  code.Add(
      sm90::Logic(lanes_left, lanes_left, Source::Of(lanes), kZeroRegister, sm90::kA & ~sm90::kB));
  code.Add(sm90::CountBits(lanes, lanes));
  code.Add(sm90::Logic(pattern, pattern, Source::Of(any), kZeroRegister, sm90::kA & sm90::kB));
  code.Add(sm90::CompareAnd(to_flag, pattern, Comparison::kNotEqual, zero, !flag));
  const sm90::Op add = weight ? sm90::MultiplyAdd(sum, lanes, weight->temporary, sum)
                              : sm90::Add(sum, sum, Source::Of(lanes));
  code.Add(add.If(flag));
  code.Add(sm90::CompareAnd(to_flag, lanes_left, Comparison::kNotEqual, zero));
  code.Aim(code.Add(sm90::Branch().If(flag)), next_pattern);

  code.Add(sm90::Ballot(lanes, {}));
  code.Add(sm90::CompareAnd(to_flag, event, Comparison::kLess, Source::Of(events)));
  code.Add(sm90::ScaleAndAdd(address, event, sizeof(uint64_t), context.scratch.Counters()));
  code.Add(sm90::CountBits(lanes, lanes));
  code.Add(sm90::CompareAnd(to_flag, sum, Comparison::kNotEqual, zero, flag));
  code.Add(sm90::Add(event, event, Source::Of(lanes)));
  code.Add(sm90::AtomicAdd64(address, range.first_counter * sizeof(uint64_t), sum).If(flag));
  code.Add(sm90::CompareAnd(to_flag, event, Comparison::kLess, Source::Of(events)));
  code.Add(sm90::Any(to_flag, flag));
  code.Aim(code.Add(sm90::Branch().If(flag)), next_round);
}

}  // namespace fpprobe::sass
