#include "ptx/text/instruction.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdio>
#include <iterator>

#include "ptx/text/phrases.h"

namespace fpprobe::ptx {
namespace {

constexpr WordList kRoundings = "rn rz rm rp";

bool IsType(std::string_view word) {
  return BytesOf(word) != 0 || IsIn(word, "pred b1 s4 u4 e2m1");
}

bool HasResult(const Statement& instruction) {
  if (instruction.operands.empty() || instruction.operands[0].starts_with('[')) return false;
  if (instruction.Is("call")) return instruction.operands[0].starts_with('(');
  if (instruction.Is("bar barrier")) return instruction.Has("red");
  return !instruction.Is("bra brx nanosleep stackrestore") && !instruction.Has("dealloc");
}

}  // namespace

std::vector<std::string_view> TypesOf(const Statement& instruction) {
  std::vector<std::string_view> types;
  std::ranges::copy_if(instruction.modifiers, std::back_inserter(types), IsType);
  return types;
}

bool IsOfType(const Statement& instruction, WordList type) {
  return instruction.Has(type) && TypesOf(instruction).size() == 1;
}

bool IsFloatType(std::string_view type) {
  return IsType(type) && (type[0] == 'f' || type[0] == 'e' || type.starts_with("bf") ||
                          type.starts_with("tf") || type.starts_with("ue"));
}

uint32_t BytesOf(std::string_view type) {
  constexpr std::array<WordList, 5> kBySize = {
      "b8 u8 s8 e4m3 e5m2 e3m2 e2m3 e2m1x2",
      "b16 u16 s16 f16 bf16 e4m3x2 e5m2x2 e3m2x2 e2m3x2 ue8m0x2 e2m1x4",
      "b32 u32 s32 f32 tf32 f16x2 bf16x2 u16x2 s16x2 e4m3x4 e5m2x4 e3m2x4 e2m3x4",
      "b64 u64 s64 f64 f32x2", "b128"};
  for (size_t i = 0; i < kBySize.size(); ++i) {
    if (IsIn(type, kBySize[i])) return 1U << i;
  }
  return 0;
}

bool IsFloatOperation(const Statement& instruction) {
  if (instruction.Is("tcgen05")) return instruction.Has("mma");
  if (instruction.Is("mov selp ld ldu st") || instruction.Has("load store")) return false;
  return std::ranges::any_of(instruction.modifiers, IsFloatType);
}

bool IsSumOrProduct(const Statement& instruction) {
  return instruction.Is("add sub mul") && instruction.operands.size() == 3 &&
         IsOfType(instruction, "f16 f16x2 bf16 bf16x2 f32 f32x2 f64");
}

bool HasRounding(const Statement& instruction) { return instruction.Has(kRoundings); }

void AddRounding(Statement& instruction) {
  instruction.modifiers.insert(instruction.modifiers.begin(), "rn");
}

void AddFlush(Statement& instruction) {
  const auto later = std::ranges::find_if(instruction.modifiers, [](const std::string& each) {
    return IsType(each) || IsIn(each, "sat NaN xorsign abs");
  });
  instruction.modifiers.insert(later, "ftz");
}

std::vector<std::string_view> NamesWritten(const Statement& instruction) {
  if (!HasResult(instruction)) return {};
  std::vector<std::string_view> names = NamesIn(instruction.operands[0]);
  std::erase(names, "_");
  return names;
}

std::vector<std::string_view> NamesRead(const Statement& instruction) {
  std::vector<std::string_view> names = NamesIn(instruction.guard);
  // wgmma adds to its result.
  const size_t first = HasResult(instruction) && !instruction.Is("wgmma") ? 1 : 0;
  for (size_t i = first; i < instruction.operands.size(); ++i) {
    std::ranges::copy(NamesIn(instruction.operands[i]), std::back_inserter(names));
  }
  return names;
}

std::vector<std::string_view> ElementsOf(std::string_view operand) {
  if (operand.size() < 2 || (operand[0] != '{' && operand[0] != '(')) return {operand};
  std::vector<std::string_view> elements;
  for (operand = operand.substr(1, operand.size() - 2); !operand.empty();) {
    elements.push_back(operand.substr(0, operand.find(',')));
    operand.remove_prefix(std::min(elements.back().size() + 1, operand.size()));
  }
  return elements;
}

std::optional<double> FloatIn(std::string_view operand) {
  const bool single = operand.size() == 10 && IsIn(operand.substr(0, 2), "0f 0F");
  if (!single && !(operand.size() == 18 && IsIn(operand.substr(0, 2), "0d 0D"))) {
    return std::nullopt;
  }
  uint64_t bits = 0;
  const char* end = operand.data() + operand.size();
  if (std::from_chars(operand.data() + 2, end, bits, 16).ptr != end) return std::nullopt;
  return single ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

std::string FloatLiteral(float value) {
  std::array<char, 11> text;
  std::snprintf(text.data(), text.size(), "0f%08X", std::bit_cast<uint32_t>(value));
  return text.data();
}

Space SpaceOf(const Statement& instruction) {
  for (const std::string_view modifier : instruction.modifiers) {
    const std::string_view space = modifier.substr(0, modifier.find(':'));
    if (space == "global") return Space::kGlobal;
    if (space == "shared") return Space::kShared;
    if (space == "local") return Space::kLocal;
    if (space == "param") return Space::kParameter;
    if (space == "const") return Space::kConstant;
  }
  // These reach nothing but shared memory, or a tensor core's own.
  const bool on_chip = instruction.Is("ldmatrix stmatrix mbarrier tcgen05 clusterlaunchcontrol") ||
                       (instruction.Is("st") && instruction.Has("bulk")) ||
                       instruction.Has("mbarrier mbarrier::complete_tx::bytes");
  return on_chip ? Space::kShared : Space::kGeneric;
}

std::optional<Address> AddressIn(std::string_view operand) {
  if (!operand.starts_with('[') || !operand.ends_with(']')) return std::nullopt;
  operand = operand.substr(1, operand.size() - 2);
  Scanner scanner(operand);
  const std::string_view base = IsName(scanner.Peek()) ? scanner.Next() : std::string_view();
  const std::string_view rest = operand.substr(scanner.offset());
  const std::optional<uint64_t> offset = rest.empty() ? 0 : IntegerIn(rest);
  if (!offset) return std::nullopt;
  return Address{base, *offset};
}

std::string_view AddressOperand(const Statement& instruction) {
  for (const std::string& operand : instruction.operands) {
    if (operand.starts_with('[')) return operand;
  }
  return {};
}

bool WritesMemory(const Statement& instruction) {
  if (instruction.Is("cp")) {
    return !AddressOperand(instruction).empty() && !instruction.Has("prefetch");
  }
  return instruction.Is("st atom red stmatrix mbarrier") ||
         (instruction.Is("wmma") && instruction.Has("store")) ||
         (instruction.Is("tcgen05") && instruction.Has("st cp mma"));
}

bool MayWriteGlobalMemory(const Statement& instruction) {
  if (!WritesMemory(instruction)) return false;
  const Space space = SpaceOf(instruction);
  return space == Space::kGlobal || space == Space::kGeneric;
}

std::optional<Call> CallOf(const Statement& instruction) {
  if (!instruction.Is("call")) return std::nullopt;
  Call call;
  for (const std::string& operand : instruction.operands) {
    if (operand.starts_with('(')) {
      (call.callee.empty() ? call.results : call.arguments) = ElementsOf(operand);
    } else if (call.callee.empty()) {
      call.callee = operand;
    }
  }
  return call;
}

bool IsFailedAssert(const Statement& instruction) {
  const std::optional<Call> call = CallOf(instruction);
  return call && call->callee == kAssertFunction;
}

}  // namespace fpprobe::ptx
