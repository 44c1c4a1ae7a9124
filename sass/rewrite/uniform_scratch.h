// The uniform registers and predicates that a kernel leaves alone. Every warp has them all,
// whatever its kernel uses, so added code can take these at no cost in occupancy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/isa/instruction.h"

namespace fpprobe::sass {

// What no instruction writes can hold nothing of the kernel's. Both lists are in ascending order.
struct UniformScratch {
  std::vector<uint8_t> registers;
  std::vector<uint8_t> predicates;
};

UniformScratch FindUniformScratch(std::span<const Instruction> instructions, uint32_t architecture);

}  // namespace fpprobe::sass
