// The records of a cubin's .nv.info sections, which tell the driver what each function needs.
// Numbers and names were read from `cuobjdump -elf`.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fpprobe::sass {

enum class AttributeId : uint8_t {
  kMaxThreads = 0x05,
  kParameterBank = 0x0a,
  kExternalFunctions = 0x0f,
  kFrameSize = 0x11,
  kMinStackSize = 0x12,
  kParameter = 0x17,
  kParameterBytes = 0x19,
  kRegisterCap = 0x1b,
  kMaxStackSize = 0x23,
  kGroupInstructions = 0x28,
  kGroupMasks = 0x29,
  kRegisterCount = 0x2f,
  kIndirectBranchTargets = 0x34,
  kLargeParameter = 0x45,
  kDriverCalls = 0x46,
  kBarrierCount = 0x4c,
  kAnnotations = 0x55,
};

struct Attribute {
  // Formats 1 to 3 hold at most `value`. Format 4 has a payload of `value` bytes.
  static constexpr uint8_t kSizedFormat = 4;

  uint8_t format = 0;
  AttributeId id{};
  uint16_t value = 0;
  std::vector<uint32_t> payload;
};

// Throws FormatError.
std::vector<Attribute> ReadAttributes(std::string_view section);

}  // namespace fpprobe::sass
