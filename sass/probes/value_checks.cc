#include "sass/probes/value_checks.h"

#include <utility>

#include "sass/isa/float_bits.h"

namespace fpprobe::sass {
namespace {

using ops::kA;
using ops::kB;
using ops::kC;
using ops::Register;
using ops::Source;
using Kind = ValueCheck::Kind;

constexpr FloatFormat kFloat = FormatOf(FloatType::kFp32);
constexpr uint32_t kLargestFloat = fp32::kInfinity - 1;
constexpr uint32_t kDoubleFractionBits = 20;  // In its upper word.

// 2 to this power, as CheckWriter::Widen would leave a value of that type.
uint32_t WidenedPowerOfTwo(FloatType type, int exponent) {
  const int biased = exponent - FormatOf(type).LeastExponent() + 1;
  if (type == FloatType::kFp64) return biased << kDoubleFractionBits;
  return biased > 0 ? biased << kFloat.fraction_bits : fp32::kSmallestNormal >> (1 - biased);
}

class CheckWriter {
 public:
  CheckWriter(const ValueCheck& check, Register first) : check_(check), first_(first) {}

  CheckCode Write() && {
    const FloatElement& element = check_.element;
    if (check_.kind == Kind::kDiscarded) {
      const Register answer = Answer(1);
      Add(ops::Select(answer, kZeroRegister, Source::Immediate(fp32::kSign), check_.keeper));
    } else if (check_.kind == Kind::kFactors) {
      CheckFactors();
    } else if (check_.kind == Kind::kUnderflow) {
      const int exponent = FormatOf(check_.narrow_type).UnderflowExponent();
      const Register value = Widen();
      AddIsBelow(Answer(1), value, WidenedPowerOfTwo(element.type, exponent) + 1);
    } else if (check_.kind == Kind::kSaturation) {
      CheckSaturation();
    } else if (element.type == FloatType::kFp64) {
      ClassifyDouble();
    } else {
      ClassifyFloat();
    }
    return std::move(code_);
  }

 private:
  void Add(const ops::Op& op) { code_.ops.push_back(op); }
  Register Temporary() { return first_ + code_.temporaries++; }
  Register Answer(uint32_t bits) {
    code_.answers.push_back({Temporary(), bits});
    return code_.answers.back().in;
  }
  void AddAnd(Register to, Register from, uint32_t mask) {
    Add(ops::Logic(to, from, Source::Immediate(mask), kZeroRegister, kA & kB));
  }
  void AddShiftLeft(Register to, Register from, int count) {
    Add(count >= 0 ? ops::MultiplyAdd(to, from, Source::Immediate(1U << count), kZeroRegister)
                   : ops::ShiftIn(to, kZeroRegister, from, 32 + count));
  }
  // The sign of |x| * (|x| - limit) + 0, which is that of neither zero nor NaN.
  void AddIsBelow(Register to, Register x, uint32_t limit) {
    Add(ops::MagnitudePlus(to, x, fp32::kSign | limit));
    Add(ops::MagnitudeTimes(to, x, to));
  }

  Register Word(uint32_t part, Register temporary) {
    const Operand& operand = check_.element.operand;
    if (check_.kind == Kind::kUnflushed) {
      Add(ops::Unflushed(temporary, *check_.instruction));
    } else if (operand.kind != Operand::Kind::kRegister) {
      Add(ops::Move(temporary, Source::Part(*check_.instruction, operand, part)));
    } else {
      return operand.value + part;
    }
    return temporary;
  }

  // The element as a float, scaled so that the two types have their subnormals in common. Of a
  // double it is the upper word less its sign, with its lowest bit set if the lower word is not 0.
  Register Widen() {
    const auto& [operand, type, shift] = check_.element;
    if (type == FloatType::kFp32 && operand.IsRegister() && check_.kind != Kind::kUnflushed) {
      return operand.value;
    }
    const Register wide = Temporary();
    Register sticky = kZeroRegister;
    if (operand.type == ValueType::kFp64) {
      sticky = Temporary();
      Add(ops::MinUnsigned(sticky, Word(0, sticky), Source::Immediate(1)));
    }
    const Register word = Word(operand.registers - 1, wide);
    const FloatFormat format = FormatOf(type);
    if (type == FloatType::kFp64) {
      Add(ops::Logic(wide, word, Source::Immediate(~fp32::kSign), sticky, (kA & kB) | kC));
    } else if (type == FloatType::kFp16) {
      const int scale = kFloat.LeastExponent() - format.LeastExponent();
      Add(ops::WidenHalf(wide, word, shift != 0));
      Add(ops::FloatTimes(wide, wide, WidenedPowerOfTwo(FloatType::kFp32, scale)));
    } else if (type == FloatType::kBf16 && shift == 0) {
      AddShiftLeft(wide, word, 16);
    } else if (type == FloatType::kBf16) {
      AddAnd(wide, word, 0xffff0000);
    } else if (type != FloatType::kFp32) {
      // FP8 seems finite. Nothing computes in it, so only its subnormals matter.
      AddAnd(wide, word, 0x7fU << shift);
      AddShiftLeft(wide, wide, kFloat.fraction_bits - format.fraction_bits - shift);
    }
    return wide;
  }

  // With |x| flushed and clamped, less |x|: +0 for a normal number or zero, a negative subnormal
  // for a subnormal, minus infinity for an infinity, and 0x7fffffff for a NaN.
  void ClassifyFloat() {
    const Register value = Widen();
    const Register answer = Answer(2);
    Add(ops::FlushedMagnitudeUpTo(answer, value, kLargestFloat));
    if (check_.kind == Kind::kResult) Add(ops::FloatPlus(Answer(1), value, kLargestFloat));
    Add(ops::SubtractMagnitude(answer, answer, value));
  }

  void ClassifyDouble() {
    constexpr uint32_t kLeastNormal = 1U << kDoubleFractionBits;
    const Register value = Widen();
    const Register upper = Answer(1);
    const Register nonfinite = Answer(1);
    AddIsBelow(upper, value, kLeastNormal);
    // These two carry into the sign from an infinity on, and from a NaN on.
    Add(ops::Add(nonfinite, value, Source::Immediate(kLeastNormal)));
    Add(ops::Add(value, value, Source::Immediate(kLeastNormal - 1)));
    Add(ops::Logic(upper, upper, Source::Of(nonfinite), value, kA | (kB & ~kC)));
    if (check_.kind != Kind::kResult) return;
    const Operand& result = check_.element.operand;
    Add(ops::Logic(Answer(1), result.value + result.registers - 1, Source::Of(nonfinite), value,
                   kA & kB & ~kC));
  }

  void CheckSaturation() {
    const FloatFormat format = FormatOf(check_.narrow_type);
    const auto fraction = static_cast<uint32_t>(format.largest_fraction)
                          << (kFloat.fraction_bits - format.fraction_bits);
    const Register value = Widen();
    const Register answer = Answer(1);
    Add(ops::Move(
        answer, Source::Immediate(WidenedPowerOfTwo(check_.element.type, format.largest_exponent) |
                                  fraction)));
    Add(ops::SubtractMagnitude(answer, answer, value));
  }

  // All elements of a register at once: an addition carries into an element's sign if a field of
  // it is not 0, or is all ones.
  void CheckFactors() {
    const std::vector<FloatElement> factors = FloatWorkOf(*check_.instruction).factors;
    const FloatFormat format = FormatOf(factors.front().type);
    const uint32_t signs = format.Bits() == 16 ? 0x80008000 : fp32::kSign;
    const uint32_t least_normal = signs >> format.exponent_bits;
    const uint32_t least = least_normal >> format.fraction_bits;
    const Register subnormal = Answer(1);
    const Register nonfinite = Answer(1);
    const Register exponent = Temporary();
    const Register fraction = Temporary();
    const Register carried = Temporary();
    for (const FloatElement& factor : factors) {
      const bool is_first = &factor == factors.data();
      AddAnd(exponent, factor.operand.value, signs - least_normal);
      AddAnd(fraction, factor.operand.value, least_normal - least);
      Add(ops::Add(carried, exponent, Source::Immediate(least_normal)));
      Add(ops::Add(exponent, exponent, Source::Immediate(signs - least_normal)));
      Add(ops::Add(fraction, fraction, Source::Immediate(signs - least)));
      Add(ops::Logic(nonfinite, carried, Source::Immediate(signs),
                     is_first ? kZeroRegister : nonfinite, (kA & kB) | kC));
      Add(ops::Logic(subnormal, fraction, Source::Of(exponent),
                     is_first ? kZeroRegister : subnormal, (kA & ~kB) | kC));
    }
    // A lane with nothing finds all others like itself only if they have nothing either.
    Add(ops::Match(carried, nonfinite));
    AddAnd(subnormal, subnormal, signs);
    Add(ops::Logic(nonfinite, nonfinite, Source::Of(carried), kZeroRegister,
                   static_cast<uint8_t>(kA | ~kB)));
    for (const Register answer : {subnormal, nonfinite}) {
      Add(ops::MinUnsigned(answer, answer, Source::Immediate(1)));
      AddShiftLeft(answer, answer, 31);
    }
  }

  const ValueCheck& check_;
  const Register first_;
  CheckCode code_;
};

}  // namespace

uint32_t ValueCheck::Bits() const {
  if (kind == Kind::kResult) return 3;
  return kind <= Kind::kFactors ? 2 : 1;
}

CheckCode WriteCheck(const ValueCheck& check, Register first_temporary) {
  return CheckWriter(check, first_temporary).Write();
}

}  // namespace fpprobe::sass
