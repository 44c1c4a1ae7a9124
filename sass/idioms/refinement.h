// The inline part of a correctly rounded division, reciprocal or root: an estimate from the
// special-function unit, and the Newton steps that refine it.
#pragma once

#include <cstdint>

#include "sass/idioms/listing.h"

namespace fpprobe::sass::idioms {

// The code around the branch that chooses between the slow path and the inline result.
struct Fork {
  uint32_t begin = 0;  // Of the block that ends in the branch.
  uint32_t branch = 0;
  // The block that only ordinary operands reach. Empty where the refinement precedes the branch.
  uint32_t fast_begin = 0;
  uint32_t fast_end = 0;
  Positions checks;  // The comparisons that decide the branch.
};

struct Refinement {
  Positions members;
  Positions operand_readers;  // See Role::reads_operands.
};

Refinement FindRefinement(const Listing& listing, SequenceKind kind, const Fork& fork);

}  // namespace fpprobe::sass::idioms
