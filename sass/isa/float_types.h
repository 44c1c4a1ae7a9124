// The floating-point formats that instructions compute in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fpprobe::sass {

enum class FloatType : uint8_t { kFp64, kFp32, kTf32, kFp16, kBf16, kE4m3, kE5m2 };

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  // The largest finite value is 1.fraction times 2 to this power.
  int largest_exponent;
  uint64_t largest_fraction;

  constexpr int Bits() const { return 1 + exponent_bits + fraction_bits; }
  // Of the least normal value.
  constexpr int LeastExponent() const { return 2 - (1 << (exponent_bits - 1)); }
  // Up to 2 to this power, the nearest value is zero.
  constexpr int UnderflowExponent() const { return LeastExponent() - fraction_bits - 1; }
};

constexpr FloatFormat FormatOf(FloatType type) {
  constexpr auto kFormats = std::to_array<FloatFormat>({{11, 52, 1023, 0xf'ffff'ffff'ffff},
                                                        {8, 23, 127, 0x7f'ffff},
                                                        {8, 10, 127, 0x3ff},
                                                        {5, 10, 15, 0x3ff},
                                                        {8, 7, 127, 0x7f},
                                                        {4, 3, 8, 0x6},
                                                        {5, 2, 15, 0x3}});
  return kFormats[static_cast<size_t>(type)];
}

// As CheckedType in the trace schema.
enum class CheckedType : uint8_t { kFp64, kFp32, kFp16, kBf16, kFp8, kMma, kOtherTensor, kAtomic };
inline constexpr size_t kCheckedTypeCount = static_cast<size_t>(CheckedType::kAtomic) + 1;

}  // namespace fpprobe::sass
