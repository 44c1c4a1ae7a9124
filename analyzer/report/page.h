// Lays out text in 100 columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::analyzer {

class Page {
 public:
  static constexpr size_t kColumns = 100;

  // In characters, not bytes.
  static size_t Width(std::string_view text);
  static std::string PadLeft(const std::string& text, size_t width);

  // Wraps `text` after `lead`, and indents further lines to match. `margin_note` goes at the right
  // edge of the last line, or on one of its own.
  void Paragraph(const std::string& lead, std::string_view text,
                 const std::string& margin_note = "");
  // The first column is aligned left, and is cut if a row would not fit. The others go right.
  void Table(const std::vector<std::vector<std::string>>& rows);
  // At most one empty line, and none at the top or the end.
  void Gap() { gap_ = !text_.empty(); }

  const std::string& text() const { return text_; }

 private:
  void Line(std::string line);

  std::string text_;
  bool gap_ = false;
};

}  // namespace fpprobe::analyzer
