// Writes wide characters as UTF-8, whatever the host's locale.
#pragma once

#include <cstdint>
#include <string>

namespace fpprobe::inject {

inline void AppendAsUtf8(uint32_t character, std::string& text) {
  int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  const uint32_t lead = trailing == 0 ? 0 : 0xff80 >> trailing;
  text += static_cast<char>(lead | character >> 6 * trailing);
  while (trailing-- > 0) text += static_cast<char>(0x80 | (character >> 6 * trailing & 0x3f));
}

}  // namespace fpprobe::inject
