// Splits PTX into tokens.
#pragma once

#include <cstddef>
#include <string_view>

namespace fpprobe::ptx {

// Whether it can be part of a name, a number, a directive or an opcode with its modifiers.
bool IsWordCharacter(char c);
// Whether the token is a word, but no number or directive.
bool IsName(std::string_view token);

// A token is a word, a quoted string or one other character. A NUL ends a line, as in a cubin.
class Scanner {
 public:
  explicit Scanner(std::string_view text, size_t offset = 0) : text_(text), offset_(offset) {}

  // Empty at the end of the text.
  std::string_view Next();
  std::string_view Peek() const { return Scanner(*this).Next(); }
  bool Accept(std::string_view token);
  // The text up to the end of the line, which ends the directives that have no semicolon.
  std::string_view RestOfLine();
  // Passes the brace that closes the one just read. Throws sass::FormatError if there is none.
  void SkipBlock();

  size_t offset() const { return offset_; }

 private:
  // Whether there was one.
  bool SkipComment();
  void SkipString();

  std::string_view text_;
  size_t offset_;
};

}  // namespace fpprobe::ptx
