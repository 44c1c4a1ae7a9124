#include "ptx/text/scanner.h"

#include <algorithm>

#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {

bool IsWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c == '%' || c == '.';
}

bool IsName(std::string_view token) {
  return !token.empty() && IsWordCharacter(token[0]) && token[0] != '.' &&
         (token[0] < '0' || token[0] > '9');
}

std::string_view Scanner::Next() {
  do {
    while (offset_ < text_.size() && static_cast<unsigned char>(text_[offset_]) <= ' ') ++offset_;
  } while (SkipComment());
  const size_t start = offset_;
  if (offset_ == text_.size()) return text_.substr(start);
  if (text_[offset_] == '"') {
    SkipString();
  } else if (IsWordCharacter(text_[offset_++])) {
    while (offset_ < text_.size()) {
      if (IsWordCharacter(text_[offset_])) {
        ++offset_;
      } else if (text_.substr(offset_).starts_with("::")) {  // As in ld.shared::cta.
        offset_ += 2;
      } else {
        break;
      }
    }
  }
  return text_.substr(start, offset_ - start);
}

bool Scanner::Accept(std::string_view token) {
  Scanner ahead = *this;
  if (ahead.Next() != token) return false;
  *this = ahead;
  return true;
}

std::string_view Scanner::RestOfLine() {
  const size_t start = offset_;
  while (offset_ < text_.size() && text_[offset_] != '\n' && text_[offset_] != '\0') ++offset_;
  return text_.substr(start, offset_ - start);
}

void Scanner::SkipBlock() {
  for (size_t depth = 1; depth > 0;) {
    if (offset_ == text_.size()) throw sass::FormatError("a brace in the PTX is never closed");
    const char c = text_[offset_];
    if (c == '"') {
      SkipString();
    } else if (c != '/' || !SkipComment()) {
      ++offset_;
      if (c == '{') ++depth;
      if (c == '}') --depth;
    }
  }
}

bool Scanner::SkipComment() {
  const std::string_view rest = text_.substr(offset_);
  if (rest.starts_with("//")) {
    RestOfLine();
  } else if (rest.starts_with("/*")) {
    offset_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  } else {
    return false;
  }
  return true;
}

void Scanner::SkipString() {
  for (++offset_; offset_ < text_.size() && text_[offset_] != '"'; ++offset_) {
    if (text_[offset_] == '\\') ++offset_;
  }
  offset_ = std::min(offset_ + 1, text_.size());
}

}  // namespace fpprobe::ptx
