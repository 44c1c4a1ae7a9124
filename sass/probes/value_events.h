// What can happen to a floating-point operation. ProbeCounts in the trace schema defines each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fpprobe::sass {

enum class ValueEvent : uint8_t {
  kSubnormalInput,
  kSubnormalResult,
  kFlushedResult,
  kUnderflow,
  kSaturation,
  kNewNan,
  kNewInfinity,
  kNewNegativeInfinity,  // These are new infinities too.
};
inline constexpr size_t kValueEventCount =
    static_cast<size_t>(ValueEvent::kNewNegativeInfinity) + 1;

template <typename Amount>
struct ByEvent : std::array<Amount, kValueEventCount> {
  Amount& Of(ValueEvent event) { return (*this)[static_cast<size_t>(event)]; }
  const Amount& Of(ValueEvent event) const { return (*this)[static_cast<size_t>(event)]; }
};

}  // namespace fpprobe::sass
