// What an instruction's NaNs, infinities and flushes mean to the program's author.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "sass/analysis/data_flow.h"

namespace fpprobe::analyzer {

struct Program;

// Which of an instruction's new non-finite values are results of an operation in the source. In a
// sequence of the compiler's, most are only steps on the way to a finite one.
enum class Witness : uint8_t { kOfNothing, kOfAll, kOfNans, kOfInfinities, kOfZeroDivisors };

class ValueRoles {
 public:
  explicit ValueRoles(const Program& program);

  Witness WitnessOf(uint32_t index) const;
  // Its infinities go no further: 1 / (1 + exp(x)), or a logarithm with a floor.
  bool IsAbsorbed(uint32_t index) const { return absorbed_.contains(index); }
  // Its minus infinities would be overflows, as of the lowest float in a mask.
  bool MayOverflowMask(uint32_t index) const;
  // It works on an exponential, whose tail underflows by design, or takes one, where 0 is as good
  // as a subnormal.
  bool FlushesHarmlessly(uint32_t index) const;

 private:
  // The instruction, and the arithmetic that leads to it in so many steps.
  std::set<uint32_t> Ancestors(uint32_t index, int steps) const;
  bool IsExponential(uint32_t index) const;
  bool AddsOne(uint32_t index) const;

  const Program& program_;
  sass::DataFlow data_flow_;
  std::set<uint32_t> absorbed_;
  // Approximations that start an IEEE root, however far from the rest the compiler has put them.
  std::set<uint32_t> root_estimates_;
};

}  // namespace fpprobe::analyzer
