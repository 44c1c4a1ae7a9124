// What happened to one operation in one lane, from the bits of its operands. It gives the same
// answers as an exact twin's checks, whatever the host's own handling of subnormals.
#pragma once

#include <array>
#include <cstdint>

#include "sass/probes/value_events.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

// Each value is in the lowest bits. Those above it don't matter.
struct OperandBits {
  std::array<uint64_t, 3> inputs{};
  uint64_t result = 0;
};

void AddEvents(const SampleMap::Site& site, const SampleMap::Operation& operation,
               const OperandBits& bits, bool has_finite_factors, ByEvent<uint32_t>& events);

struct FactorClasses {
  // All the elements of one register.
  void Add(FloatType type, uint32_t word);

  bool has_subnormal = false;
  bool has_nonfinite = false;
};

}  // namespace fpprobe::sass
