#include "inject/callers/python_lines.h"

#include "inject/callers/python_layout.h"

namespace fpprobe::inject {
namespace {

std::optional<uint32_t> IfPositive(int64_t line) {
  return line > 0 ? std::optional(static_cast<uint32_t>(line)) : std::nullopt;
}

// Each pair is a number of bytes of bytecode, and how far their line is from the last.
std::optional<uint32_t> LineInPairs(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int8_t kNoLine = -128;
  int64_t bytes_left = instruction * python::kInstructionBytes;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto step = static_cast<int8_t>(table[1]);
    if (step != kNoLine) line += step;
    bytes_left -= static_cast<uint8_t>(table[0]);
    if (bytes_left < 0) return step != kNoLine ? IfPositive(line) : std::nullopt;
  }
  return std::nullopt;
}

// Six bits a byte, lowest first, and the sign in the very lowest.
int64_t SignedNumberAt(std::string_view bytes) {
  constexpr int kBits = 6;
  constexpr uint8_t kGoesOn = 1 << kBits;
  constexpr size_t kMostBytes = 6;
  int64_t number = 0;
  int shift = 0;
  for (const uint8_t byte : bytes.substr(0, kMostBytes)) {
    number |= int64_t{byte % kGoesOn} << shift;
    shift += kBits;
    if ((byte & kGoesOn) == 0) break;
  }
  return number % 2 == 0 ? number / 2 : -(number / 2);
}

// An entry's first byte, and no other, has its top bit set. Below that are the entry's form, and
// how many instructions it covers less one.
std::optional<uint32_t> LineInEntries(std::string_view table, int64_t line, int64_t instruction) {
  constexpr uint8_t kBeginsEntry = 0x80;
  constexpr int kLengthBits = 3;
  // The first three forms from here move on by 0, 1 and 2 lines, and those before by none.
  enum Form : uint8_t { kSameLine = 10, kNoColumns = 13, kLong, kNoLocation };
  for (size_t at = 0; at < table.size(); ++at) {
    const uint8_t head = table[at];
    if ((head & kBeginsEntry) == 0) continue;
    const int form = (head - kBeginsEntry) >> kLengthBits;
    if (form == kNoColumns || form == kLong) {
      line += SignedNumberAt(table.substr(at + 1));
    } else if (form > kSameLine && form != kNoLocation) {
      line += form - kSameLine;
    }
    instruction -= head % (1 << kLengthBits) + 1;
    if (instruction < 0) return form != kNoLocation ? IfPositive(line) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<uint32_t> PythonLineAt(int minor_version, std::string_view table, int64_t first_line,
                                     int64_t instruction) {
  if (instruction < 0) return std::nullopt;
  return minor_version == 10 ? LineInPairs(table, first_line, instruction)
                             : LineInEntries(table, first_line, instruction);
}

}  // namespace fpprobe::inject
