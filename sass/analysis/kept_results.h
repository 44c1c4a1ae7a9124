// Compilers run arithmetic in lanes that have no use for it, often on registers that were never
// written, and drop the results with a selection, a guard or a branch. This finds the predicates
// that decide.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/isa/kernel_code.h"

namespace fpprobe::sass {

// A result is discarded in the lanes where this doesn't hold.
struct KeepCondition {
  // When the predicate gets its value, as seen from the instruction that makes the result.
  enum class Set : uint8_t { kBefore, kInBlock, kLater };

  // Whether a probe can read it where the result is made, or else just after its writer.
  bool IsKnownAtOnce() const { return set == Set::kBefore && !of_other_lanes; }
  bool IsKnownAfter(uint32_t index) const {
    return set == Set::kInBlock && writer == index && !of_other_lanes;
  }

  uint8_t predicate = kTruePredicate;
  bool negated = false;
  Set set = Set::kBefore;
  // The result is shuffled on the way, so this may be about the lane that receives it.
  bool of_other_lanes = false;
  uint8_t scoreboards = 0;  // On which a write of the predicate may be pending.
  uint32_t writer = 0;      // Unless it is set before.
  uint32_t reader = 0;      // A selection, a branch or a guarded instruction that goes by it.
};

using KeepConditions = std::vector<KeepCondition>;

// For each instruction: up to four, which all uses of its result have in common. A comparison
// is no use, and where in doubt there are none.
std::vector<KeepConditions> FindKeepConditions(std::span<const Instruction> instructions,
                                               const ControlFlow& flow,
                                               std::span<const Routine> routines);

}  // namespace fpprobe::sass
