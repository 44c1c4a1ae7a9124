#include "ptx/text/phrases.h"

#include <charconv>

#include "ptx/text/module.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {

std::string_view Require(Scanner& scanner) {
  const std::string_view token = scanner.Next();
  if (token.empty()) throw sass::FormatError("the PTX ends within a statement");
  return token;
}

void Append(std::string& text, std::string_view token) {
  const bool joins = !text.empty() && (IsWordCharacter(text.back()) || text.back() == ')') &&
                     (IsWordCharacter(token[0]) || token[0] == '"');
  text.append(joins ? " " : "").append(token);
}

std::string Compact(std::string_view text) {
  std::string compact;
  Scanner scanner(text);
  for (std::string_view token = scanner.Next(); !token.empty(); token = scanner.Next()) {
    Append(compact, token);
  }
  return compact;
}

std::optional<uint64_t> IntegerIn(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    base = 16;
    text.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return negative ? -value : value;
}

Qualifiers ReadQualifiers(Scanner& scanner) {
  Qualifiers qualifiers;
  while (!IsName(scanner.Peek())) {
    const std::string_view token = Require(scanner);
    if (IsIn(token, "; { }")) throw sass::FormatError("a declaration in the PTX has no name");
    Append(qualifiers.text, token);
    Statement words;
    words.Spell(token);
    for (const std::string& word : words.modifiers) {
      if (IsIn(word, "reg param local shared global const tex")) {
        if (qualifiers.space.empty()) qualifiers.space = word;
      } else if (!IsIn(word, "align ptr")) {
        qualifiers.type = word;
      }
    }
  }
  return qualifiers;
}

std::vector<Declarator> ReadDeclarators(Scanner& scanner) {
  std::vector<Declarator> declarators;
  std::string_view token;
  do {
    Declarator& declarator = declarators.emplace_back(Declarator{.name = Require(scanner)});
    if (!IsName(declarator.name)) throw sass::FormatError("a declaration in the PTX has no name");
    while (!IsIn(token = Require(scanner), ", ; =")) Append(declarator.extent, token);
    if (token != "=") continue;
    const char* start = token.data() + 1;
    while (!IsIn(token = Require(scanner), ", ;")) {
      if (token == "{") scanner.SkipBlock();
    }
    declarator.initializer = {start, token.data()};
  } while (token == ",");
  return declarators;
}

}  // namespace fpprobe::ptx
