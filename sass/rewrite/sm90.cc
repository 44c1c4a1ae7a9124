#include "sass/rewrite/sm90.h"

namespace fpprobe::sass::sm90 {
namespace {

constexpr uint8_t kRegisterForm = 1;
constexpr uint8_t kImmediateForm = 4;
constexpr uint8_t kConstantForm = 5;
constexpr uint8_t kUniformForm = 6;

constexpr BitField kMemoryOffset{40, 24};
constexpr BitField kInvertB{63, 1};
constexpr BitField kNegateB{63, 1};
constexpr BitField kMagnitudeOfB{62, 1};
constexpr BitField kMagnitudeOfA{73, 1};
constexpr BitField kFlushToZero{80, 1};
constexpr BitField kTruthTable{72, 8};
constexpr BitField kSpecialRegister{72, 8};
constexpr BitField kCombineWithOr{74, 1};
constexpr BitField kComparison{76, 3};
constexpr BitField kUniformPredicate{68, 3};

// Builds an Op from the instruction with all its operands zero, as nvdisasm -hex prints it.
class Encoder {
 public:
  Encoder(uint64_t high, uint16_t opcode) {
    op_.word = Word(high, opcode);
    op_.word.Set(bits::kGuard, kTruePredicate)
        .Set(bits::kWriteBarrier, kNoBarrier)
        .Set(bits::kReadBarrier, kNoBarrier);
  }

  Encoder& Set(BitField field, uint64_t value) {
    op_.word.Set(field, value);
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
    if (source.form == kRegisterForm) Reads(source.bits);
    if (source.uniform) Set(bits::kUsesUniformRegister, 1);
    return Set(bits::kForm, source.form).Set(bits::kImmediate, source.bits);
  }
  Encoder& Given(Predicate predicate) {
    op_.reads_predicates[1] = predicate.number;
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
  return Encoder(0x0700070, 0x00c)  // ISETP.U32
      .ToPredicate(to)
      .A(a)
      .B(b)
      .Given(also)
      .Set(kComparison, static_cast<uint8_t>(how));
}

}  // namespace

Source Source::Of(Register number) { return {kRegisterForm, number}; }

Source Source::Immediate(uint32_t value) { return {kImmediateForm, value}; }

Source Source::Part(const Instruction& instruction, const Operand& operand, uint32_t part) {
  constexpr uint32_t kUniformZero = 63;
  // Register or bank, and offset, without the sign modifiers above them.
  constexpr BitField kConstantAddress{32, 27};
  switch (operand.kind) {
    case Operand::Kind::kImmediate:
      return Immediate(part + 1 == operand.registers ? operand.value : 0);
    case Operand::Kind::kUniformRegister:
      return {kUniformForm, operand.value == kUniformZero ? kUniformZero : operand.value + part,
              true};
    case Operand::Kind::kConstant: {
      Word word = instruction.word;
      word.Set(bits::kConstantOffset, operand.value + 4 * part);
      return {kConstantForm, static_cast<uint32_t>(word.Get(kConstantAddress)),
              word.Get(bits::kUsesUniformRegister) != 0};
    }
    default:
      return Of(operand.IsRegister() ? operand.value + part : kZeroRegister);
  }
}

Op Op::If(Predicate predicate) const {
  Op op = *this;
  op.word.Set(bits::kGuard, predicate.number).Set(bits::kGuardNegated, predicate.negated ? 1 : 0);
  op.reads_predicates[0] = predicate.number;
  return op;
}

Op Nop() { return Encoder(0, 0x918).Done(1); }

Op Branch() { return Encoder(0, 0x947).Given({}).Done(5); }

Op Move(Register to, Source from) { return Encoder(0xf00, 0x002).To(to).B(from).Done(); }

Op Select(Register to, Register if_true, Source if_false, Predicate condition) {
  return Encoder(0, 0x007).To(to).A(if_true).B(if_false).Given(condition).Done();
}

Op ReadSpecial(Register to, SpecialRegister from) {
  return Encoder(0, 0x919).To(to).Set(kSpecialRegister, static_cast<uint8_t>(from)).WritesLate();
}

Op Add(Register to, Register a, Source b) {
  return Encoder(0x7ffe000, 0x010).To(to).A(a).B(b).C(kZeroRegister).Done();  // IADD3
}

Op MultiplyAdd(Register to, Register a, Register b, Register c) {
  return Encoder(0x78e0200, 0x224).To(to).A(a).RegisterB(b).C(c).Done();  // IMAD
}

Op MinUnsigned(Register to, Register a, Source b) {
  return Encoder(0x3fe0000, 0x048).To(to).A(a).B(b).Done();  // VIMNMX.U32
}

Op ScaleAndAdd(Register to, Register index, uint32_t scale, Register base) {
  return Encoder(0x78e0000, 0x025)  // IMAD.WIDE.U32
      .To(to, /*pair=*/true)
      .A(index)
      .B(Source::Immediate(scale))
      .C(base)
      .Reads(base + 1)
      .Done(4);
}

Op Logic(Register to, Register a, Source b, Register c, uint8_t table) {
  return Encoder(0x78e0000, 0x012).To(to).A(a).B(b).C(c).Set(kTruthTable, table).Done();  // LOP3
}

Op TestBits(uint8_t to, Register a, Source b, Predicate otherwise) {
  return Encoder(0, 0x012)
      .To(kZeroRegister)
      .ToPredicate(to)
      .A(a)
      .B(b)
      .C(kZeroRegister)
      .Set(kTruthTable, kA & kB)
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
  // SHF.L.W.U32.HI
  return Encoder(0x10e00, 0x019).To(to).A(from).B(Source::Immediate(count)).C(old).Done();
}

Op CountBits(Register to, Register from) {
  return Encoder(0, 0x309).To(to).RegisterB(from).WritesLate();  // POPC
}

Op CountZeroBits(Register to, Register from) {
  return Encoder(0, 0x309).To(to).RegisterB(from).Set(kInvertB, 1).WritesLate();
}

Op HighestBit(Register to, Register from) {
  return Encoder(0xe0000, 0x300).To(to).RegisterB(from).WritesLate();  // FLO.U32
}

Op Ballot(Register to, Predicate condition) {
  return Encoder(0xe0100, 0x806).To(to).Given(condition).Done();  // VOTE.ANY
}

Op Any(uint8_t to, Predicate condition) {
  return Encoder(0x100, 0x806).To(kZeroRegister).ToPredicate(to).Given(condition).Done();
}

Op Shuffle(Register to, Register from, Register lane) {
  constexpr BitField kLastLane{40, 13};
  return Encoder(0xe0000, 0x589).To(to).A(from).RegisterB(lane).Set(kLastLane, 31).WritesLate();
}

Op FlushedMagnitude(Register to, Register x) {
  return Encoder(0, 0x221)  // FADD
      .To(to)
      .A(x)
      .RegisterB(kZeroRegister)
      .Set(kMagnitudeOfA, 1)
      .Set(kFlushToZero, 1)
      .Done(1);
}

Op SubtractMagnitude(Register to, Register a, Register x) {
  return Encoder(0, 0x221).To(to).A(a).RegisterB(x).Set(kMagnitudeOfB, 1).Set(kNegateB, 1).Done(1);
}

Op MagnitudePlus(Register to, Register x, uint32_t value) {
  return Encoder(0, 0x421).To(to).A(x).Set(bits::kImmediate, value).Set(kMagnitudeOfA, 1).Done(1);
}

Op MagnitudeTimes(Register to, Register x, Register b) {
  // FFMA
  return Encoder(0, 0x223).To(to).A(x).RegisterB(b).C(kZeroRegister).Set(kMagnitudeOfA, 1).Done(1);
}

// Both address memory as [R.64+URZ], which needs none of the kernel's uniform registers.
Op Load64(Register to, Register address, uint32_t offset) {
  constexpr BitField kUniformOffset{32, 6};
  return Encoder(0xc1e8b00, 0x981)  // LDG.E.64.CONSTANT
      .To(to, /*pair=*/true)
      .A(address)
      .Reads(address + 1)
      .Set(kUniformOffset, 63)
      .Set(kMemoryOffset, offset)
      .WritesLate();
}

Op AtomicAdd64(Register address, uint32_t offset, Register value) {
  return Encoder(0xc10e53f, 0x98e)  // REDG.E.ADD.64.STRONG.GPU
      .A(address)
      .Reads(address + 1)
      .RegisterB(value)
      .Reads(value + 1)
      .Set(kMemoryOffset, offset)
      .ReadsLate();
}

Op SavePredicate(Register to, uint8_t number) {
  Op op =
      Encoder(0, 0x003).To(to).A(kZeroRegister).B(Source::Immediate(1 << number)).Done();  // P2R
  op.reads_predicates[1] = number;
  return op;
}

Op RestorePredicate(uint8_t number, Register from) {
  Op op = Encoder(0, 0x004).A(from).B(Source::Immediate(1 << number)).Done();  // R2P
  op.writes_predicate = number;
  return op;
}

Op ReadUniformPredicate(uint8_t to, uint8_t uniform_number) {
  // PLOP3.LUT to, PT, PT, PT, UP, 0x80, 0x0
  return Encoder(0x3f0f008, 0x81c).ToPredicate(to).Set(kUniformPredicate, uniform_number).Done();
}

}  // namespace fpprobe::sass::sm90
