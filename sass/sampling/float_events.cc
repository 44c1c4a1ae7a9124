#include "sass/sampling/float_events.h"

#include <algorithm>
#include <cmath>

namespace fpprobe::sass {
namespace {

struct Number {
  Number(FloatType type, uint64_t bits)
      : format(FormatOf(type)),
        fraction(bits & ((uint64_t{1} << format.fraction_bits) - 1)),
        exponent(static_cast<int>(bits >> format.fraction_bits) & AllOnes()),
        is_negative((bits >> (format.Bits() - 1) & 1) != 0) {}

  int AllOnes() const { return (1 << format.exponent_bits) - 1; }
  bool IsZero() const { return exponent == 0 && fraction == 0; }
  bool IsSubnormal() const { return exponent == 0 && fraction != 0; }
  // E4M3 has numbers with the highest exponent too.
  bool IsFinite() const {
    return exponent != AllOnes() || (format.largest_exponent > 1 - format.LeastExponent() &&
                                     fraction <= format.largest_fraction);
  }
  bool IsNan() const { return !IsFinite() && fraction != 0; }
  // An infinity comes out as larger than any value of its type.
  double Magnitude() const {
    const uint64_t leading = exponent != 0 ? uint64_t{1} << format.fraction_bits : 0;
    return std::ldexp(static_cast<double>(leading | fraction),
                      std::max(exponent, 1) - 1 + format.LeastExponent() - format.fraction_bits);
  }

  FloatFormat format;
  uint64_t fraction;
  int exponent;
  bool is_negative;
};

// For a result that came out as zero. No type with .FTZ is too small or too long for a double.
bool WouldBeSubnormal(const SampleMap::Site& site, const SampleMap::Operation& operation,
                      const OperandBits& bits, const FloatFormat& format) {
  std::array<double, 3> terms{};
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const SampleMap::Value& input = operation.inputs[i];
    const Number number(input.type, bits.inputs[i]);
    const bool is_negative = (number.is_negative && !input.magnitude) != input.negated;
    terms[i] = is_negative ? -number.Magnitude() : number.Magnitude();
  }
  const double exact = site.is_sum ? terms[0] + terms[1] : terms[0] * terms[1] + terms[2];
  const double size = site.zeroes_negatives ? exact : std::abs(exact);
  const double half_unit = std::ldexp(1.0, format.UnderflowExponent());
  return size > half_unit && size < std::ldexp(1.0, format.LeastExponent()) - half_unit;
}

void AddConversionEvents(const SampleMap::Site& site, const Number& from, const FloatFormat& to,
                         ByEvent<uint32_t>& events) {
  if (from.IsZero() || from.IsNan()) return;
  const double magnitude = from.Magnitude();
  const double largest =
      std::ldexp(static_cast<double>(uint64_t{1} << to.fraction_bits | to.largest_fraction),
                 to.largest_exponent - to.fraction_bits);
  if (magnitude <= std::ldexp(1.0, to.UnderflowExponent())) ++events.Of(ValueEvent::kUnderflow);
  if (site.saturates && magnitude > largest) ++events.Of(ValueEvent::kSaturation);
}

}  // namespace

void AddEvents(const SampleMap::Site& site, const SampleMap::Operation& operation,
               const OperandBits& bits, bool has_finite_factors, ByEvent<uint32_t>& events) {
  using enum ValueEvent;
  bool has_subnormal = false;
  bool has_nan = !has_finite_factors;
  bool is_finite = has_finite_factors;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Number input(operation.inputs[i].type, bits.inputs[i]);
    has_subnormal |= input.IsSubnormal();
    has_nan |= input.IsNan();
    is_finite &= input.IsFinite();
  }
  if (has_subnormal) ++events.Of(kSubnormalInput);
  if (!operation.result) return;
  const Number result(operation.result->type, bits.result);
  if (result.IsSubnormal()) ++events.Of(kSubnormalResult);
  if (result.IsNan() && !has_nan) ++events.Of(kNewNan);
  if (!result.IsFinite() && !result.IsNan() && is_finite) {
    ++events.Of(kNewInfinity);
    if (result.is_negative) ++events.Of(kNewNegativeInfinity);
  }
  if (site.flushes_results && result.IsZero() && is_finite && !has_subnormal &&
      WouldBeSubnormal(site, operation, bits, result.format)) {
    ++events.Of(kFlushedResult);
  }
  if (site.narrows) {
    AddConversionEvents(site, Number(operation.inputs[0].type, bits.inputs[0]), result.format,
                        events);
  }
}

void FactorClasses::Add(FloatType type, uint32_t word) {
  // TF32 lies at the top of its word.
  const int bits = FormatOf(type).Bits();
  for (int shift = 32 - bits; shift >= 0; shift -= bits) {
    const Number number(type, word >> shift);
    has_subnormal |= number.IsSubnormal();
    has_nonfinite |= !number.IsFinite();
  }
}

}  // namespace fpprobe::sass
