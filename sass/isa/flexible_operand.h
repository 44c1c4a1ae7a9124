// Bits 32 to 63 of an instruction hold the one operand that may be other than a register.
#pragma once

#include "sass/isa/instruction.h"

namespace fpprobe::sass {

Operand FlexibleOperand(Word word);

}  // namespace fpprobe::sass
