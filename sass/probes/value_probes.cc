#include "sass/probes/value_probes.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/isa/float_bits.h"
#include "sass/probes/event_code.h"
#include "sass/probes/sites.h"
#include "sass/probes/streaks.h"

namespace fpprobe::sass {
namespace {

using ops::Comparison;
using ops::Register;
using ops::Source;

constexpr size_t kValuesPerSegment = 16;
// Classifying several values together hides the latency of each.
constexpr size_t kValuesPerBatch = 4;

bool HasResult(const PassStep& step) {
  return step.is_site && NeedsClassifying(step.instruction.destination);
}

// In a loop with no other inside it, or in a function that a loop may call.
bool IsHot(const ControlFlow& flow, const Block& block) {
  if (!block.loop) return block.routine != 0 && !flow.loops.empty();
  return flow.loops[*block.loop].innermost;
}

class ValueProbes : public ProbeWriter {
 public:
  explicit ValueProbes(ProbeContext& context)
      : context_(context), streaks_(context), table_(context.event_table) {
    context.counters.values_checked = true;
  }

  void StartBlock(const Block& block) override {
    in_hot_block_ = IsHot(context_.section.flow, block);
    earlier_.clear();
  }
  // Closes the segment, and counts what its checks found.
  void Flush() override;
  bool Before(const PassStep& step) override;
  void After(const PassStep& step) override;
  void AddOutOfLine() override;
  void AddEntry() override { streaks_.AddStart(); }

 private:
  // Where an earlier segment of the block left a value's class.
  struct KnownClass {
    ops::Register classes;
    uint32_t bits_above;
  };
  struct Value {
    Operand operand;
    const Instruction* instruction;  // That reads or writes it.
    ops::Predicate guard;
    bool current = true;  // The operand still holds it.
    std::optional<KnownClass> known;
  };
  struct Site {
    uint32_t address;
    std::vector<uint32_t> inputs;  // Indices into `values_`.
    std::optional<uint32_t> result;
  };
  struct Segment {
    ScratchRegisters scratch;
    EventRange range;
    uint32_t branch;  // Leaves the main line, to which the counting code returns after it.
  };

  uint32_t ValueOf(const Instruction& instruction, const Operand& operand);
  // Those before index `end`.
  void ClassifyPending(size_t end = SIZE_MAX);
  // And values whose class is known.
  void ClassifyFloats(size_t count);
  void ClassifyDouble(const Value& value);
  ops::Register InRegister(const Value& value, uint32_t part, ops::Register temporary);
  void ShiftIn(const Value& value, ops::Register from, uint32_t bits);
  EventRange ListEvents();
  void AddTest(const EventRange& range);

  ProbeContext& context_;
  Streaks streaks_;
  std::vector<ValueEvent>& table_;
  std::vector<Value> values_;
  std::vector<Value> earlier_;  // Those that are current and known.
  size_t classified_ = 0;
  bool in_hot_block_ = false;
  bool classes_started_ = false;
  bool has_new_inputs_ = false;  // The instruction between Before and After has.
  std::vector<Site> sites_;
  std::vector<Segment> segments_;
};

uint32_t ValueProbes::ValueOf(const Instruction& instruction, const Operand& operand) {
  const ops::Predicate guard{instruction.guard, instruction.guard_negated};
  for (uint32_t i = 0; i < values_.size(); ++i) {
    if (values_[i].current && values_[i].operand == operand && values_[i].guard == guard) return i;
  }
  const auto seen = std::ranges::find_if(earlier_, [&](const Value& value) {
    return value.operand == operand && (value.guard == guard || value.guard == ops::Predicate{});
  });
  values_.push_back(
      {operand, &instruction, guard, true, seen != earlier_.end() ? seen->known : std::nullopt});
  return values_.size() - 1;
}

bool ValueProbes::Before(const PassStep& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.flow == Flow::kExit) streaks_.AddExit(instruction);
  has_new_inputs_ = false;
  const bool has_result = HasResult(step);
  if (step.is_site) {
    const size_t known = values_.size();
    Site site{.address = step.Address()};
    const auto find_inputs = [&] {
      site.inputs.clear();
      for (const Operand& source : instruction.sources) {
        if (NeedsClassifying(source)) site.inputs.push_back(ValueOf(instruction, source));
      }
    };
    find_inputs();
    has_new_inputs_ = values_.size() > known;
    if (values_.size() + (has_result ? 1 : 0) > kValuesPerSegment ||
        sites_.size() == kValuesPerSegment) {
      values_.resize(known);
      Flush();
      find_inputs();
      has_new_inputs_ = true;
    }
    sites_.push_back(std::move(site));
  }

  const auto is_changed = [&](const Value& value) {
    return MayOverwrite(instruction, value.operand) ||
           (value.guard.number != kTruePredicate &&
            MayWritePredicate(instruction, value.guard.number));
  };
  std::erase_if(earlier_, is_changed);
  size_t about_to_be_lost = 0;  // One more than the index of the last such value.
  for (size_t i = 0; i < values_.size(); ++i) {
    Value& value = values_[i];
    value.current &= !is_changed(value);
    if (!value.current) about_to_be_lost = i + 1;
  }
  if (about_to_be_lost > classified_) {
    if (has_new_inputs_) context_.code.AwaitOperandsOf(instruction);
    ClassifyPending(about_to_be_lost);
  }
  return has_result;
}

void ValueProbes::After(const PassStep& step) {
  if (has_new_inputs_) context_.code.AwaitOtherPipes();
  if (HasResult(step)) {
    sites_.back().result = ValueOf(step.instruction, step.instruction.destination);
  }
  // The newest result is not ready yet, so it waits for the next batch.
  if (values_.size() - classified_ > kValuesPerBatch) ClassifyPending(values_.size() - 1);
}

Register ValueProbes::InRegister(const Value& value, uint32_t part, Register temporary) {
  if (value.operand.kind == Operand::Kind::kRegister) return value.operand.value + part;
  context_.code.Add(ops::Move(temporary, Source::Part(*value.instruction, value.operand, part)));
  return temporary;
}

void ValueProbes::ShiftIn(const Value& value, Register from, uint32_t bits) {
  if (value.guard != ops::Predicate{}) {
    context_.code.Add(ops::Select(from, from, Source::Immediate(0), value.guard));
  }
  const Register classes = context_.scratch.Classes();
  context_.code.Add(ops::ShiftIn(classes, classes_started_ ? classes : kZeroRegister, from, bits));
  classes_started_ = true;
}

// flushed(|x|) - |x| is +0 for a normal number or zero, a negative subnormal for a subnormal, and
// 0x7fffffff for an infinity or a NaN. Its top two bits are the class.
void ValueProbes::ClassifyFloats(size_t count) {
  Assembler& code = context_.code;
  const ScratchRegisters scratch = context_.scratch;
  std::array<Register, kValuesPerBatch> inputs{};
  const auto in_register = [&](size_t i) {
    return values_[classified_ + i].operand.kind == Operand::Kind::kRegister;
  };
  for (size_t i = 0; i < count; ++i) {
    const Register difference = scratch.Temporary(i);
    if (const std::optional<KnownClass> known = values_[classified_ + i].known) {
      code.Add(ops::MultiplyAdd(difference, known->classes,
                                Source::Immediate(1U << known->bits_above), kZeroRegister));
      continue;
    }
    inputs[i] = InRegister(values_[classified_ + i], 0, scratch.Temporary(kValuesPerBatch));
    code.Add(ops::FlushedMagnitude(difference, inputs[i]));
    if (!in_register(i)) code.Add(ops::SubtractMagnitude(difference, difference, inputs[i]));
  }
  for (size_t i = 0; i < count; ++i) {
    const Register difference = scratch.Temporary(i);
    if (in_register(i) && !values_[classified_ + i].known) {
      code.Add(ops::SubtractMagnitude(difference, difference, inputs[i]));
    }
  }
  for (size_t i = 0; i < count; ++i) ShiftIn(values_[classified_ + i], scratch.Temporary(i), 2);
  classified_ += count;
}

// With m the upper word less its sign, and its lowest bit set if the lower word is not 0: the
// double is subnormal if 0 < m < kLeastNormal, which is when m * (m - kLeastNormal) is negative
// as a float, and it is not finite if m + kLeastNormal carries into the sign.
void ValueProbes::ClassifyDouble(const Value& value) {
  constexpr uint32_t kLeastNormal = 0x00100000;
  Assembler& code = context_.code;
  const Register m = context_.scratch.Temporary(0);
  const Register subnormal = context_.scratch.Temporary(1);
  const Register nonfinite = context_.scratch.Temporary(2);
  Register sticky = kZeroRegister;
  if (value.operand.type == ValueType::kFp64) {
    sticky = context_.scratch.Temporary(3);
    code.Add(ops::MinUnsigned(sticky, InRegister(value, 0, sticky), Source::Immediate(1)));
  }
  code.Add(ops::Logic(m, InRegister(value, value.operand.registers - 1, m),
                      Source::Immediate(~fp32::kSign), sticky, (ops::kA & ops::kB) | ops::kC));
  code.Add(ops::MagnitudePlus(subnormal, m, fp32::kSign | kLeastNormal));
  code.Add(ops::Add(nonfinite, m, Source::Immediate(kLeastNormal)));
  code.Add(ops::MagnitudeTimes(subnormal, m, subnormal));
  ShiftIn(value, subnormal, 1);
  ShiftIn(value, nonfinite, 1);
  ++classified_;
}

void ValueProbes::ClassifyPending(size_t end) {
  end = std::min(end, values_.size());
  while (classified_ < end) {
    size_t floats = 0;
    while (floats < kValuesPerBatch && classified_ + floats < end &&
           (values_[classified_ + floats].known ||
            !values_[classified_ + floats].operand.IsDouble())) {
      ++floats;
    }
    if (floats != 0) {
      ClassifyFloats(floats);
    } else {
      ClassifyDouble(values_[classified_]);
    }
  }
}

EventRange ValueProbes::ListEvents() {
  CounterMap& counters = context_.counters;
  EventRange range{.first_event = static_cast<uint32_t>(table_.size()),
                   .first_counter = counters.counters};
  const auto nonfinite_bits = [&](const std::vector<uint32_t>& values) {
    uint32_t bits = 0;
    for (const uint32_t value : values) bits |= 1U << 2 * (values_.size() - 1 - value);
    return bits;
  };
  const auto add_event = [&](uint32_t any, uint32_t none) -> std::optional<uint32_t> {
    if (any == 0) return std::nullopt;
    table_.push_back({any, none});
    return counters.Allocate(1);
  };
  const auto result_bit = [&](const Site& site) {
    return site.result ? nonfinite_bits({*site.result}) : 0;
  };
  const size_t first_site = counters.values.size();
  for (const Site& site : sites_) {
    counters.values.push_back({.address = site.address,
                               .subnormal_inputs = add_event(nonfinite_bits(site.inputs) << 1, 0),
                               .subnormal_results = add_event(result_bit(site) << 1, 0)});
  }
  range.subnormal_events = table_.size() - range.first_event;
  for (size_t i = 0; i < sites_.size(); ++i) {
    counters.values[first_site + i].new_nonfinite_results =
        add_event(result_bit(sites_[i]), nonfinite_bits(sites_[i].inputs));
  }
  range.events = table_.size() - range.first_event;
  return range;
}

void ValueProbes::AddTest(const EventRange& range) {
  const ops::Predicate unusual = context_.Flag();
  context_.BorrowPredicate();
  context_.code.Add(ops::CompareAnd(unusual.number, context_.scratch.Classes(),
                                    Comparison::kNotEqual, Source::Of(kZeroRegister)));
  segments_.push_back({context_.scratch, range, context_.BranchIfAny(unusual)});
  context_.ReturnPredicate();
}

void ValueProbes::Flush() {
  if (!values_.empty()) {
    ClassifyPending();
    if (in_hot_block_ && streaks_.HasRoom()) {
      const Register classes = streaks_.AddTest(ListEvents());
      for (size_t i = 0; i < values_.size(); ++i) {
        if (!values_[i].current || values_[i].known) continue;
        values_[i].known = {classes,
                            static_cast<uint32_t>(2 * (kValuesPerSegment - values_.size() + i))};
        earlier_.push_back(values_[i]);
      }
    } else {
      AddTest(ListEvents());
    }
  }
  values_.clear();
  sites_.clear();
  classified_ = 0;
  classes_started_ = false;
}

void ValueProbes::AddOutOfLine() {
  Assembler& code = context_.code;
  for (const Segment& segment : segments_) {
    context_.scratch = segment.scratch;
    code.StartBlock();
    code.Aim(segment.branch, code.size());
    AddEventCounting(context_, segment.range, segment.scratch.Classes(), std::nullopt);
    code.Aim(code.Add(ops::Branch()), segment.branch + 1);
  }
  streaks_.AddCountingCode();
}

}  // namespace

// A site's counters are for subnormal inputs, subnormal results and new non-finite results.
constinit const ProbePass kValuePass = {.needs = {.registers = ScratchRegisters::kAll,
                                                  .predicates = 1,
                                                  .counters_per_block = 0,
                                                  .counters_per_site = 3,
                                                  .is_site = IsValueSite},
                                        .make_writer = MakeWriter<ValueProbes>};

}  // namespace fpprobe::sass
