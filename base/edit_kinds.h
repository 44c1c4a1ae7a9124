// What a replay can change in a kernel. The library makes these edits, and reports name them.
#pragma once

#include <cstdint>

namespace fpprobe {

// With the numbers of EditKind in proto/fpprobe.proto.
enum class KindOfEdit : uint8_t {
  kDivision = 1,
  kRoot,
  kFlush,
  kContraction,
  kNarrowing,
  kAsserts,
  kRegisterCap,
  kCarveout,
};

}  // namespace fpprobe
