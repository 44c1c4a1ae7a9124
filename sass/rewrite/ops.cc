#include "sass/rewrite/ops.h"

#include "sass/isa/float_operations.h"
#include "sass/isa/modifiers.h"

namespace fpprobe::sass::ops {
namespace {

constexpr BitField kCombineWithOr{74, 1};
constexpr BitField kUniformPredicate{68, 3};
constexpr BitField kBranchUniformPredicate{24, 3};
constexpr BitField kBranchUniformNegated{27, 1};
constexpr BitField kReduction{78, 3};
constexpr BitField kTakesUpperHalf{60, 1};

class Encoder {
 public:
  explicit Encoder(Operation operation) {
    op_.operation = operation;
    op_.operands.Set(bits::kGuard, kTruePredicate)
        .Set(bits::kWriteBarrier, kNoBarrier)
        .Set(bits::kReadBarrier, kNoBarrier);
  }

  Encoder& Set(BitField field, uint64_t value) {
    op_.operands.Set(field, value);
    return *this;
  }
  Encoder& To(Register to, bool pair = false) {
    op_.writes = {to, pair ? static_cast<Register>(to + 1) : kZeroRegister};
    return Set(bits::kDestination, to);
  }
  Encoder& ToPredicate(uint8_t to) {
    op_.writes_predicate = to;
    return Set(bits::kPredicateOut, to);
  }
  Encoder& Reads(Register number) {
    op_.reads.at(reads_++) = number;
    return *this;
  }
  Encoder& A(Register number) { return Reads(number).Set(bits::kRegisterA, number); }
  Encoder& C(Register number) { return Reads(number).Set(bits::kRegisterC, number); }
  Encoder& RegisterB(Register number) { return Reads(number).Set(bits::kRegisterB, number); }
  Encoder& B(Source source) {
    if (source.form == form::kRegisters) Reads(source.bits);
    if (source.uniform) Set(bits::kUsesUniformRegister, 1);
    return Set(bits::kForm, source.form).Set(bits::kImmediate, source.bits);
  }
  Encoder& Given(Predicate predicate) {
    op_.reads_predicate = predicate.number;
    return Set(bits::kPredicateIn, predicate.number)
        .Set(bits::kPredicateInNegated, predicate.negated ? 1 : 0);
  }

  Op Done(uint8_t stall = 2) {
    op_.stall = stall;
    return op_;
  }
  Op WritesLate() {
    op_.writes_late = true;
    return Done();
  }
  Op ReadsLate() {
    op_.reads_late = true;
    return Done();
  }

 private:
  Op op_;
  size_t reads_ = 0;
};

Encoder Compare(uint8_t to, Register a, Comparison how, Source b, Predicate also) {
  return Encoder(Operation::kCompareUnsigned)
      .ToPredicate(to)
      .A(a)
      .B(b)
      .Given(also)
      .Set(bits::kComparison, static_cast<uint8_t>(how));
}

Encoder OnUniforms(Operation operation, uint8_t a, Source b) {
  return Encoder(operation)
      .Set(bits::kRegisterA, a)
      .Set(bits::kForm, b.form)
      .Set(bits::kImmediate, b.bits);
}

}  // namespace

Source Source::Of(Register number) { return {form::kRegisters, number}; }

Source Source::Immediate(uint32_t value) { return {form::kImmediateB, value}; }

Source Source::Uniform(uint8_t number) { return {form::kUniformB, number, true}; }

Source Source::Launch(uint32_t offset) {
  const Word word = Word().Set(bits::kConstantBank, kLaunchBank).Set(bits::kConstantOffset, offset);
  return {form::kConstantB, static_cast<uint32_t>(word.Get(bits::kImmediate))};
}

Source Source::Part(const Instruction& instruction, const Operand& operand, uint32_t part) {
  // Register or bank, and offset, without the sign modifiers above them.
  constexpr BitField kConstantAddress{32, 27};
  switch (operand.kind) {
    case Operand::Kind::kImmediate:
      return Immediate(part + 1 == operand.registers ? operand.value : 0);
    case Operand::Kind::kUniformRegister:
      return {form::kUniformB,
              operand.value == ArchitectureOf(instruction.architecture).zero_uniform_register
                  ? operand.value
                  : operand.value + part,
              true};
    case Operand::Kind::kConstant: {
      Word word = instruction.word;
      word.Set(bits::kConstantOffset, operand.value + 4 * part);
      return {form::kConstantB, static_cast<uint32_t>(word.Get(kConstantAddress)),
              word.Get(bits::kUsesUniformRegister) != 0};
    }
    default:
      return Of(operand.IsRegister() ? operand.value + part : kZeroRegister);
  }
}

Op Op::If(Predicate predicate) const {
  Op op = *this;
  op.operands.Set(bits::kGuard, predicate.number)
      .Set(bits::kGuardNegated, predicate.negated ? 1 : 0);
  op.guard = predicate.number;
  return op;
}

Op Nop() { return Encoder(Operation::kNop).Done(1); }

Op Branch() { return Encoder(Operation::kBranch).Given({}).Done(5); }

Op BranchIfAll(Predicate also) { return Encoder(Operation::kBranchIfAll).Given(also).Done(5); }

Op Move(Register to, Source from) { return Encoder(Operation::kMove).To(to).B(from).Done(); }

Op Select(Register to, Register if_true, Source if_false, Predicate condition) {
  return Encoder(Operation::kSelect).To(to).A(if_true).B(if_false).Given(condition).Done();
}

Op ReadSpecial(Register to, SpecialRegister from) {
  return Encoder(Operation::kReadSpecial)
      .To(to)
      .Set(bits::kSpecialRegister, static_cast<uint8_t>(from))
      .WritesLate();
}

Op ReadClock(Register to, SpecialRegister clock) {
  return Encoder(Operation::kReadClock)
      .To(to)
      .Set(bits::kSpecialRegister, static_cast<uint8_t>(clock))
      .Done();
}

Op Add(Register to, Register a, Source b) {
  return Encoder(Operation::kAdd).To(to).A(a).B(b).C(kZeroRegister).Done();
}

Op MultiplyAdd(Register to, Register a, Source b, Register c) {
  return Encoder(Operation::kMultiplyAdd).To(to).A(a).B(b).C(c).Done();
}

Op MinUnsigned(Register to, Register a, Source b) {
  return Encoder(Operation::kMinUnsigned).To(to).A(a).B(b).Done();
}

Op ScaleAndAdd(Register to, Register index, Source scale, Register base) {
  return Encoder(Operation::kMultiplyAddWide)
      .To(to, /*pair=*/true)
      .A(index)
      .B(scale)
      .C(base)
      .Reads(base + 1)
      .Done(4);
}

Op Logic(Register to, Register a, Source b, Register c, uint8_t table) {
  return Encoder(Operation::kLogic)
      .ToPredicate(kTruePredicate)
      .Given(!Predicate{})
      .To(to)
      .A(a)
      .B(b)
      .C(c)
      .Set(bits::kTruthTable, table)
      .Done();
}

Op TestBits(uint8_t to, Register a, Source b, Predicate otherwise) {
  return Encoder(Operation::kLogic)
      .To(kZeroRegister)
      .ToPredicate(to)
      .A(a)
      .B(b)
      .C(kZeroRegister)
      .Set(bits::kTruthTable, kA & kB)
      .Given(otherwise)
      .Done();
}

Op CompareAnd(uint8_t to, Register a, Comparison how, Source b, Predicate also) {
  return Compare(to, a, how, b, also).Done();
}

Op CompareOr(uint8_t to, Register a, Comparison how, Source b, Predicate also) {
  return Compare(to, a, how, b, also).Set(kCombineWithOr, 1).Done();
}

Op ShiftIn(Register to, Register old, Register from, uint32_t count) {
  return Encoder(Operation::kShiftLeft).To(to).A(from).B(Source::Immediate(count)).C(old).Done();
}

Op CountBits(Register to, Register from) {
  return Encoder(Operation::kCountBits).To(to).RegisterB(from).WritesLate();
}

Op CountZeroBits(Register to, Register from) {
  return Encoder(Operation::kCountBits)
      .To(to)
      .RegisterB(from)
      .Set(bits::kNegatesFlexible, 1)
      .WritesLate();
}

Op HighestBit(Register to, Register from) {
  return Encoder(Operation::kHighestBit).To(to).RegisterB(from).WritesLate();
}

Op Ballot(Register to, Predicate condition) {
  return Encoder(Operation::kVote).ToPredicate(kTruePredicate).To(to).Given(condition).Done();
}

Op Any(uint8_t to, Predicate condition) {
  return Encoder(Operation::kVote).To(kZeroRegister).ToPredicate(to).Given(condition).Done();
}

Op Shuffle(Register to, Register from, Register lane) {
  return Encoder(Operation::kShuffle).To(to).A(from).RegisterB(lane).WritesLate();
}

Op Match(Register to, Register from) {
  return Encoder(Operation::kMatch).To(to).A(from).WritesLate();
}

Op FlushedMagnitudeUpTo(Register to, Register x, uint32_t most) {
  return Encoder(Operation::kFloatMinImmediate)
      .To(to)
      .A(x)
      .Set(bits::kImmediate, most)
      .Set(bits::kMagnitudeOfA, 1)
      .Set(bits::kFlushToZero, 1)
      .Done();
}

Op FloatPlus(Register to, Register x, uint32_t value) {
  return Encoder(Operation::kFloatAddImmediate).To(to).A(x).Set(bits::kImmediate, value).Done(1);
}

Op FloatTimes(Register to, Register x, uint32_t value) {
  return Encoder(Operation::kFloatMultiplyImmediate)
      .To(to)
      .A(x)
      .Set(bits::kImmediate, value)
      .Done(1);
}

Op WidenHalf(Register to, Register halves, bool upper) {
  return Encoder(Operation::kWidenHalf)
      .To(to)
      .A(kZeroRegister)
      .RegisterB(halves)
      .Set(kTakesUpperHalf, upper ? 1 : 0)
      .Done();
}

Op Unflushed(Register to, const Instruction& instruction) {
  Op op = Encoder(Operation::kKernelsOwn).To(to).Done();
  op.operands = WithoutFlushing(instruction)
                    .Set(bits::kDestination, to)
                    .Set(bits::kWriteBarrier, kNoBarrier)
                    .Set(bits::kReadBarrier, kNoBarrier)
                    .Set(bits::kReuse, 0);
  return op;
}

Op SubtractMagnitude(Register to, Register a, Register x) {
  return Encoder(Operation::kFloatAdd)
      .To(to)
      .A(a)
      .RegisterB(x)
      .Set(bits::kMagnitudeOfFlexible, 1)
      .Set(bits::kNegatesFlexible, 1)
      .Done(1);
}

Op MagnitudePlus(Register to, Register x, uint32_t value) {
  return Encoder(Operation::kFloatAddImmediate)
      .To(to)
      .A(x)
      .Set(bits::kImmediate, value)
      .Set(bits::kMagnitudeOfA, 1)
      .Done(1);
}

Op MagnitudeTimes(Register to, Register x, Register b) {
  return Encoder(Operation::kFloatMultiplyAdd)
      .To(to)
      .A(x)
      .RegisterB(b)
      .C(kZeroRegister)
      .Set(bits::kMagnitudeOfA, 1)
      .Done(1);
}

Op Load64(Register to, Register address, uint32_t offset) {
  return Encoder(Operation::kLoad64)
      .To(to, /*pair=*/true)
      .A(address)
      .Reads(address + 1)
      .Set(bits::kMemoryOffset, offset)
      .WritesLate();
}

Op AtomicAdd64(Register address, uint32_t offset, Register value) {
  return Encoder(Operation::kAtomicAdd64)
      .A(address)
      .Reads(address + 1)
      .RegisterB(value)
      .Reads(value + 1)
      .Set(bits::kMemoryOffset, offset)
      .ReadsLate();
}

Op Store(uint8_t pointer, Register index, int32_t offset, Register value) {
  return Encoder(Operation::kStore)
      .A(index)
      .RegisterB(value)
      .Set(bits::kRegisterC, pointer)
      .Set(bits::kMemoryOffset, offset)
      .ReadsLate();
}

Op StoreFour(uint8_t pointer, int32_t offset, Register first) {
  return Encoder(Operation::kStoreFour)
      .RegisterB(first)
      .Reads(first + 1)
      .Reads(first + 2)
      .Reads(first + 3)
      .Set(bits::kRegisterA, kZeroRegister)
      .Set(bits::kRegisterC, pointer)
      .Set(bits::kMemoryOffset, offset)
      .ReadsLate();
}

Op ReadUniformPredicate(uint8_t to, uint8_t uniform_number) {
  return Encoder(Operation::kReadUniformPredicate)
      .ToPredicate(to)
      .Set(kUniformPredicate, uniform_number)
      .Done();
}

Op BranchIfUniform(Predicate condition) {
  return Encoder(Operation::kBranchIfUniform)
      .Set(kBranchUniformPredicate, condition.number)
      .Set(kBranchUniformNegated, condition.negated ? 1 : 0)
      .Done(5);
}

Op ToUniform(uint8_t to, Register from) {
  return Encoder(Operation::kToUniform).Set(bits::kDestination, to).A(from).Done();
}

Op Reduce(uint8_t to, Reduction how, Register from) {
  return Encoder(Operation::kReduce)
      .Set(bits::kDestination, to)
      .A(from)
      .Set(kReduction, static_cast<uint8_t>(how))
      .WritesLate();
}

Op UniformAdd(uint8_t to, uint8_t a, Source b, uint8_t carry_to) {
  return OnUniforms(Operation::kUniformAdd, a, b)
      .Set(bits::kDestination, to)
      .Set(bits::kPredicateOut, carry_to)
      .Done(1);
}

Op UniformAddDifference(uint8_t sum, uint8_t later, uint8_t earlier) {
  return OnUniforms(Operation::kUniformAddThree, sum, Source::Of(later))
      .Set(bits::kDestination, sum)
      .Set(bits::kPredicateOut, kTruePredicate)
      .Set(bits::kRegisterC, earlier)
      .Set(bits::kNegatesC, 1)
      .Done(1);
}

Op UniformMultiply(uint8_t to, uint8_t a, uint32_t factor) {
  return OnUniforms(Operation::kUniformMultiply, a, Source::Immediate(factor))
      .Set(bits::kDestination, to)
      .Done(1);
}

Op UniformLogic(uint8_t to, uint8_t a, uint32_t b, uint8_t c, uint8_t table) {
  return OnUniforms(Operation::kUniformLogic, a, Source::Immediate(b))
      .Set(bits::kDestination, to)
      .Set(bits::kRegisterC, c)
      .Set(bits::kTruthTable, table)
      .Done(1);
}

Op UniformShiftRight(uint8_t to, uint8_t from, uint32_t count) {
  return OnUniforms(Operation::kUniformShiftRight, 0, Source::Immediate(count))
      .Set(bits::kDestination, to)
      .Set(bits::kRegisterC, from)
      .Done(1);
}

Op UniformSelect(uint8_t to, uint8_t if_true, uint32_t if_false, Predicate condition) {
  return OnUniforms(Operation::kUniformSelect, if_true, Source::Immediate(if_false))
      .Set(bits::kDestination, to)
      .Set(bits::kPredicateIn, condition.number)
      .Set(bits::kPredicateInNegated, condition.negated ? 1 : 0)
      .Done(1);
}

Op UniformCompare(uint8_t to, uint8_t a, Comparison how, Source b) {
  return OnUniforms(Operation::kUniformCompare, a, b)
      .Set(bits::kPredicateOut, to)
      .Set(bits::kComparison, static_cast<uint8_t>(how))
      .Done(1);
}

}  // namespace fpprobe::sass::ops
