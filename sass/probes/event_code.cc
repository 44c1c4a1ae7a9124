#include "sass/probes/event_code.h"

namespace fpprobe::sass {

using ops::Comparison;
using ops::Register;
using ops::Source;

namespace {

// Turns the classes in `pattern` from ValueCheck's encoding into the one that `event` goes by.
void AddDecoding(ProbeContext& context, const EventRange& range, Register event, Register pattern,
                 Register infinite) {
  using ops::kA, ops::kB, ops::kC;
  Assembler& code = context.code;
  const ops::Predicate is_finite = context.Flag();
  const Source upper = Source::Immediate(range.upper_bits);
  code.Add(ops::CompareAnd(is_finite.number, event, Comparison::kLess,
                           Source::Immediate(range.finite_events)));
  code.Add(ops::Add(infinite, pattern, Source::Of(pattern)));
  code.Add(ops::Logic(infinite, pattern, upper, infinite, kA & kB & kC));
  code.Add(ops::Logic(pattern, pattern, upper, kZeroRegister, kA & ~kB).If(!is_finite));
  code.Add(ops::Logic(pattern, pattern, Source::Of(infinite), kZeroRegister, kA ^ kB));
  code.Add(ops::ShiftIn(infinite, kZeroRegister, infinite, 31));
  code.Add(
      ops::Logic(pattern, pattern, Source::Of(infinite), kZeroRegister, kA ^ kB).If(!is_finite));
}

}  // namespace

void AddEventCounting(ProbeContext& context, const EventRange& range, Register classes,
                      std::optional<EventWeight> weight) {
  Assembler& code = context.code;
  const ops::Predicate flag = context.Flag();
  const uint8_t to_flag = flag.number;
  const Source zero = Source::Of(kZeroRegister);
  const Register address = context.scratch.Address();
  const Register any = address;
  const Register none = address + 1;
  const Register sum = context.scratch.Amount();
  const Register event = context.scratch.Temporary(0);
  const Register spare = context.scratch.Temporary(1);
  const Register lanes_left = context.scratch.Temporary(2);
  const Register pattern = context.scratch.Temporary(3);
  const Register lanes = context.scratch.Temporary(4);

  // The nth active lane takes the nth event.
  code.AwaitProbes();
  code.Add(ops::Ballot(lanes, {}));
  code.Add(ops::Logic(event, lanes, Source::Of(context.scratch.LowerLanes()), kZeroRegister,
                      ops::kA & ops::kB));
  code.Add(ops::CountBits(event, event));
  code.Settle();

  const uint32_t next_round = code.size();
  code.AwaitProbes();
  code.Add(ops::CompareAnd(to_flag, classes, Comparison::kNotEqual, zero));
  context.LoadAddress(address, ProbeVariable::kEventTable);
  code.Add(ops::Move(sum, zero));
  code.Add(ops::ScaleAndAdd(address, event, Source::Immediate(sizeof(EventMasks)), address));
  code.Add(ops::Ballot(lanes_left, flag));
  code.Add(ops::Load64(any, address, range.first_event * sizeof(EventMasks)));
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
  AddDecoding(context, range, event, pattern, spare);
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

  // The events of values that aren't finite are mostly not needed.
  const Register events = spare;
  code.Add(ops::TestBits(to_flag, classes, Source::Immediate(range.upper_bits >> 1)));
  code.Add(ops::Move(events, Source::Immediate(range.events)));
  code.Add(ops::Any(to_flag, flag));
  code.Add(ops::Select(events, events, Source::Immediate(range.finite_events), flag));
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
