// The code, free of branches, that tells what kind of value a register holds. It leaves its answers
// in the top bits of temporaries.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/isa/float_operations.h"
#include "sass/rewrite/ops.h"

namespace fpprobe::sass {

struct ValueCheck {
  enum class Kind : uint8_t {
    // Two bits: 00 is zero or normal, 10 subnormal, 11 infinite and 01 NaN.
    kClass,
    kResult,     // The class, and then whether it is minus infinity.
    kUnflushed,  // The class that the instruction's result would have without .FTZ.
    // Whether the thread has a subnormal in HMMA's factors, and the warp a value that isn't finite.
    kFactors,
    // One bit each from here on. These two are for the input of a conversion to `narrow_type`.
    kUnderflow,
    kSaturation,
    kDiscarded,  // `keeper` is false.
  };

  uint32_t Bits() const;
  bool HasClass() const { return kind <= Kind::kUnflushed; }

  Kind kind = Kind::kClass;
  const Instruction* instruction = nullptr;  // That reads or writes the element.
  FloatElement element;
  FloatType narrow_type = FloatType::kFp32;
  ops::Predicate keeper;
};

struct CheckCode {
  struct Answer {
    ops::Register in;
    uint32_t bits;
  };

  std::vector<ops::Op> ops;
  std::vector<Answer> answers;
  uint32_t temporaries = 0;  // At most five.
};

CheckCode WriteCheck(const ValueCheck& check, ops::Register first_temporary);

}  // namespace fpprobe::sass
