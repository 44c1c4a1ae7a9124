// The instructions that probes are made of, with their operands. Those are in the same places on
// every architecture, and a Target supplies the rest.
#pragma once

#include <array>
#include <cstdint>

#include "sass/isa/instruction.h"
#include "sass/isa/word.h"
#include "sass/rewrite/target.h"

namespace fpprobe::sass::ops {

using Register = uint8_t;

struct Predicate {
  uint8_t number = kTruePredicate;
  bool negated = false;

  Predicate operator!() const { return {number, !negated}; }
  friend bool operator==(const Predicate&, const Predicate&) = default;
};

// A register, an immediate, or the operand of one of the kernel's own instructions.
struct Source {
  static Source Of(Register number);
  static Source Immediate(uint32_t value);
  static Source Uniform(uint8_t number);
  // A word of the launch's parameters, or of what the driver puts before them.
  static Source Launch(uint32_t offset);
  // Word `part` (0 is the low one) of an operand of `instruction`.
  static Source Part(const Instruction& instruction, const Operand& operand, uint32_t part);

  uint8_t form = 0;
  uint32_t bits = 0;
  bool uniform = false;
};

// An instruction, and what the scheduler must know of it.
struct Op {
  // Runs only where `predicate` holds.
  Op If(Predicate predicate) const;

  Operation operation = Operation::kNop;
  Word operands;
  std::array<Register, 4> reads = {kZeroRegister, kZeroRegister, kZeroRegister, kZeroRegister};
  std::array<Register, 2> writes = {kZeroRegister, kZeroRegister};
  uint8_t guard = kTruePredicate;
  uint8_t reads_predicate = kTruePredicate;
  uint8_t writes_predicate = kTruePredicate;
  uint8_t stall = 2;
  // It writes its result, or reads its operands, at a time that only a scoreboard tells.
  bool writes_late = false;
  bool reads_late = false;
};

// Truth tables for Logic, to be combined with &, | and ~.
inline constexpr uint8_t kA = 0xf0;
inline constexpr uint8_t kB = 0xcc;
inline constexpr uint8_t kC = 0xaa;

enum class Comparison : uint8_t { kLess = 1, kEqual = 2, kNotEqual = 5, kAtLeast = 6 };
enum class SpecialRegister : uint8_t {
  kLane = 0x00,
  kThreadX = 0x21,  // Y and Z follow, here and below.
  kBlockX = 0x25,
  kLowerLanes = 0x39,
  kMultiprocessor = 0x43,
  kClock = 0x50,
  kNanoseconds = 0x52,  // The low word of the clock that all SMs share.
};

Op Nop();
Op Branch();  // Its distance is set later.
// Is taken by all active lanes or by none, so it never splits a warp. Give it its guard with If.
Op BranchIfAll(Predicate also);
Op Move(Register to, Source from);
Op Select(Register to, Register if_true, Source if_false, Predicate condition);
Op ReadSpecial(Register to, SpecialRegister from);
Op ReadClock(Register to, SpecialRegister clock);  // As it is when this issues.
Op Add(Register to, Register a, Source b);
// to = a * b + c
Op MultiplyAdd(Register to, Register a, Source b, Register c);
Op MinUnsigned(Register to, Register a, Source b);
// The pair at `to` becomes the pair at `base` plus index * scale.
Op ScaleAndAdd(Register to, Register index, Source scale, Register base);
Op Logic(Register to, Register a, Source b, Register c, uint8_t table);
// to = (a & b) != 0 || otherwise
Op TestBits(uint8_t to, Register a, Source b, Predicate otherwise = !Predicate{});
// Unsigned. The outcome is combined with `also`.
Op CompareAnd(uint8_t to, Register a, Comparison how, Source b, Predicate also = {});
Op CompareOr(uint8_t to, Register a, Comparison how, Source b, Predicate also);
// to = old << count | top `count` bits of `from`
Op ShiftIn(Register to, Register old, Register from, uint32_t count);
Op CountBits(Register to, Register from);
Op CountZeroBits(Register to, Register from);
Op HighestBit(Register to, Register from);

// These work on whichever lanes are active, and wait for no others.
Op Ballot(Register to, Predicate condition);
Op Any(uint8_t to, Predicate condition);
Op Shuffle(Register to, Register from, Register lane);
Op Match(Register to, Register from);  // The lanes in which `from` is the same as in this one.

// The lesser of a float and |x|, or 0 if x is subnormal.
Op FlushedMagnitudeUpTo(Register to, Register x, uint32_t most);
Op FloatPlus(Register to, Register x, uint32_t value);
Op FloatTimes(Register to, Register x, uint32_t value);
Op WidenHalf(Register to, Register halves, bool upper);
// What the kernel's sum or product would give without .FTZ. It must come just before that.
Op Unflushed(Register to, const Instruction& instruction);
Op SubtractMagnitude(Register to, Register a, Register x);  // a - |x|
Op MagnitudePlus(Register to, Register x, uint32_t value);  // |x| + a float
Op MagnitudeTimes(Register to, Register x, Register b);     // |x| * b + 0

Op Load64(Register to, Register address, uint32_t offset);
Op AtomicAdd64(Register address, uint32_t offset, Register value);
// To the address in the uniform pair at `pointer`, plus `index`, plus `offset`.
Op Store(uint8_t pointer, Register index, int32_t offset, Register value);
Op StoreFour(uint8_t pointer, int32_t offset, Register first);

Op ReadUniformPredicate(uint8_t to, uint8_t uniform_number);

// Those below work on the warp's uniform registers and predicates, and a Source is an immediate or
// Source::Of a uniform register. The Assembler doesn't follow these, so their users space them.
// With a guard, it is taken only if that holds in all active lanes too.
Op BranchIfUniform(Predicate condition);
Op ToUniform(uint8_t to, Register from);
enum class Reduction : uint8_t { kAnd, kOr };
Op Reduce(uint8_t to, Reduction how, Register from);  // Over the active lanes.
Op UniformAdd(uint8_t to, uint8_t a, Source b, uint8_t carry_to = kTruePredicate);
Op UniformAddDifference(uint8_t sum, uint8_t later, uint8_t earlier);
Op UniformMultiply(uint8_t to, uint8_t a, uint32_t factor);
Op UniformLogic(uint8_t to, uint8_t a, uint32_t b, uint8_t c, uint8_t table);
Op UniformShiftRight(uint8_t to, uint8_t from, uint32_t count);
Op UniformSelect(uint8_t to, uint8_t if_true, uint32_t if_false, Predicate condition);
Op UniformCompare(uint8_t to, uint8_t a, Comparison how, Source b);

}  // namespace fpprobe::sass::ops
