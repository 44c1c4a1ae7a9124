// Finds double arithmetic in float code.
#pragma once

#include <vector>

#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {

// Whether the instruction reads or writes a double.
bool TouchesFp64(const sass::Instruction& instruction);

// For each instruction, whether it is FP64 arithmetic or a conversion in a computation that is fed
// by floats and whose values are never loaded from or stored to memory as doubles.
std::vector<bool> FindPromotion(const Program& program);

}  // namespace fpprobe::analyzer
