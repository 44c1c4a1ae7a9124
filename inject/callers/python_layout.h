// Where each release of CPython keeps what a stack is made of. Its functions for that need the GIL,
// which a thread that launches kernels has usually given up. The offsets are in bytes, for a 64-bit
// build with a GIL and without debugging.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace fpprobe::inject {

struct PythonLayout {
  int minor_version = 0;

  // In a thread's state. Where `c_frame` is given, the frame is in the structure that it points to.
  std::optional<uint16_t> c_frame;
  uint16_t innermost_frame = 0;

  // In a frame. `instruction` is a pointer into the code object, but for 3.10, where it is an
  // index.
  uint16_t previous_frame = 0;
  uint16_t code = 0;
  uint16_t instruction = 0;
  std::optional<uint16_t> owner;

  // In a code object, whose size tells this layout from that of other builds.
  uint16_t code_bytes = 0;
  uint16_t first_line = 0;
  uint16_t file_name = 0;
  uint16_t function_name = 0;
  uint16_t line_table = 0;

  // Where a string's characters begin.
  uint16_t ascii_text = 0;
  uint16_t wider_text = 0;

  bool HasBytecodeInCode() const { return minor_version >= 11; }
};

// clang-format off
inline constexpr auto kPythonLayouts = std::to_array<PythonLayout>({
  // release  thread    frame              code                       string
    {10,      {}, 24,   24, 32, 96, {},    176, 40, 104, 112, 120,    48, 72},
    {11,      56,  8,   48, 32, 56, {},    184, 72, 112, 128, 136,    48, 72},
    {12,      56,  0,    8,  0, 56, 70,    192, 68, 112, 128, 136,    40, 56},
    {13,      {}, 72,    8,  0, 56, 70,    200, 68, 112, 128, 136,    40, 56},
    {14,      {}, 72,    8,  0, 56, 74,    208, 68, 112, 128, 136,    40, 56},
});
// clang-format on

// The same in all of them.
namespace python {

inline constexpr int kType = 8;
inline constexpr int kLength = 16;  // Of a string, of bytes, or of the bytecode.
inline constexpr int kBytesData = 32;
inline constexpr int kInstanceBytes = 32;  // In a type.
inline constexpr int kStringFlags = 32;
inline constexpr int kStringWidthShift = 2;
inline constexpr uint8_t kStringWidthMask = 7;
inline constexpr uint8_t kStringIsCompact = 1 << 5;
inline constexpr uint8_t kStringIsAscii = 1 << 6;
// Owners from this one on mark where C called Python, and are no functions.
inline constexpr uint8_t kFirstOwnerInC = 3;
// From 3.14 on, a frame's pointer to its code has flags in these.
inline constexpr uintptr_t kReferenceFlags = 3;
inline constexpr int kInstructionBytes = 2;

}  // namespace python
}  // namespace fpprobe::inject
