#include "sass/sampling/snapshot_plan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sass/isa/traits.h"
#include "sass/probes/sites.h"
#include "sass/rewrite/relocator.h"
#include "sass/rewrite/scratch.h"
#include "sass/rewrite/stack_pointer.h"

namespace fpprobe::sass {
namespace {

// These keep a snapshot to a microsecond or two, most of which goes in fetching its code.
constexpr uint32_t kMostEffort = 64;
constexpr uint32_t kMostSnapshotInstructions = 96;
// Against a row's 1: both take R1 away from its job, and it must be set up again.
constexpr uint32_t kScalarEffort = 3;
constexpr uint32_t kStackEffort = 2;
static_assert(log_page::kFirstScalar + kMostEffort / kScalarEffort <= kWarpLanes);
// In a block that has only its lanes to show, the check would cost more than it tells.
constexpr uint32_t kFewestInstructionsForLanes = 6;

using Of = SnapshotPlan::Store::Of;
using LoggedWord = SampleMap::Word;

bool CanRunInSnapshot(const Instruction& instruction) {
  return instruction.flow == Flow::kNext && !MayMoveStackPointer(instruction) &&
         !instruction.Is(Opcode::kUsetmaxreg, Opcode::kBpt);
}

bool HasLaneGuard(const Instruction& instruction) {
  return instruction.Guarded() && !instruction.uniform;
}

// One snapshot, as it grows.
class SnapshotBuilder {
 public:
  SnapshotBuilder(const Target& target, uint32_t begin) : target_(target) {
    plan_.begin = plan_.end = begin;
  }

  // An upper bound for Add.
  static uint32_t EffortOf(const Instruction& instruction, const KeepConditions& conditions) {
    uint32_t effort = 2;  // A guard and an address.
    if (!IsValueSite(instruction)) return effort;
    const FloatWork work = FloatWorkOf(instruction);
    for (const FloatOperation& operation : work.operations) {
      for (const FloatInput& input : operation.inputs) {
        const Operand& source = input.element.operand;
        effort += source.registers * (source.kind == Operand::Kind::kRegister ? 1 : kScalarEffort);
      }
    }
    return effort + work.factors.size() + conditions.size() + ResultRegisters(instruction);
  }

  bool HasRoomFor(uint32_t index, const Instruction& instruction,
                  const KeepConditions& conditions) const {
    return effort_ + EffortOf(instruction, conditions) <= kMostEffort &&
           index - plan_.begin < kMostSnapshotInstructions;
  }

  // Stores the predicates that the instruction before `index` has set, for sites that await them.
  void ReadKeepersAt(uint32_t index) {
    index_ = index;
    std::erase_if(unread_, [&](const Unread& unread) {
      if (!unread.condition.IsKnownAfter(index - 1) || effort_ >= kMostEffort ||
          index - plan_.begin >= kMostSnapshotInstructions) {
        return false;
      }
      plan_.contents.sites[unread.site].keepers.push_back(KeepersOf(unread.condition));
      return true;
    });
  }

  SnapshotPlan Finish() && {
    for (const Unread& unread : unread_) plan_.contents.sites[unread.site].kept_only = false;
    return std::move(plan_);
  }

  void Add(uint32_t index, const Instruction& instruction, const KeepConditions& conditions) {
    index_ = index;
    const uint32_t address = index * kInstructionBytes;
    const SampleMap::Lanes lanes = LanesOf(instruction);
    SampleMap::Snapshot& contents = plan_.contents;
    if (HasLaneGuard(instruction)) contents.guards.push_back({address, lanes});
    const std::optional<AccessPattern> pattern = PatternOf(target_, instruction);
    if (pattern && pattern->base != kStackPointer) {
      const Operand base = {.kind = Operand::Kind::kRegister, .value = pattern->base};
      contents.accesses.push_back(
          {address, lanes, WordOf(instruction, base, 0), pattern->offset, pattern->bank_bytes});
    }
    if (IsIndexedConstantLoad(instruction) && instruction.Address().value != kStackPointer) {
      contents.accesses.push_back({address, lanes, WordOf(instruction, instruction.Address(), 0), 0,
                                   0, /*is_constant=*/true});
    }
    if (!IsValueSite(instruction)) return Pass(instruction);
    AddSite(instruction, lanes, conditions);
  }

  // Forgets what the instruction may change.
  void Pass(const Instruction& instruction) {
    if (MayUseStackPointer(instruction)) effort_ += kStackEffort;
    std::erase_if(current_, [&](const Stored& stored) {
      return stored.of == Of::kPredicate ? MayWritePredicate(instruction, stored.operand.value)
                                         : MayOverwrite(instruction, stored.operand);
    });
  }

 private:
  struct Unread {
    size_t site;
    KeepCondition condition;
  };
  struct Stored {
    Of of;
    Operand operand;  // One word of it.
    LoggedWord word;
  };

  void AddSite(const Instruction& instruction, SampleMap::Lanes lanes,
               const KeepConditions& conditions) {
    const FloatWork work = FloatWorkOf(instruction);
    SampleMap::Site site{.address = index_ * kInstructionBytes,
                         .lanes = lanes,
                         .is_sum = work.is_sum,
                         .flushes_results = work.flushes_results,
                         .narrows = work.narrows,
                         .saturates = work.saturates,
                         .zeroes_negatives = work.zeroes_negatives};
    for (const KeepCondition& condition : conditions) {
      if (condition.IsKnownAtOnce()) {
        site.keepers.push_back(KeepersOf(condition));
      } else {
        unread_.push_back({plan_.contents.sites.size(), condition});
      }
    }
    for (const FloatElement& factor : work.factors)
      site.factors.push_back(ValueOf(instruction, {factor}));
    for (const FloatOperation& operation : work.operations) {
      std::vector<SampleMap::Value>& inputs = site.operations.emplace_back().inputs;
      for (const FloatInput& input : operation.inputs)
        inputs.push_back(ValueOf(instruction, input));
    }
    Pass(instruction);
    storing_result_ = true;
    for (size_t i = 0; i < work.operations.size(); ++i) {
      if (const std::optional<FloatElement>& result = work.operations[i].result) {
        site.operations[i].result = ValueOf(instruction, {*result});
      }
    }
    storing_result_ = false;
    plan_.contents.sites.push_back(std::move(site));
  }

  SampleMap::Lanes KeepersOf(const KeepCondition& condition) {
    return {Store(Of::kPredicate, {.value = condition.predicate}, {.bits = condition.predicate},
                  condition.scoreboards),
            condition.negated};
  }

  LoggedWord Store(Of of, const Operand& operand, ops::Source from,
                   std::optional<uint8_t> scoreboards = std::nullopt) {
    const auto known = std::ranges::find_if(current_, [&](const Stored& stored) {
      return stored.of == of && stored.operand == operand;
    });
    if (known != current_.end()) return known->word;
    const LoggedWord word = of == Of::kScalar ? LoggedWord{LoggedWord::Place::kScalar, scalars_++}
                                              : LoggedWord{LoggedWord::Place::kRow, plan_.rows++};
    effort_ += of == Of::kScalar ? kScalarEffort : 1;
    plan_.stores.push_back({index_, storing_result_, of, from, word.at, scoreboards});
    plan_.end = index_ + (storing_result_ ? 1 : 0);
    current_.push_back({of, operand, word});
    return word;
  }

  SampleMap::Lanes LanesOf(const Instruction& instruction) {
    if (!HasLaneGuard(instruction)) return {};
    if (instruction.guard == kTruePredicate) return {.negated = true};
    return {Store(Of::kPredicate, {.value = instruction.guard}, {.bits = instruction.guard}),
            instruction.guard_negated};
  }

  LoggedWord WordOf(const Instruction& instruction, const Operand& operand, uint32_t part) {
    const ops::Source from = ops::Source::Part(instruction, operand, part);
    if (operand.IsZeroRegister()) return {};
    if (operand.kind == Operand::Kind::kImmediate) return {.at = from.bits};
    return Store(operand.IsRegister() ? Of::kRegister : Of::kScalar,
                 {.kind = operand.kind, .value = from.bits}, from);
  }

  SampleMap::Value ValueOf(const Instruction& instruction, const FloatInput& input) {
    const Operand& operand = input.element.operand;
    SampleMap::Value value{.type = input.element.type,
                           .high = WordOf(instruction, operand, operand.registers - 1),
                           .shift = input.element.shift,
                           .magnitude = input.magnitude,
                           .negated = input.negated};
    if (operand.type == ValueType::kFp64) value.low = WordOf(instruction, operand, 0);
    return value;
  }

  const Target& target_;
  SnapshotPlan plan_;
  std::vector<Unread> unread_;
  std::vector<Stored> current_;
  uint32_t index_ = 0;
  bool storing_result_ = false;
  uint32_t scalars_ = log_page::kFirstScalar;
  uint32_t effort_ = 0;
};

}  // namespace

std::vector<SnapshotPlan> PlanSnapshots(const Target& target,
                                        std::span<const Instruction> instructions,
                                        std::span<const KeepConditions> keep_conditions,
                                        const Block& block, bool must_have_one, bool heads_loop) {
  const uint32_t first = block.begin + (MustLeadBlock(instructions[block.begin]) ? 1 : 0);
  if (first == block.end || IsInCollective(instructions, block)) return {};
  const bool worth_one = must_have_one || block.end - first >= kFewestInstructionsForLanes;
  std::vector<SnapshotPlan> plans;
  std::optional<SnapshotBuilder> open;
  const auto close = [&] {
    if (open) plans.push_back(std::move(*open).Finish());
    open.reset();
  };
  for (uint32_t i = first; i < block.end; ++i) {
    const Instruction& instruction = instructions[i];
    const bool runs = CanRunInSnapshot(instruction);
    if (open) open->ReadKeepersAt(i);
    if (IsValueSite(instruction) || IsAccessSite(instruction) ||
        IsIndexedConstantLoad(instruction) ||
        (HasLaneGuard(instruction) && (runs || open || worth_one))) {
      if (open && !open->HasRoomFor(i, instruction, keep_conditions[i])) close();
      if (!open) {
        const auto before = instructions.subspan(first, i - first);
        const bool from_first = heads_loop && plans.empty() &&
                                before.size() < kMostSnapshotInstructions / 2 &&
                                std::ranges::all_of(before, CanRunInSnapshot);
        open.emplace(target, from_first ? first : i);
      }
      open->Add(i, instruction, keep_conditions[i]);
    } else if (open) {
      open->Pass(instruction);
    }
    if (!runs) close();
  }
  close();
  if (plans.empty() && worth_one) plans.push_back({.begin = first, .end = first});
  return plans;
}

}  // namespace fpprobe::sass
