// How a kernel treats subnormal values.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/isa/instruction.h"

namespace fpprobe::analyzer {

struct Program;

enum class DenormalMode : uint8_t { kUnknown, kPreserved, kFlushed, kMixed };
const char* NameOf(DenormalMode mode);

// Conversions between float and double have no .FTZ, so a flushing build wraps them in code that
// flushes. These are its instructions.
std::vector<uint32_t> FindConversionFlushes(const Program& program);
// The one among them that makes a subnormal result underflow to zero.
bool FlushesConvertedDouble(const sass::Instruction& instruction);

// From the program's own FP32 additions and multiplications alone. The compiler's sequences and
// atomics use .FTZ whatever the flags say.
DenormalMode InferDenormalMode(const Program& program);

}  // namespace fpprobe::analyzer
