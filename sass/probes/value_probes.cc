#include "sass/probes/value_probes.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "sass/probes/event_code.h"
#include "sass/probes/finished_products.h"
#include "sass/probes/sites.h"
#include "sass/probes/streaks.h"
#include "sass/probes/value_segment.h"

namespace fpprobe::sass {
namespace {

using ops::Comparison;
using ops::Register;
using ops::Source;
using Check = ValueSegment::Check;
using Kind = ValueCheck::Kind;

constexpr size_t kSitesPerSegment = 16;
// Making several checks together hides the latency of each.
constexpr size_t kChecksPerBatch = 3;

// In a loop with no other inside it, or in a function that a loop may call.
bool IsHot(const ControlFlow& flow, const Block& block) {
  if (!block.loop) return block.routine != 0 && !flow.loops.empty();
  return flow.loops[*block.loop].innermost;
}

bool IsOfRegisterClass(const Check& check) { return check.what.kind <= Kind::kResult; }

bool MayChange(const Instruction& instruction, const Check& check) {
  const bool is_keeper = check.what.kind == Kind::kDiscarded;
  const uint8_t predicate = is_keeper ? check.what.keeper.number : check.guard.number;
  return (!is_keeper && MayOverwrite(instruction, check.what.element.operand)) ||
         (predicate != kTruePredicate && MayWritePredicate(instruction, predicate));
}

class ValueProbes : public ProbeWriter {
 public:
  explicit ValueProbes(ProbeContext& context)
      : context_(context),
        streaks_(context),
        finished_(FindFinishedProducts(context.code.target(), context.section.instructions,
                                       context.section.flow)) {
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
  struct Detour {
    ScratchRegisters scratch;
    EventRange range;
    uint32_t branch;  // Leaves the main line, to which the counting code returns after it.
  };

  uint32_t Add(const ValueCheck& what);
  uint32_t AddKeeper(const KeepCondition& condition);
  // With all its checks but those of its results.
  ValueSegment::Site StartSite(const PassStep& step);
  void ReadKeepersSetBy(uint32_t writer);
  void CheckAccumulators(uint32_t product);
  // Those before index `end`.
  void WritePending(size_t end = SIZE_MAX);
  void WriteBatch(size_t end);
  void AddTest(const EventRange& range);

  ProbeContext& context_;
  Streaks streaks_;
  const FinishedProducts finished_;
  ValueSegment segment_;
  std::vector<Check> earlier_;  // Those that are current and known.
  size_t written_ = 0;
  bool in_hot_block_ = false;
  // Of the instruction between Before and After.
  FloatWork work_;
  bool has_new_inputs_ = false;
  std::vector<Detour> detours_;
};

uint32_t ValueProbes::Add(const ValueCheck& what) {
  // Only a register's class is of use to another instruction.
  Check check{.what = what,
              .guard = {what.instruction->guard, what.instruction->guard_negated},
              .current = what.kind != Kind::kUnflushed && what.kind != Kind::kFactors};
  std::vector<Check>& checks = segment_.checks;
  if (what.kind == Kind::kClass) {
    const auto same = std::ranges::find_if(checks, [&](const Check& other) {
      return other.current && IsOfRegisterClass(other) && other.what.element == what.element &&
             other.guard == check.guard;
    });
    if (same != checks.end()) return same - checks.begin();
    const auto seen = std::ranges::find_if(earlier_, [&](const Check& other) {
      return other.what.element == what.element &&
             (other.guard == check.guard || other.guard == ops::Predicate{});
    });
    if (seen != earlier_.end()) check.known = seen->known;
  }
  checks.push_back(check);
  return checks.size() - 1;
}

uint32_t ValueProbes::AddKeeper(const KeepCondition& condition) {
  const ops::Predicate keeper{condition.predicate, condition.negated};
  std::vector<Check>& checks = segment_.checks;
  const auto same = std::ranges::find_if(
      checks, [&](const Check& other) { return other.current && other.what.keeper == keeper; });
  if (same != checks.end()) return same - checks.begin();
  checks.push_back(
      {.what = {.kind = Kind::kDiscarded, .keeper = keeper}, .scoreboards = condition.scoreboards});
  return checks.size() - 1;
}

ValueSegment::Site ValueProbes::StartSite(const PassStep& step) {
  const Instruction* instruction = &step.instruction;
  ValueSegment::Site site{.address = step.Address()};
  if (!work_.factors.empty()) site.factors = Add({Kind::kFactors, instruction});
  for (const auto& [inputs, result] : work_.operations) {
    ValueSegment::Operation& operation = site.operations.emplace_back();
    for (const FloatInput& input : inputs) {
      if (NeedsClassifying(input.element)) {
        operation.inputs.push_back(Add({Kind::kClass, instruction, input.element}));
      }
    }
    if (!result) continue;
    if (work_.flushes_results) operation.unflushed = Add({Kind::kUnflushed, instruction, *result});
    if (!work_.narrows || inputs[0].element.operand.IsZeroRegister()) continue;
    operation.underflow = Add({Kind::kUnderflow, instruction, inputs[0].element, result->type});
    if (work_.saturates) {
      operation.saturation = Add({Kind::kSaturation, instruction, inputs[0].element, result->type});
    }
  }
  for (const KeepCondition& condition : context_.keep_conditions[step.index]) {
    if (condition.IsKnownAtOnce()) {
      site.discards.push_back(AddKeeper(condition));
    } else {
      site.unread.push_back(condition);
    }
  }
  return site;
}

bool ValueProbes::Before(const PassStep& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.flow == Flow::kExit) streaks_.AddExit(instruction);
  std::vector<Check>& checks = segment_.checks;
  work_ = step.is_site ? FloatWorkOf(instruction) : FloatWork{};
  const auto results = static_cast<uint32_t>(std::ranges::count_if(
      work_.operations, [](const FloatOperation& one) { return one.result.has_value(); }));
  has_new_inputs_ = false;
  if (step.is_site) {
    const size_t known = checks.size();
    ValueSegment::Site site = StartSite(step);
    has_new_inputs_ = checks.size() > known;
    // One bit stays free for a keeper that is set later.
    if (segment_.BitsFrom(0) + results * ValueCheck{Kind::kResult}.Bits() >= ValueSegment::kBits ||
        segment_.sites.size() == kSitesPerSegment) {
      checks.resize(known);
      Flush();
      site = StartSite(step);
      has_new_inputs_ = true;
    }
    segment_.sites.push_back(std::move(site));
  }

  std::erase_if(earlier_, [&](const Check& check) { return MayChange(instruction, check); });
  size_t about_to_be_lost = 0;  // One more than the index of the last such check.
  for (size_t i = 0; i < checks.size(); ++i) {
    checks[i].current = checks[i].current && !MayChange(instruction, checks[i]);
    if (!checks[i].current) about_to_be_lost = i + 1;
  }
  if (about_to_be_lost > written_) {
    if (has_new_inputs_) context_.code.AwaitOperandsOf(instruction);
    WritePending(about_to_be_lost);
  }
  return results != 0;
}

void ValueProbes::After(const PassStep& step) {
  if (has_new_inputs_) context_.code.AwaitOtherPipes();
  const size_t older = segment_.checks.size();
  for (size_t i = 0; i < work_.operations.size(); ++i) {
    if (const std::optional<FloatElement>& result = work_.operations[i].result) {
      segment_.sites.back().operations[i].result = Add({Kind::kResult, &step.instruction, *result});
    }
  }
  ReadKeepersSetBy(step.index);
  // The newest results are not ready yet, so they wait for the next batch.
  if (older - written_ >= kChecksPerBatch) WritePending(older);
  if (const auto products = finished_.find(step.index); products != finished_.end()) {
    for (const uint32_t product : products->second) CheckAccumulators(product);
  }
}

// Just after the wait for them.
void ValueProbes::CheckAccumulators(uint32_t product) {
  constexpr size_t kResultsPerSegment = 8;
  Assembler& code = context_.code;
  // The wait may let through the instructions of the next few cycles, as a barrier does.
  code.Space(kLongestStall);
  code.Add(ops::Nop());
  code.Space(kLongestStall);
  Flush();
  const Instruction& instruction = context_.section.instructions[product];
  for (const FloatElement& element : AccumulatorsOf(instruction)) {
    if (segment_.sites.empty()) {
      segment_.sites.push_back({.address = product * kInstructionBytes, .may_be_dropped = true});
    }
    segment_.sites.back().operations.push_back({.result = segment_.checks.size()});
    segment_.checks.push_back({.what = {Kind::kResult, &instruction, element}, .current = false});
    if (segment_.checks.size() == kResultsPerSegment) Flush();
  }
  Flush();
}

void ValueProbes::ReadKeepersSetBy(uint32_t writer) {
  for (ValueSegment::Site& site : segment_.sites) {
    std::erase_if(site.unread, [&](const KeepCondition& condition) {
      if (!condition.IsKnownAfter(writer)) return false;
      const uint32_t check = AddKeeper(condition);
      if (segment_.BitsFrom(0) > ValueSegment::kBits) {
        segment_.checks.pop_back();
        return false;
      }
      site.discards.push_back(check);
      return true;
    });
  }
}

// Takes as many checks as there are temporaries for, and interleaves their instructions.
void ValueProbes::WriteBatch(size_t end) {
  Assembler& code = context_.code;
  std::vector<CheckCode> batch;
  size_t longest = 0;
  for (uint32_t taken = 0; written_ + batch.size() < end;) {
    const Check& check = segment_.checks[written_ + batch.size()];
    const Register first = context_.scratch.Temporary(taken);
    CheckCode next =
        check.known ? CheckCode{{ops::MultiplyAdd(first, check.known->classes,
                                                  Source::Immediate(1U << check.known->bits_above),
                                                  kZeroRegister)},
                                {{first, check.what.Bits()}},
                                1}
                    : WriteCheck(check.what, first);
    taken += next.temporaries;
    if (taken > ScratchRegisters::kTemporaries) break;
    if (check.what.kind == Kind::kDiscarded) {
      code.AwaitPredicates();
      code.Await(check.scoreboards);
    }
    longest = std::max(longest, next.ops.size());
    batch.push_back(std::move(next));
  }
  for (size_t i = 0; i < longest; ++i) {
    for (const CheckCode& check : batch) {
      if (i < check.ops.size()) code.Add(check.ops[i]);
    }
  }
  const Register classes = context_.scratch.Classes();
  Register so_far = written_ == 0 ? kZeroRegister : classes;
  for (const CheckCode& check : batch) {
    const ops::Predicate guard = segment_.checks[written_++].guard;
    for (const auto& [answer, bits] : check.answers) {
      if (guard != ops::Predicate{}) {
        code.Add(ops::Select(answer, answer, Source::Immediate(0), guard));
      }
      code.Add(ops::ShiftIn(classes, std::exchange(so_far, classes), answer, bits));
    }
  }
}

void ValueProbes::WritePending(size_t end) {
  end = std::min(end, segment_.checks.size());
  while (written_ < end) WriteBatch(end);
}

void ValueProbes::AddTest(const EventRange& range) {
  const ops::Predicate unusual = context_.Flag();
  context_.BorrowPredicate();
  context_.code.Add(ops::CompareAnd(unusual.number, context_.scratch.Classes(),
                                    Comparison::kNotEqual, Source::Of(kZeroRegister)));
  detours_.push_back({context_.scratch, range, context_.BranchIfAny(unusual)});
  context_.ReturnPredicate();
}

void ValueProbes::Flush() {
  std::vector<Check>& checks = segment_.checks;
  if (!checks.empty()) {
    WritePending();
    // A lane that has found nothing unusual has no bits set, whatever it discards.
    if (const uint32_t discards = segment_.DiscardBits(); discards != 0) {
      Assembler& code = context_.code;
      const Register classes = context_.scratch.Classes();
      const Register any = context_.scratch.Temporary(0);
      code.Add(
          ops::Logic(any, classes, Source::Immediate(discards), kZeroRegister, ops::kA & ~ops::kB));
      code.Add(ops::MinUnsigned(any, any, Source::Immediate(1)));
      code.Add(ops::MultiplyAdd(classes, classes, Source::Of(any), kZeroRegister));
    }
    const EventRange range = segment_.ListEvents(context_.event_table, context_.counters);
    if (in_hot_block_ && streaks_.HasRoom()) {
      const Register classes = streaks_.AddTest(range);
      for (size_t i = 0; i < checks.size(); ++i) {
        if (!checks[i].current || checks[i].known || !IsOfRegisterClass(checks[i])) continue;
        checks[i].known = {classes, ValueSegment::kBits - segment_.BitsFrom(i)};
        earlier_.push_back(checks[i]);
      }
    } else {
      AddTest(range);
    }
  }
  checks.clear();
  segment_.sites.clear();
  written_ = 0;
}

void ValueProbes::AddOutOfLine() {
  Assembler& code = context_.code;
  for (const Detour& detour : detours_) {
    context_.scratch = detour.scratch;
    code.StartBlock();
    code.Aim(detour.branch, code.size());
    AddEventCounting(context_, detour.range, detour.scratch.Classes(), std::nullopt);
    code.Aim(code.Add(ops::Branch()), detour.branch + 1);
  }
  streaks_.AddCountingCode();
}

}  // namespace

constinit const ProbePass kValuePass = {
    .needs = {.registers = ScratchRegisters::kAll, .is_site = IsValueSite},
    .make_writer = MakeWriter<ValueProbes>};

}  // namespace fpprobe::sass
