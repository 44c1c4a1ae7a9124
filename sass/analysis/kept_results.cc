#include "sass/analysis/kept_results.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <utility>

#include "sass/analysis/data_flow.h"
#include "sass/isa/float_operations.h"
#include "sass/isa/traits.h"

namespace fpprobe::sass {
namespace {

using Set = KeepCondition::Set;
using Registers = std::bitset<kZeroRegister>;

constexpr size_t kMostConditions = 4;

bool AreOnOneValue(const KeepCondition& a, const KeepCondition& b) {
  return a.predicate == b.predicate && a.set == b.set && a.writer == b.writer;
}

// KeepConditions that allocate nothing, since twins are made while the program waits.
class Conditions {
 public:
  std::span<KeepCondition> all() { return {items_.data(), size_}; }
  std::span<const KeepCondition> all() const { return {items_.data(), size_}; }
  bool empty() const { return size_ == 0; }

  const KeepCondition* OnValueOf(const KeepCondition& other) const {
    for (const KeepCondition& one : all()) {
      if (AreOnOneValue(one, other)) return &one;
    }
    return nullptr;
  }

  // The farthest from the result gives way.
  void Add(const KeepCondition& condition) {
    if (size_ == kMostConditions) std::shift_left(items_.begin(), items_.begin() + size_--, 1);
    items_[size_++] = condition;
  }

  // Returns whether anything changed.
  bool KeepCommon(const Conditions& others) {
    bool changed = false;
    uint8_t kept = 0;
    for (KeepCondition& one : all()) {
      const KeepCondition* other = others.OnValueOf(one);
      if (other == nullptr || other->negated != one.negated) continue;
      if (other->of_other_lanes) changed |= !std::exchange(one.of_other_lanes, true);
      items_[kept++] = one;
    }
    return std::exchange(size_, kept) != kept || changed;
  }

 private:
  std::array<KeepCondition, kMostConditions> items_;
  uint8_t size_ = 0;
};

// What must hold for a register's value to be used. Absent if it never is.
using Need = std::optional<Conditions>;

void Require(Need& need, const std::optional<KeepCondition>& condition) {
  if (!need || !condition) return;
  const KeepCondition* known = need->OnValueOf(*condition);
  if (known == nullptr) {
    need->Add(*condition);
  } else if (known->negated != condition->negated && !known->of_other_lanes) {
    need.reset();
  }
}

// Those of the registers that matter, at one place.
class Needs {
 public:
  // Each returns whether anything changed.
  bool Add(uint32_t number, const Need& need) {
    if (!need || number >= kZeroRegister || always_[number]) return false;
    const auto found = Find(number);
    if (found == some_.end() || found->first != number) {
      if (need->empty()) always_.set(number);
      if (!need->empty()) some_.emplace(found, number, *need);
      return true;
    }
    if (!found->second.KeepCommon(*need)) return false;
    if (found->second.empty()) {
      always_.set(number);
      some_.erase(found);
    }
    return true;
  }
  bool Add(const Needs& others) {
    bool changed = (others.always_ & ~always_).any();
    always_ |= others.always_;
    if (changed) std::erase_if(some_, [&](const Entry& entry) { return always_[entry.first]; });
    for (const auto& [number, conditions] : others.some_) changed |= Add(number, conditions);
    return changed;
  }
  // Those after a branch, of which only `wanted` registers get its condition.
  void Add(const Needs& others, const std::optional<KeepCondition>& condition,
           const Registers& wanted) {
    const Registers left = wanted & ~always_;
    auto entry = others.some_.begin();
    for (uint32_t number = 0; number < kZeroRegister; ++number) {
      const bool has_some = entry != others.some_.end() && entry->first == number;
      if (left[number] && (has_some || others.always_[number])) {
        Need need = has_some ? entry->second : Conditions{};
        Require(need, condition);
        Add(number, need);
      }
      if (has_some) ++entry;
    }
  }
  void UseAlways(const Registers& registers) {
    always_ |= registers;
    std::erase_if(some_, [&](const Entry& entry) { return registers[entry.first]; });
  }

  Need Take(uint32_t number) {
    if (number >= kZeroRegister) return std::nullopt;
    if (always_[number]) {
      always_.reset(number);
      return Conditions{};
    }
    const auto found = Find(number);
    if (found == some_.end() || found->first != number) return std::nullopt;
    const Conditions conditions = found->second;
    some_.erase(found);
    return conditions;
  }

  template <typename Change>
  void ChangeConditions(const Change& change) {
    for (auto& [number, conditions] : some_) std::ranges::for_each(conditions.all(), change);
  }

  const Registers& always() const { return always_; }

 private:
  using Entry = std::pair<uint32_t, Conditions>;

  std::vector<Entry>::iterator Find(uint32_t number) {
    return std::ranges::lower_bound(some_, number, {}, &Entry::first);
  }

  Registers always_;
  std::vector<Entry> some_;  // The other used ones, in order.
};

// Its registers come from the thread's own registers, and it does nothing else.
bool OnlyComputes(const Instruction& instruction) {
  if (instruction.instruction_class == InstructionClass::kFp16) return true;
  return instruction.sources[0].kind != Operand::Kind::kNone &&
         instruction.instruction_class != InstructionClass::kMemory;
}

bool ComputesFloats(const Instruction& instruction) {
  using enum InstructionClass;
  const InstructionClass kind = instruction.instruction_class;
  return kind == kFp16 || kind == kFp32 || kind == kFp64 || kind == kSpecialFunction ||
         kind == kTensor || kind == kConversion;
}

// Too many rather than too few.
std::vector<Operand> ReadsOf(const Instruction& instruction) {
  using enum Opcode;
  const auto at = [&](BitField field, uint8_t registers) {
    Operand operand = Operand::RegisterAt(instruction.word, field);
    operand.registers = registers;
    return operand;
  };
  if (instruction.instruction_class == InstructionClass::kFp16) return HalfSources(instruction);
  if (instruction.instruction_class == InstructionClass::kTensor ||
      instruction.space == MemorySpace::kTexture) {
    return {at(bits::kRegisterA, 4), at(bits::kRegisterB, 4), at(bits::kRegisterC, 4)};
  }
  std::vector<Operand> reads(instruction.sources.begin(), instruction.sources.end());
  if (instruction.Is(kF2fp, kF2ip, kFswzadd) || IsCompareAndSwap(instruction)) {
    reads.push_back(at(bits::kRegisterC, std::max(instruction.access_bytes / 4, 1)));
  }
  if (instruction.space != MemorySpace::kNone ||
      instruction.Is(kShfl, kMatch, kRedux, kR2ur, kR2p, kMovm, kFswzadd)) {
    reads.push_back(at(bits::kRegisterA, 1));
  }
  return reads;
}

// Works backwards through the blocks until nothing changes.
class Finder {
 public:
  Finder(std::span<const Instruction> instructions, const ControlFlow& flow,
         std::span<const Routine> routines)
      : instructions_(instructions),
        flow_(flow),
        routines_(routines),
        at_entry_(flow.blocks.size()),
        found_(instructions.size()),
        writes_(instructions.size()),
        reads_(instructions.size()) {
    for (size_t i = 0; i < instructions.size(); ++i) {
      reads_[i] = ReadsOf(instructions[i]);
      const uint8_t barrier = instructions[i].Schedule().write_barrier;
      for (uint32_t number = 0; number < kTruePredicate; ++number) {
        writes_[i][number] = WritesPredicate(instructions[i], number);
        if (writes_[i][number] && barrier < kScoreboards) scoreboards_[number] |= 1 << barrier;
      }
    }
  }

  std::vector<KeepConditions> Find() && {
    FindCarriers();
    std::vector<bool> stale(flow_.blocks.size(), true);
    for (bool again = true; std::exchange(again, false);) {
      for (size_t b = flow_.blocks.size(); b-- > 0;) {
        if (!stale[b]) continue;
        stale[b] = false;
        if (!at_entry_[b].Add(Pass(flow_.blocks[b]))) continue;
        for (const uint32_t before : flow_.blocks[b].predecessors) stale[before] = again = true;
      }
    }
    std::vector<KeepConditions> found(found_.size());
    for (uint32_t at = 0; at < found.size(); ++at) {
      const Instruction& instruction = instructions_[at];
      for (const KeepCondition& condition : found_[at].all()) {
        const bool is_own_guard = condition.IsKnownAtOnce() &&
                                  condition.predicate == instruction.guard &&
                                  condition.negated == instruction.guard_negated;
        if (!is_own_guard) found[at].push_back(condition);
      }
    }
    return found;
  }

 private:
  // Works forwards. Most registers hold indices and addresses, and most blocks compute only those.
  void FindCarriers() {
    carriers_.resize(flow_.blocks.size());
    carries_.resize(instructions_.size());
    for (bool again = true; std::exchange(again, false);) {
      for (size_t b = 0; b < flow_.blocks.size(); ++b) {
        const Block& block = flow_.blocks[b];
        Registers carriers = carriers_[b];
        for (uint32_t at = block.begin; at < block.end; ++at) Carry(at, carriers);
        for (const uint32_t next : block.successors) {
          again |= next <= b && (carriers & ~carriers_[next]).any();
          carriers_[next] |= carriers;
        }
      }
    }
  }

  void Carry(uint32_t at, Registers& carriers) {
    const Instruction& instruction = instructions_[at];
    bool reads_one = false;
    for (const Operand& read : reads_[at]) {
      for (uint32_t i = 0; read.IsRegister() && i < read.registers; ++i) {
        reads_one |= read.value + i < kZeroRegister && carriers[read.value + i];
      }
    }
    const bool makes_one =
        ComputesFloats(instruction) ||
        (reads_one && (OnlyComputes(instruction) || instruction.Is(Opcode::kShfl)));
    bool overwrites_one = false;
    const Operand& result = instruction.destination;
    const uint32_t end =
        std::min<uint32_t>(result.value + ResultRegisters(instruction), kZeroRegister);
    for (uint32_t number = result.value; result.IsRegister() && number < end; ++number) {
      overwrites_one |= carriers[number];
      if (makes_one || !instruction.Guarded()) carriers[number] = makes_one;
    }
    carries_[at] = reads_one || makes_one || overwrites_one;
  }

  std::optional<KeepCondition> Condition(uint32_t reader, uint8_t predicate, bool negated) const {
    if (predicate == kTruePredicate) return std::nullopt;
    return KeepCondition{.predicate = predicate,
                         .negated = negated,
                         .scoreboards = scoreboards_[predicate],
                         .reader = reader};
  }
  std::optional<KeepCondition> Guard(uint32_t at, bool holds) const {
    return Condition(at, instructions_[at].guard, instructions_[at].guard_negated == holds);
  }

  // Such a routine redoes a division or root, from operands that the code around the call reads
  // too. So taking it discards nothing of the program's.
  bool CallsSlowPath(const Block& block) const {
    if (!block.callee || *block.callee >= routines_.size()) return false;
    const std::string& name = routines_[*block.callee].name;
    return name.find("__cuda_sm") != std::string::npos &&
           (name.find("path") != std::string::npos || name.ends_with("_full"));
  }

  Needs AtExit(const Block& block) const {
    const uint32_t at = block.end - 1;
    const Instruction& last = instructions_[at];
    const bool decides =
        (IsPlainBranch(last) && block.successors.size() == 2 &&
         std::ranges::none_of(block.successors,
                              [&](uint32_t next) { return CallsSlowPath(flow_.blocks[next]); })) ||
        (last.flow == Flow::kExit && last.InputPredicate() == kTruePredicate);
    Needs needs;
    const auto& successors = block.successors;
    if (decides && successors.size() == 2) {
      needs.UseAlways(at_entry_[successors[0]].always() & at_entry_[successors[1]].always());
    }
    for (const uint32_t next : successors) {
      if (decides) {
        needs.Add(at_entry_[next], Guard(at, flow_.blocks[next].begin != block.end),
                  carriers_[next]);
      } else {
        needs.Add(at_entry_[next]);
      }
    }
    if (last.flow == Flow::kReturn || (last.flow == Flow::kCall && !CallsSlowPath(block))) {
      needs.UseAlways(~Registers());
    }
    return needs;
  }

  Needs Pass(const Block& block) {
    Needs needs = AtExit(block);
    for (uint32_t i = block.end; i-- > block.begin;) {
      if (!instructions_[i].uniform) Step(i, needs);
    }
    needs.ChangeConditions([](KeepCondition& condition) {
      if (condition.set == Set::kInBlock) condition.set = Set::kLater;
    });
    return needs;
  }

  void Step(uint32_t at, Needs& needs) {
    const Instruction& instruction = instructions_[at];
    if (writes_[at].any()) {
      needs.ChangeConditions([&](KeepCondition& condition) {
        if (condition.set != Set::kBefore || !writes_[at][condition.predicate]) return;
        condition.set = Set::kInBlock;
        condition.writer = at;
      });
    }
    if (IsWarpgroupProduct(instruction.opcode)) return needs.UseAlways(~Registers());
    if (!carries_[at]) return;
    Need need = TakeResult(at, needs);
    found_[at] = need.value_or(Conditions{});
    if (instruction.Is(Opcode::kShfl) && need) {
      for (KeepCondition& condition : need->all()) condition.of_other_lanes = true;
    } else if (!OnlyComputes(instruction)) {
      need.emplace();
    }
    Require(need, Guard(at, true));
    for (size_t slot = 0; slot < reads_[at].size(); ++slot) {
      const Operand& read = reads_[at][slot];
      if (!read.IsRegister()) continue;
      Need of_slot = need;
      if (instruction.Is(Opcode::kFsel, Opcode::kSel)) {
        const bool negated = (instruction.word.Get(bits::kPredicateInNegated) != 0) == (slot == 0);
        Require(of_slot, Condition(at, instruction.InputPredicate(), negated));
      }
      for (uint32_t i = 0; i < read.registers; ++i) needs.Add(read.value + i, of_slot);
    }
  }

  Need TakeResult(uint32_t at, Needs& needs) const {
    const Instruction& instruction = instructions_[at];
    const Operand& result = instruction.destination;
    Need all;
    for (uint32_t i = 0; result.IsRegister() && i < ResultRegisters(instruction); ++i) {
      Need need = needs.Take(result.value + i);
      if (all && need) all->KeepCommon(*need);
      if (!all) all = need;
      if (!instruction.Guarded()) continue;
      Require(need, Guard(at, false));
      needs.Add(result.value + i, need);
    }
    return all;
  }

  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  std::span<const Routine> routines_;
  std::vector<Needs> at_entry_;
  std::vector<Conditions> found_;
  std::vector<std::bitset<kTruePredicate>> writes_;
  std::vector<std::vector<Operand>> reads_;
  // At each block's entry, the registers that may hold what floating-point arithmetic has made.
  std::vector<Registers> carriers_;
  std::vector<bool> carries_;  // Whether an instruction reads, makes or overwrites such a value.
  std::array<uint8_t, kTruePredicate> scoreboards_{};
};

}  // namespace

std::vector<KeepConditions> FindKeepConditions(std::span<const Instruction> instructions,
                                               const ControlFlow& flow,
                                               std::span<const Routine> routines) {
  return Finder(instructions, flow, routines).Find();
}

}  // namespace fpprobe::sass
