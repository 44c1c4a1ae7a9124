// Finds the blocks that every thread runs equally often, whatever the data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"

namespace fpprobe::sass {

// For each block, the first one of its routine that runs as often as it does.
std::vector<uint32_t> FindEqualCounts(std::span<const Instruction> instructions,
                                      const ControlFlow& flow);

}  // namespace fpprobe::sass
