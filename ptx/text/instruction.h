// What an instruction's spelling and operands mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Its types, the result's first: {"f32", "f64"} for cvt.rn.f32.f64.
std::vector<std::string_view> TypesOf(const Statement& instruction);
// Whether `type` is its only type.
bool IsOfType(const Statement& instruction, WordList type);
bool IsFloatType(std::string_view type);
// 0 for what is no type, or is less than a byte.
uint32_t BytesOf(std::string_view type);
// It computes with floating-point values, and doesn't only move them.
bool IsFloatOperation(const Statement& instruction);
// A floating-point add, sub or mul, which ptxas may fuse with another unless it names a rounding.
bool IsSumOrProduct(const Statement& instruction);
bool HasRounding(const Statement& instruction);
// Puts a modifier where PTX has it: a rounding first, .ftz after that.
void AddRounding(Statement& instruction);
void AddFlush(Statement& instruction);

// Names of registers, variables, parameters and labels. The guard is among those read.
std::vector<std::string_view> NamesWritten(const Statement& instruction);
std::vector<std::string_view> NamesRead(const Statement& instruction);
// {"%f1", "%f2"} for "{%f1,%f2}" or "(%f1,%f2)". Any other operand is its own one element.
std::vector<std::string_view> ElementsOf(std::string_view operand);
// The value of such as 0f3F800000 or 0d3FF0000000000000.
std::optional<double> FloatIn(std::string_view operand);
std::string FloatLiteral(float value);

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParameter, kConstant };
// For a copy, the destination's.
Space SpaceOf(const Statement& instruction);

struct Address {
  // A register or a variable. Empty for an absolute address.
  std::string_view base;
  uint64_t offset = 0;
};
std::optional<Address> AddressIn(std::string_view operand);
// The first of its operands that is in square brackets. Empty if there is none.
std::string_view AddressOperand(const Statement& instruction);
// To any space.
bool WritesMemory(const Statement& instruction);
bool MayWriteGlobalMemory(const Statement& instruction);

struct Call {
  std::vector<std::string_view> results;
  std::string_view callee;
  std::vector<std::string_view> arguments;
};
std::optional<Call> CallOf(const Statement& instruction);
inline constexpr std::string_view kAssertFunction = "__assertfail";
bool IsFailedAssert(const Statement& instruction);

}  // namespace fpprobe::ptx
