// Which instructions' values and addresses are looked at, by either kind of twin.
#pragma once

#include <cstdint>
#include <optional>

#include "sass/isa/float_operations.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/ops.h"

namespace fpprobe::sass {

bool IsValueSite(const Instruction& instruction);
// Whether it may be subnormal or not finite.
bool NeedsClassifying(const FloatElement& element);

// Accesses with equal patterns spread alike.
struct AccessPattern {
  ops::Register base = 0;
  uint32_t offset = 0;  // Within a sector or a word. The rest moves all lanes alike.
  ops::Predicate guard;
  uint32_t bank_bytes = 0;  // What a lane takes of shared memory, in whole banks. 0 for global.

  friend bool operator==(const AccessPattern&, const AccessPattern&) = default;
};

bool IsAccessSite(const Instruction& instruction);
// Absent for other instructions, and where the address has more parts than are understood.
std::optional<AccessPattern> PatternOf(const Target& target, const Instruction& instruction);

}  // namespace fpprobe::sass
