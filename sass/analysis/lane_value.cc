#include "sass/analysis/lane_value.h"

#include <algorithm>

#include "sass/isa/modifiers.h"
#include "sass/isa/traits.h"

namespace fpprobe::sass::lanes {
namespace {

// Stands in for every argument. Like most sizes it is a multiple of a warp, and it is no power of
// two, so that products of several don't wrap round to 0.
constexpr uint32_t kStandIn = 33 * kWarpLanes;

constexpr BitField kIsSigned{73, 1};
constexpr BitField kLeaShift{75, 5};
constexpr BitField kShiftIsUnsigned{73, 1};

Knowledge Worst(const Operands& operands) {
  return std::ranges::max(operands, {}, &Value::knowledge).knowledge;
}

// What an instruction that isn't followed makes of its operands.
Value Opaque(const Operands& operands) {
  if (std::ranges::all_of(operands, &Value::IsUniform)) return Value::Argument();
  return {.knowledge = std::max(Worst(operands), Knowledge::kUnmodelled)};
}

bool IsArgument(const Value& value) {
  return value.knowledge != Knowledge::kExact && value.IsUniform();
}

template <typename Operation>
Value ForEachLane(const Operands& operands, Operation operation) {
  Value result{.knowledge = Worst(operands)};
  for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
    result.lanes[lane] = static_cast<uint32_t>(
        operation(operands[0].lanes[lane], operands[1].lanes[lane], operands[2].lanes[lane]));
  }
  return result;
}

void ApplySigns(const Instruction& instruction, Operands& operands) {
  const Opcode opcode = instruction.opcode;
  const size_t flexible = form::VariesC(instruction.word.Get(bits::kForm)) ? 2 : 1;
  const auto negate_if = [&](BitField field, size_t slot) {
    if (instruction.word.Get(field) == 0) return;
    for (uint32_t& lane : operands[slot].lanes) lane = -lane;
  };
  if (opcode != Opcode::kImad) negate_if(bits::kNegatesA, 0);
  if (instruction.sources[flexible].kind != Operand::Kind::kImmediate) {
    negate_if(bits::kNegatesFlexible, flexible);
  }
  if (IsOneOf(opcode, Opcode::kIadd3, Opcode::kImad)) negate_if(bits::kNegatesC, 3 - flexible);
}

Value Multiply(const Instruction& instruction, const Operands& operands, bool high) {
  const bool is_signed = instruction.word.Get(kIsSigned) != 0;
  const bool upper = high || (IsFullProduct(instruction) && instruction.destination.registers == 1);
  Value result = ForEachLane(operands, [&](uint32_t a, uint32_t b, uint32_t c) -> uint64_t {
    if (!upper) return a * b + c;
    const int64_t product = int64_t{static_cast<int32_t>(a)} * static_cast<int32_t>(b);
    return (is_signed ? static_cast<uint64_t>(product) : uint64_t{a} * b) >> 32;
  });
  if ((IsArgument(operands[0]) && !operands[1].IsUniform()) ||
      (IsArgument(operands[1]) && !operands[0].IsUniform())) {
    result.knowledge = std::max(result.knowledge, Knowledge::kScaled);
  }
  return result;
}

Value Combine(const Instruction& instruction, Operands operands) {
  constexpr uint64_t kAnd = 0xc0;
  const uint64_t table = instruction.word.Get(bits::kTruthTable);
  if (table == kAnd) {
    // An argument that masks an index wraps it round a large array.
    if (IsArgument(operands[1]) && !operands[0].IsUniform()) operands[1].lanes.fill(~0U);
    if (IsArgument(operands[0]) && !operands[1].IsUniform()) operands[0].lanes.fill(~0U);
  }
  return ForEachLane(operands, [&](uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result = 0;
    for (uint32_t row = 0; row < 8; ++row) {
      if ((table >> row & 1) == 0) continue;
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  });
}

Value Shift(const Instruction& instruction, const Operands& operands) {
  if (operands[1].knowledge != Knowledge::kExact) return Opaque(operands);
  const Word word = instruction.word;
  return ForEachLane(operands, [&](uint32_t low, uint32_t by, uint32_t high) {
    uint64_t bits = uint64_t{high} << 32 | low;
    by = std::min(by, 63U);
    if (word.Get(bits::kShiftsRight) == 0) {
      bits <<= by;
    } else {
      bits = word.Get(kShiftIsUnsigned) != 0
                 ? bits >> by
                 : static_cast<uint64_t>(static_cast<int64_t>(bits) >> by);
    }
    return word.Get(bits::kTakesHighWord) != 0 ? bits >> 32 : bits;
  });
}

Value ShiftAndAdd(const Instruction& instruction, const Operands& operands) {
  const uint64_t by = instruction.word.Get(kLeaShift);
  if (instruction.word.Get(bits::kTakesHighWord) == 0) {
    return ForEachLane({operands[0], operands[1], Value::Exact(0)},
                       [&](uint32_t a, uint32_t b, uint32_t) { return (a << by) + b; });
  }
  return ForEachLane(operands, [&](uint32_t low, uint32_t b, uint32_t high) {
    return ((uint64_t{high} << 32 | low) << by >> 32) + b;
  });
}

// Without a known condition this is a clamp or a wrap, which leaves most indices as they are.
Value Select(const Operands& operands, std::optional<Mask> condition) {
  Value result = operands[operands[0].IsUniform() ? 1 : 0];
  result.knowledge = Worst(operands);
  for (uint32_t lane = 0; condition && lane < kWarpLanes; ++lane) {
    result.lanes[lane] = operands[(*condition >> lane & 1) != 0 ? 0 : 1].lanes[lane];
  }
  return !condition && result.IsUniform() ? Value::Argument() : result;
}

}  // namespace

Value Value::Exact(uint32_t bits) {
  Value value{.knowledge = Knowledge::kExact};
  value.lanes.fill(bits);
  return value;
}

Value Value::Argument() { return {Knowledge::kOffset, Exact(kStandIn).lanes}; }

bool Value::IsUniform() const {
  return HasLanes() && std::ranges::count(lanes, lanes[0]) == std::ssize(lanes);
}

Value Evaluate(const Instruction& instruction, Operands operands, bool high,
               std::optional<Mask> condition) {
  const Opcode opcode = instruction.opcode;
  if (Worst(operands) > Knowledge::kScaled) return Opaque(operands);
  // Lanes' addresses differ in their low words.
  if (WorksOnHighWord(instruction) && opcode != Opcode::kShf) return Value::Argument();
  if (IsOneOf(opcode, Opcode::kMov, Opcode::kIabs)) return operands[0];
  if (opcode == Opcode::kSel) return Select(operands, condition);
  if (IsOneOf(opcode, Opcode::kImnmx, Opcode::kVimnmx)) return Select(operands, std::nullopt);
  if (opcode == Opcode::kLop3) return Combine(instruction, operands);
  if (opcode == Opcode::kShf) return Shift(instruction, operands);
  ApplySigns(instruction, operands);
  if (opcode == Opcode::kImad) return Multiply(instruction, operands, high);
  if (opcode == Opcode::kLea) return ShiftAndAdd(instruction, operands);
  const auto add = [](uint32_t a, uint32_t b, uint32_t c) { return a + b + c; };
  if (IsOneOf(opcode, Opcode::kIadd3, Opcode::kViadd, Opcode::kIadd))
    return ForEachLane(operands, add);
  if (opcode != Opcode::kViaddmnmx) return Opaque(operands);
  const Value sum = ForEachLane({operands[0], operands[1], Value::Exact(0)}, add);
  return Select({sum, operands[2], Value::Exact(0)}, std::nullopt);
}

std::optional<Mask> Compare(const Instruction& instruction, const Value& a, const Value& b) {
  if (IsWideComparison(instruction) || IsArgument(a) || IsArgument(b) ||
      std::max(a.knowledge, b.knowledge) > Knowledge::kOffset ||
      std::min(a.knowledge, b.knowledge) > Knowledge::kExact) {
    return std::nullopt;
  }
  const uint32_t bias = instruction.word.Get(kIsSigned) != 0 ? 1U << 31 : 0;
  Mask holds = 0;
  for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
    const uint32_t left = a.lanes[lane] + bias;
    const uint32_t right = b.lanes[lane] + bias;
    const int outcome = left < right ? 0 : left == right ? 1 : 2;
    holds |= static_cast<Mask>(instruction.word.Get(bits::kComparison) >> outcome & 1) << lane;
  }
  return holds;
}

}  // namespace fpprobe::sass::lanes
