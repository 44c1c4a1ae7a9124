// The uniform registers and predicates that a kernel leaves alone. Every warp has them all,
// whatever its kernel uses, so added code can take these at no cost in occupancy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/isa/instruction.h"

namespace fpprobe::sass {

// What no instruction writes can hold nothing of the kernel's. The lists are in ascending order.
struct UniformScratch {
  std::vector<uint8_t> registers;
  std::vector<uint8_t> predicates;
  // Those that can be saved and restored between any two instructions: none is read or written
  // late.
  std::vector<uint8_t> predicates_to_borrow;
};

UniformScratch FindUniformScratch(std::span<const Instruction> instructions, uint32_t architecture);

}  // namespace fpprobe::sass
