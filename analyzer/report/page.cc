#include "analyzer/report/page.h"

#include <algorithm>
#include <utility>

#include "analyzer/load/names.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kGutter = 2;

// The first `width` characters.
std::string_view Head(std::string_view text, size_t width) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    if (!IsContinuationByte(text[end]) && width-- == 0) break;
  }
  return text.substr(0, end);
}

}  // namespace

size_t Page::Width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuationByte);
}

std::string Page::PadLeft(const std::string& text, size_t width) {
  return std::string(width - std::min(width, Width(text)), ' ') + text;
}

void Page::Line(std::string line) {
  if (std::exchange(gap_, false)) text_ += '\n';
  line.erase(line.find_last_not_of(' ') + 1);
  text_ += line + '\n';
}

void Page::Paragraph(const std::string& lead, std::string_view text,
                     const std::string& margin_note) {
  const size_t room = kColumns - Width(lead);
  std::string line = lead;
  while (Width(Head(text, room + 1)) > room) {
    const size_t space = Head(text, room + 1).rfind(' ');
    const std::string_view piece =
        space == std::string_view::npos ? Head(text, room) : text.substr(0, space + 1);
    Line(std::exchange(line, std::string(Width(lead), ' ')).append(piece));
    text.remove_prefix(piece.size());
  }
  line += text;
  if (!margin_note.empty() && Width(line) + kGutter + Width(margin_note) > kColumns) {
    Line(std::exchange(line, ""));
  }
  Line(line + PadLeft(margin_note, kColumns - Width(line)));
}

void Page::Table(const std::vector<std::vector<std::string>>& rows) {
  constexpr size_t kLeastFirstWidth = 16;
  std::vector<size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  size_t others = kGutter;
  for (size_t i = 1; i < widths.size(); ++i) others += kGutter + widths[i];
  widths[0] = std::min(widths[0], kColumns - std::min(others, kColumns - kLeastFirstWidth));
  for (const std::vector<std::string>& row : rows) {
    std::string line(kGutter, ' ');
    line += Width(row[0]) > widths[0] ? std::string(Head(row[0], widths[0] - 1)) + "…" : row[0];
    line.append(kGutter + widths[0] - Width(line), ' ');
    for (size_t i = 1; i < row.size(); ++i) line += PadLeft(row[i], kGutter + widths[i]);
    Line(line);
  }
}

}  // namespace fpprobe::analyzer
