// The pieces of syntax that a module and a function's body share. All throw sass::FormatError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/text/scanner.h"

namespace fpprobe::ptx {

// The next token, which must exist.
std::string_view Require(Scanner& scanner);
// Adds a token, with a space only where one is needed.
void Append(std::string& text, std::string_view token);
// The tokens of `text`, without comments and line ends.
std::string Compact(std::string_view text);
// A whole number as PTX writes it, in two's complement.
std::optional<uint64_t> IntegerIn(std::string_view text);

// Such as ".visible .global .align 4 .f32".
struct Qualifiers {
  std::string text;
  std::string space;
  std::string type;
};
Qualifiers ReadQualifiers(Scanner& scanner);

struct Declarator {
  std::string_view name;
  // Such as "[16]", or "<8>" for eight numbered registers.
  std::string extent;
  std::string_view initializer;
};
// Reads to the end of the declaration.
std::vector<Declarator> ReadDeclarators(Scanner& scanner);

}  // namespace fpprobe::ptx
