// What the writer and the reader of a trace must agree on, beyond the schema.
#pragma once

#include <cstdint>
#include <string_view>

namespace fpprobe::framing {

inline constexpr uint32_t kFormatVersion = 2;

// The value of Packet.magic. The first byte is not text, and the line endings show a transfer
// that rewrote them.
inline constexpr std::string_view kMagic =
    "\x89"
    "fpprobe trace\r\n\x1a\n";

// The magic packet as it stands in a file: Trace.packet's tag and length, Packet.magic's tag and
// length, and kMagic. A reader resynchronises on it.
inline constexpr std::string_view kMagicPacket =
    "\x0a\x14\x0a\x12\x89"
    "fpprobe trace\r\n\x1a\n";
static_assert(kMagicPacket.substr(4) == kMagic && kMagic.size() == 0x12);

}  // namespace fpprobe::framing
