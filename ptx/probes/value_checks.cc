#include "ptx/probes/value_checks.h"

#include <algorithm>
#include <utility>

#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

// A float in the low bits of an integer register of 32 or 64 bits. Other bits mean nothing.
struct Held {
  std::string name;
  sass::FloatFormat format;

  bool IsWide() const { return format.Bits() == 64; }
  // Such as "and.b32" for "and.b".
  std::string Spelt(std::string_view stem) const {
    return std::string(stem) + (IsWide() ? "64" : "32");
  }
  uint64_t Sign() const { return uint64_t{1} << (format.Bits() - 1); }
  uint64_t LeastNormal() const { return uint64_t{1} << format.fraction_bits; }
  uint64_t PowerOfTwo(int exponent) const {
    const int biased = exponent - format.LeastExponent() + 1;
    return biased > 0 ? biased * LeastNormal() : LeastNormal() >> (1 - biased);
  }
  // The largest finite value of a format that is no wider.
  uint64_t LargestOf(const sass::FloatFormat& other) const {
    return PowerOfTwo(other.largest_exponent) | other.largest_fraction
                                                    << (format.fraction_bits - other.fraction_bits);
  }
  uint64_t Largest() const { return LargestOf(format); }
  // E4M3 has no infinity.
  uint64_t LeastNan() const { return std::min(Largest() + 2, Sign() - 1); }

  // Sets `predicate` to whether the magnitude is in a range, or joins that to it with "or" or
  // "and".
  std::string Within(uint64_t least, uint64_t most, std::string_view predicate,
                     const std::string& join = "") const {
    const std::string_view scratch = IsWide() ? kWide : kWord;
    const std::string span = Unsigned(most - least);
    return Line(Spelt("and.b"), {scratch, name, Unsigned(Sign() - 1)}) +
           Line(Spelt("sub.u"), {scratch, scratch, Unsigned(least)}) +
           (join.empty()
                ? Line(Spelt("setp.le.u"), {predicate, scratch, span})
                : Line(Spelt("setp.le." + join + ".u"), {predicate, scratch, span, predicate}));
  }
  std::string IsSubnormal(std::string_view predicate, const std::string& join = "") const {
    return Within(1, LeastNormal() - 1, predicate, join);
  }
  std::string IsNonfinite(std::string_view predicate, const std::string& join = "") const {
    return Within(Largest() + 1, Sign() - 1, predicate, join);
  }
  std::string IsNan(std::string_view predicate, const std::string& join = "") const {
    return Within(LeastNan(), Sign() - 1, predicate, join);
  }
};

struct HeldOperation {
  std::vector<Held> inputs;
  std::optional<Held> result;
};

// The helper for one operation. Bit 0 of its %flags says whether the thread counts, and bit 1 that
// a factor of its matrix product is not finite.
class HelperWriter {
 public:
  HelperWriter(const FloatWork& work, HeldOperation operation)
      : work_(work), inputs_(std::move(operation.inputs)), result_(std::move(operation.result)) {
    for (size_t i = 0; i < inputs_.size(); ++i) Receive(inputs_[i], "%in" + std::to_string(i));
    if (result_) Receive(*result_, "%result");
  }

  std::string AddTo(ProbeCode& code) && {
    body_ = BeginHelper() +
            ".reg .pred %counts, %subnormal, %nan, %nonfinite, %by_zero, %negative, %p, %q;\n"
            ".reg .b16 %half<4>;\n"
            ".reg .b32 %lanes, %fpprobe_bits;\n"
            ".reg .b64 %fpprobe_wide;\n"
            "and.b32 %lanes, %flags, 1;\n"
            "setp.ne.u32 %counts, %lanes, 0;\n"
            "setp.gt.u32 %nan, %flags, 1;\n"
            "mov.pred %nonfinite, %nan;\n"
            "mov.pred %subnormal, 0;\n";
    for (const Held& input : inputs_) {
      body_ += input.IsSubnormal("%subnormal", "or") + input.IsNan("%nan", "or") +
               input.IsNonfinite("%nonfinite", "or");
    }
    Count(kSubnormalInputs, "%subnormal");
    if (result_) {
      body_ += result_->IsSubnormal("%p");
      Count(kSubnormalResults, "%p");
      CountNonfinite(*result_);
      if (!work_.unflushed.empty()) CountFlushed(*result_);
      if (work_.narrows) CountConversion(inputs_[0], result_->format);
    }
    return code.Helper(parameters_, body_);
  }

 private:
  void Receive(Held& value, std::string name) {
    value.name = std::move(name);
    parameters_ += ", .reg " + value.Spelt(".b") + " " + value.name;
  }

  void Count(ValueCounter counter, std::string_view predicate) {
    body_ += Line("and.pred", {"%q", predicate, "%counts"}) +
             "vote.sync.ballot.b32 %lanes, %q, %all;\n" + AddBitCount(counter, "%lanes");
  }

  void CountNonfinite(const Held& result) {
    // From here on these two say that the result is a new NaN, and a new infinity.
    body_ += "not.pred %nan, %nan;\nnot.pred %nonfinite, %nonfinite;\n" +
             result.IsNan("%nan", "and") + result.IsNonfinite("%nonfinite", "and") +
             "and.pred %nonfinite, %nonfinite, !%nan;\n";
    if (work_.divides) {
      body_ += "or.pred %by_zero, %nan, %nonfinite;\n" +
               inputs_.back().Within(0, 0, "%by_zero", "and") +
               "and.pred %nan, %nan, !%by_zero;\nand.pred %nonfinite, %nonfinite, !%by_zero;\n";
      Count(kZeroDivisors, "%by_zero");
    }
    Count(kNewNans, "%nan");
    const std::string_view scratch = result.IsWide() ? kWide : kWord;
    body_ += Line(result.Spelt("and.b"), {scratch, result.name, Unsigned(result.Sign())}) +
             Line(result.Spelt("setp.ne.and.u"), {"%negative", scratch, "0", "%nonfinite"}) +
             "and.pred %p, %nonfinite, !%negative;\n";
    Count(kNegativeInfinities, "%negative");
    Count(kPositiveInfinities, "%p");
  }

  // Does the operation again without .ftz.
  void CountFlushed(const Held& result) {
    const bool halves = result.format.Bits() == 16;
    std::string operands = halves ? "%half3" : "%lanes";
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::string half = "%half" + std::to_string(i);
      if (halves) body_ += Line("cvt.u16.u32", {half, inputs_[i].name});
      operands += ", " + (halves ? half : inputs_[i].name);
    }
    body_ += Line(work_.unflushed, {operands}) + (halves ? "cvt.u32.u16 %lanes, %half3;\n" : "") +
             "not.pred %p, %subnormal;\n" + result.Within(0, 0, "%p", "and") +
             Held{"%lanes", result.format}.IsSubnormal("%p", "and");
    Count(kFlushedResults, "%p");
  }

  void CountConversion(const Held& input, const sass::FloatFormat& to) {
    body_ += input.Within(1, input.PowerOfTwo(to.UnderflowExponent()), "%p");
    Count(kUnderflows, "%p");
    if (!work_.saturates) return;
    body_ += input.Within(input.LargestOf(to) + 1, input.LeastNan() - 1, "%p");
    Count(kSaturations, "%p");
  }

  const FloatWork& work_;
  std::vector<Held> inputs_;
  std::optional<Held> result_;
  std::string parameters_ = ".reg .b32 %flags";
  std::string body_;
};

class ValueProbe {
 public:
  ValueProbe(ProbeCode& code, size_t index, const FloatWork& work)
      : code_(code), index_(index), work_(work), first_(code.Allocate(kValueCounters)) {}

  uint32_t Write(const Keepers& keepers) && {
    const size_t last = FindCountingLanes(keepers);
    std::string checks = work_.factors.empty() ? "" : CheckFactors();
    for (const auto& [inputs, result] : work_.operations) {
      HeldOperation held;
      for (const FloatElement& input : inputs) held.inputs.push_back(Hold(input, false));
      if (result) held.result = Hold(*result, true);
      checks += Check(held);
    }
    code_.After(last, checks);
    return first_;
  }

 private:
  // Returns the index of the statement after which they are known.
  size_t FindCountingLanes(Keepers keepers) {
    const std::string& guard = code_.function().body[index_].guard;
    if (!guard.empty()) keepers[guard] = 0;
    size_t last = index_;
    if (keepers.empty()) return last;
    counts_ = code_.function().NewRegister("pred");
    code_.Before(index_, Line("mov.pred", {counts_, "1"}));
    for (const auto& [condition, writer] : keepers) {
      code_.After(std::max(writer, index_), Line("and.pred", {counts_, counts_, condition}));
      last = std::max(last, writer);
    }
    return last;
  }

  // Copies it, since the statement or a later one may overwrite it before it is checked.
  Held Hold(const FloatElement& element, bool is_result) {
    Function& function = code_.function();
    Held held{.format = FormatOf(element.type)};
    held.name = function.NewRegister(held.Spelt("b"));
    // A conversion may take a wider register than its type.
    const Local* local = function.Register(element.operand);
    const uint32_t bytes = local != nullptr ? BytesOf(local->type) : element.operand_bytes;
    const std::string shift = Unsigned(element.shift);
    std::string copy;
    if (local == nullptr && static_cast<uint32_t>(held.format.Bits()) == 8 * bytes && bytes >= 4) {
      copy = Line(held.Spelt("mov.f"), {held.name, element.operand});
    } else if (bytes == 8 && !held.IsWide()) {
      copy = Line("mov.b64", {kWide, element.operand}) + Line("shr.u64", {kWide, kWide, shift}) +
             Line("cvt.u32.u64", {held.name, kWide});
    } else {
      copy = bytes == 2 ? Line("mov.b32", {held.name, Doubled(element.operand)})
                        : Line(held.Spelt("mov.b"), {held.name, element.operand});
      if (element.shift != 0) copy += Line("shr.u32", {held.name, held.name, shift});
    }
    is_result ? code_.After(index_, copy) : code_.Before(index_, copy);
    return held;
  }

  static std::string Doubled(const std::string& half) { return "{" + half + ", " + half + "}"; }

  // A thread's subnormal factors count as one more operation.
  std::string CheckFactors() {
    bad_factors_ = code_.function().NewRegister("pred");
    const Held subnormal{code_.function().NewRegister("b32"), FormatOf(sass::FloatType::kFp32)};
    code_.Before(index_, Line("mov.pred", {bad_factors_, "0"}) + Line("mov.pred", {kTest, "0"}));
    for (const FloatElement& factor : work_.factors) {
      const Held held = Hold(factor, false);
      code_.Before(index_, held.IsSubnormal(kTest, "or") + held.IsNonfinite(bad_factors_, "or"));
    }
    code_.Before(index_, OneIf(subnormal.name, kTest) + AnyLane(bad_factors_));
    return Check({.inputs = {subnormal}});
  }

  static std::string AnyLane(std::string_view predicate) {
    return "activemask.b32 %fpprobe_mask;\n" +
           Line("vote.sync.any.pred", {predicate, predicate, "%fpprobe_mask"});
  }

  std::string Check(const HeldOperation& operation) {
    std::string test = Line("mov.pred", {kTest, "0"});
    std::string arguments = "%fpprobe_mask";
    for (const Held& input : operation.inputs) {
      test += input.IsSubnormal(kTest, "or");
      arguments += ", " + input.name;
    }
    if (const std::optional<Held>& result = operation.result) {
      const bool zero_is_unusual = work_.narrows || !work_.unflushed.empty();
      test += result->Within(zero_is_unusual ? 0 : 1, result->LeastNormal() - 1, kTest, "or") +
              result->Within(result->Largest() + (work_.saturates ? 0 : 1), result->Sign() - 1,
                             kTest, "or");
      arguments += ", " + result->name;
    }
    std::string flags = OneIf("%fpprobe_mask", counts_);
    if (!bad_factors_.empty()) {
      flags += "@" + bad_factors_ + " or.b32 %fpprobe_mask, %fpprobe_mask, 2;\n";
    }
    return test + AnyLane(kTest) +
           CallIf(kTest, flags, HelperWriter(work_, operation).AddTo(code_), first_, arguments);
  }

  ProbeCode& code_;
  const size_t index_;
  const FloatWork& work_;
  const uint32_t first_;
  // Predicates, or empty.
  std::string counts_;
  std::string bad_factors_;
};

}  // namespace

uint32_t ProbeValues(ProbeCode& code, size_t index, const FloatWork& work, const Keepers& keepers) {
  return ValueProbe(code, index, work).Write(keepers);
}

}  // namespace fpprobe::ptx
