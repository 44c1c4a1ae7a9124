#include "ptx/probes/float_work.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

using sass::CheckedType;
using sass::FloatType;

struct KnownType {
  WordList names;
  FloatType type;
  CheckedType checked;
};

// A TF32 value lies in the bits of a float.
constexpr auto kKnownTypes =
    std::to_array<KnownType>({{"f64", FloatType::kFp64, CheckedType::kFp64},
                              {"f32 f32x2 tf32", FloatType::kFp32, CheckedType::kFp32},
                              {"f16 f16x2", FloatType::kFp16, CheckedType::kFp16},
                              {"bf16 bf16x2", FloatType::kBf16, CheckedType::kBf16},
                              {"e4m3x2", FloatType::kE4m3, CheckedType::kFp8},
                              {"e5m2x2", FloatType::kE5m2, CheckedType::kFp8}});

const KnownType* FindType(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kKnownTypes, [&](const KnownType& each) { return IsIn(name, each.names); });
  return found != kKnownTypes.end() ? found : nullptr;
}

// The values in an operand or a vector, the lowest first. None for an unknown type.
std::vector<FloatElement> ValuesIn(std::string_view operand, std::string_view type,
                                   uint32_t least_bytes = 0) {
  std::vector<FloatElement> values;
  const KnownType* known = FindType(type);
  if (known == nullptr) return values;
  const uint32_t bytes = std::max(BytesOf(type), least_bytes);
  for (const std::string_view name : ElementsOf(operand)) {
    for (uint32_t shift = 0; shift < 8 * bytes; shift += sass::FormatOf(known->type).Bits()) {
      values.push_back({std::string(name), bytes, known->type, shift});
    }
  }
  return values;
}

// Whether it has as many values in each.
bool AddInputs(const std::vector<FloatElement>& values, FloatWork& work) {
  if (values.size() != work.operations.size()) return false;
  for (size_t i = 0; i < values.size(); ++i) work.operations[i].inputs.push_back(values[i]);
  return true;
}

FloatWork WithResults(const std::vector<FloatElement>& results) {
  FloatWork work;
  for (const FloatElement& result : results) work.operations.push_back({.result = result});
  return work;
}

std::string Unflushed(Statement operation) {
  std::erase(operation.modifiers, "ftz");
  for (std::string& modifier : operation.modifiers) {
    if (modifier.ends_with("x2")) modifier.resize(modifier.size() - 2);
  }
  return operation.Spelling();
}

std::optional<FloatWork> OfArithmetic(const Statement& statement, std::string_view type) {
  const size_t inputs = statement.Is("fma mad") ? 3 : statement.Is("add sub mul div") ? 2 : 1;
  if (statement.operands.size() != 1 + inputs) return std::nullopt;
  FloatWork work = WithResults(ValuesIn(statement.operands[0], type));
  for (size_t i = 1; i <= inputs; ++i) {
    if (!AddInputs(ValuesIn(statement.operands[i], type), work)) return std::nullopt;
  }
  if (statement.Has("ftz") && inputs > 1) work.unflushed = Unflushed(statement);
  work.divides = statement.Is("div rcp") && HasRounding(statement);
  return work;
}

std::optional<FloatWork> OfConversion(const Statement& statement, std::string_view to,
                                      std::string_view from) {
  const KnownType* result = FindType(to);
  const KnownType* input = FindType(from);
  if ((IsFloatType(to) && result == nullptr) || (IsFloatType(from) && input == nullptr) ||
      statement.Has("rs") || statement.operands.size() < 2) {
    return std::nullopt;
  }
  FloatWork work = WithResults(ValuesIn(statement.operands[0], to));
  // No other type is too small for an integer.
  if (input == nullptr) return to == "f16" ? work : FloatWork();
  // The first of two operands goes to the upper half.
  std::vector<FloatElement> values;
  for (size_t i = statement.operands.size(); i-- > 1;) {
    for (FloatElement& value : ValuesIn(statement.operands[i], from)) {
      values.push_back(std::move(value));
    }
  }
  const int growth =
      result == nullptr ? 1 : FormatOf(result->type).Bits() - FormatOf(input->type).Bits();
  if (growth > 0) work.operations.assign(values.size(), {});
  if (!AddInputs(values, work)) return std::nullopt;
  work.narrows = growth < 0;
  work.saturates = work.narrows && statement.Has("satfinite");
  if (statement.Has("ftz") && to == "f32" && from == "f64") work.unflushed = Unflushed(statement);
  return work;
}

// The types are those of the result, the factors and the addend. wmma leaves out FP16 factors.
std::optional<FloatWork> OfMatrixProduct(const Statement& statement,
                                         std::vector<std::string_view> types) {
  if (types.size() == 2) types.insert(types.begin() + 1, 2, "f16");
  if (types.size() != 4 || !IsIn(types[1], "f16 bf16 tf32") || statement.operands.size() != 4) {
    return FloatWork();
  }
  const auto values = [&](size_t i) {
    return ValuesIn(statement.operands[i], types[i], sizeof(uint32_t));
  };
  FloatWork work = WithResults(values(0));
  if (!AddInputs(values(3), work)) return std::nullopt;
  for (const size_t factor : {1, 2}) {
    for (FloatElement& value : values(factor)) {
      if (types[factor] == "tf32") {
        value.type = FloatType::kTf32;
        value.shift = 32 - FormatOf(value.type).Bits();
      }
      work.factors.push_back(std::move(value));
    }
  }
  return work;
}

FloatWork OfSelection(const Statement& statement) {
  for (size_t i = 1; i <= 2 && statement.operands.size() == 4; ++i) {
    if (FloatIn(statement.operands[i]) != -std::numeric_limits<double>::infinity()) continue;
    FloatWork work = WithResults(ValuesIn(statement.operands[0], "f32"));
    if (AddInputs(ValuesIn(statement.operands[3 - i], "f32"), work)) return work;
  }
  return {};
}

}  // namespace

FloatWork FloatWorkOf(const Statement& statement) {
  const std::vector<std::string_view> types = TypesOf(statement);
  if (std::ranges::none_of(types, IsFloatType)) return {};
  const bool is_product = statement.Is("mma") || (statement.Is("wmma") && statement.Has("mma"));
  std::optional<FloatWork> work;
  if (is_product) {
    work = OfMatrixProduct(statement, types);
  } else if (statement.Is("cvt")) {
    if (types.size() == 2) work = OfConversion(statement, types[0], types[1]);
  } else if (statement.Is("add sub mul fma mad div rcp sqrt rsqrt sin cos lg2 ex2 tanh")) {
    if (types.size() == 1) work = OfArithmetic(statement, types[0]);
  } else {
    return statement.Is("selp") && types[0] == "f32" ? OfSelection(statement) : FloatWork();
  }
  if (work) return *std::move(work);
  FloatWork unknown;
  for (const std::string_view type : types) {
    const KnownType* known = FindType(type);
    const CheckedType kind = is_product         ? CheckedType::kMma
                             : known != nullptr ? known->checked
                                                : CheckedType::kFp8;
    if (IsFloatType(type)) unknown.unchecked_types.set(static_cast<size_t>(kind));
  }
  return unknown;
}

}  // namespace fpprobe::ptx
