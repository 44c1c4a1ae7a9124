// R1 is the one register that added code can borrow from any kernel. The compiler keeps it for the
// stack pointer, which is the same in all lanes and so can wait in a uniform register.
#pragma once

#include <span>

#include "sass/isa/instruction.h"
#include "sass/rewrite/ops.h"

namespace fpprobe::sass {

inline constexpr ops::Register kStackPointer = 1;

// Throws Refusal unless the code keeps R1 for that. The two below hold only for such code.
void CheckStackPointer(std::span<const Instruction> instructions);

// Never false for one that does.
bool MayUseStackPointer(const Instruction& instruction);
bool MayMoveStackPointer(const Instruction& instruction);

}  // namespace fpprobe::sass
