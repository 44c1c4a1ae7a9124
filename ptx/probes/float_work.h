// An instruction's floating-point work, one value at a time: add.f16x2 does two operations.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ptx/text/module.h"
#include "sass/isa/float_types.h"

namespace fpprobe::ptx {

struct FloatElement {
  std::string operand;  // A register or a literal.
  uint32_t operand_bytes = 0;
  sass::FloatType type = sass::FloatType::kFp32;
  uint32_t shift = 0;  // Of its lowest bit.
};

struct FloatOperation {
  std::vector<FloatElement> inputs;
  // Absent where it is no float, or is just the input in a wider type.
  std::optional<FloatElement> result;
};

struct FloatWork {
  // Empty for comparisons and selections. But logf selects minus infinity for zero, so such a
  // selection is an operation on its other operand.
  std::vector<FloatOperation> operations;
  // A thread's part of the two factors of a matrix product, whose operations have only the addend
  // as their input.
  std::vector<FloatElement> factors;
  // If .ftz can flush its results: how one operation is spelt without that.
  std::string unflushed;
  bool divides = false;    // By its last input, as IEEE 754 says.
  bool narrows = false;    // It converts a float to a smaller type.
  bool saturates = false;  // And that clamps what is too large.
  // The kinds of arithmetic that it is, if it has a form that is not taken apart.
  std::bitset<sass::kCheckedTypeCount> unchecked_types;
};

FloatWork FloatWorkOf(const Statement& statement);

}  // namespace fpprobe::ptx
