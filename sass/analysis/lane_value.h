// A register's value in each lane of one warp, as far as the code alone tells, and the integer
// arithmetic on such values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sass/isa/hardware.h"
#include "sass/isa/instruction.h"

namespace fpprobe::sass::lanes {

using Mask = uint32_t;  // A bit for each lane.

// From the best to the worst. A result is known as well as its worst operand.
enum class Knowledge : uint8_t {
  kExact,
  kOffset,      // An argument was added: only the differences between lanes hold.
  kScaled,      // Those differences were multiplied by an argument, such as a row's length.
  kUnmodelled,  // It went through an operation that isn't followed.
  kLoaded,      // Each lane loaded its own.
};

struct Value {
  Knowledge knowledge = Knowledge::kUnmodelled;
  std::array<uint32_t, kWarpLanes> lanes = {};

  static Value Exact(uint32_t bits);
  // The same in every lane, but known only at run time.
  static Value Argument();

  bool HasLanes() const { return knowledge <= Knowledge::kScaled; }
  bool IsUniform() const;
};

using Operands = std::array<Value, 3>;

// The instruction's result, or with `high` the second register of a 64-bit one. `condition` is the
// predicate that it selects by, if that differs between lanes.
Value Evaluate(const Instruction& instruction, Operands operands, bool high,
               std::optional<Mask> condition);

// The lanes for which an ISETP's comparison holds. Absent unless it is with a constant: one with an
// argument is a bounds check, which whole warps pass.
std::optional<Mask> Compare(const Instruction& instruction, const Value& a, const Value& b);

}  // namespace fpprobe::sass::lanes
