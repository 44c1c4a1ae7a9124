#include "inject/callers/torch_names.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace fpprobe::inject {
namespace {

constexpr std::string_view kOperatorPrefix = "aten::";

// Takes "3mul" off the front, and returns "mul". Empty if there is no such name.
std::string_view TakeMangledName(std::string_view& mangled) {
  size_t length = 0;
  const char* text = std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr;
  mangled.remove_prefix(text - mangled.data());
  const std::string_view name = mangled.substr(0, length);
  mangled.remove_prefix(name.size());
  return name;
}

bool IsCapital(char c) { return c >= 'A' && c <= 'Z'; }

// The class is named for the operator and its overload, with an underscore between them. Nearly
// all overloads begin with a capital, or are one of these words.
std::string_view WithoutOverload(std::string_view name) {
  constexpr auto kOverloads = std::to_array<std::string_view>(
      {"_out", "_layout", "_dtype", "_device", "_dim", "_int", "_self", "_other", "_vec"});
  const auto* capital =
      std::ranges::adjacent_find(name, [](char a, char b) { return a == '_' && IsCapital(b); });
  name = {name.begin(), capital};
  for (const std::string_view overload : kOverloads) {
    if (name.ends_with(overload)) name.remove_suffix(overload.size());
  }
  return name;
}

std::string LowerCaseLetters(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (c != '_') letters += IsCapital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return letters;
}

}  // namespace

std::string OperatorOfSymbol(std::string_view symbol) {
  constexpr std::string_view kNamespace = "_ZN2at4_ops";
  if (!symbol.starts_with(kNamespace)) return "";
  symbol.remove_prefix(kNamespace.size());
  return std::string(kOperatorPrefix).append(WithoutOverload(TakeMangledName(symbol)));
}

std::string BackwardStepOfType(std::string_view type) {
  if (type.starts_with('N')) type.remove_prefix(1);
  std::string_view last;
  for (std::string_view name; !(name = TakeMangledName(type)).empty();) last = name;
  return std::string(last);
}

bool IsBackwardOf(std::string_view step, std::string_view operator_name) {
  const size_t suffix = step.rfind("Backward");
  operator_name.remove_prefix(std::min(kOperatorPrefix.size(), operator_name.size()));
  if (operator_name.ends_with("_forward")) {
    operator_name = operator_name.substr(0, operator_name.rfind('_'));
  }
  return suffix != std::string_view::npos &&
         LowerCaseLetters(step.substr(0, suffix)) == LowerCaseLetters(operator_name);
}

}  // namespace fpprobe::inject
