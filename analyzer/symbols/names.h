// Makes the bytes in a trace fit to be shown.
#pragma once

#include <string>
#include <string_view>

namespace fpprobe::analyzer {

// Replaces invalid UTF-8, control characters and marks that reorder text with '?'.
std::string Printable(std::string_view bytes);

// Whether a byte of UTF-8 is other than the first of its character.
inline bool IsContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }

struct KernelName {
  std::string mangled;
  std::string full;       // "void ns::scale<float>(float*)"
  std::string qualified;  // "ns::scale<float>"
  std::string bare;       // "ns::scale"
};

// A name that isn't mangled, or is past the limits of demangling, stays as it is.
KernelName Demangle(std::string_view symbol);

}  // namespace fpprobe::analyzer
