// Holds a packet to the limits before it is parsed, which is when it would take the memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace fpprobe::analyzer {

// Returns the size that the packet's machine code has once unpacked. Throws InvalidTrace past a
// limit. A packet that is malformed is checked up to there, and left for the parser to refuse.
uint64_t CheckPacketLimits(std::string_view packet);

}  // namespace fpprobe::analyzer
