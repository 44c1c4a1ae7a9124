// An instruction's floating-point work, one value at a time: HFMA2 does two operations, and each
// reads and writes halves of registers.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/isa/float_types.h"
#include "sass/isa/instruction.h"

namespace fpprobe::sass {

struct FloatElement {
  Operand operand;  // One word, or a double.
  FloatType type = FloatType::kFp32;
  uint8_t shift = 0;  // Of its lowest bit.

  friend bool operator==(const FloatElement&, const FloatElement&) = default;
};

struct FloatInput {
  FloatElement element;
  bool magnitude = false;  // Taken before it is negated.
  bool negated = false;

  friend bool operator==(const FloatInput&, const FloatInput&) = default;
};

struct FloatOperation {
  std::vector<FloatInput> inputs;
  // Absent where it is no float, or is just the input in a wider type.
  std::optional<FloatElement> result;
};

struct FloatWork {
  // Empty for comparisons and selections, which compilers also use on the halves of doubles. But
  // logf selects minus infinity for zero, so that selection is an operation on its other operand.
  std::vector<FloatOperation> operations;
  // The registers that hold a thread's part of HMMA's two factors. Each is full of such elements.
  std::vector<FloatElement> factors;
  bool is_sum = false;           // Otherwise a third input is added to the product of two.
  bool flushes_results = false;  // It is a sum or a product, with .FTZ.
  bool narrows = false;          // It converts a float to a smaller type.
  bool saturates = false;        // And that clamps what is too large.
  bool zeroes_negatives = false;
};

FloatWork FloatWorkOf(const Instruction& instruction);

// The kinds of arithmetic that it is, whether or not FloatWorkOf takes it apart.
std::bitset<kCheckedTypeCount> CheckedTypesOf(const Instruction& instruction);

// The register, immediate or constant that half-precision arithmetic reads in each place.
std::vector<Operand> HalfSources(const Instruction& instruction);

// A thread's part of the result of wgmma on floats, which FloatWorkOf leaves out since it comes
// later. Empty for other instructions.
std::vector<FloatElement> AccumulatorsOf(const Instruction& instruction);

// How many registers HMMA or such a wgmma writes, or else those of the destination.
uint32_t ResultRegisters(const Instruction& instruction);

// The same sum or product with no guard and without .FTZ, in a form with the usual latency.
Word WithoutFlushing(const Instruction& instruction);

}  // namespace fpprobe::sass
