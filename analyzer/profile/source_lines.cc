#include "analyzer/profile/source_lines.h"

#include <algorithm>

#include "base/library_files.h"

namespace fpprobe::analyzer {

std::vector<SourceLine> UserLines(const sass::KernelCode& code) {
  const sass::LineTable& table = code.lines;
  std::vector<bool> is_library;
  is_library.reserve(table.files.size());
  for (const std::string& file : table.files) is_library.push_back(IsLibraryFile(file));
  std::vector<SourceLine> of_position;
  for (const sass::SourcePosition& position : table.positions) {
    const bool look_outward =
        position.inlined_at && (is_library[position.file] || position.line == 0);
    of_position.push_back(look_outward ? of_position[*position.inlined_at]
                                       : SourceLine{table.files[position.file], position.line});
  }
  std::vector<SourceLine> lines(code.text.size());
  auto row = table.rows.begin();
  SourceLine current;
  for (size_t i = 0; i < lines.size(); ++i) {
    for (; row != table.rows.end() && row->address <= i * sass::kInstructionBytes; ++row) {
      current = row->position ? of_position[*row->position] : SourceLine{};
    }
    if (current.known()) lines[i] = current;
  }
  return lines;
}

std::vector<SourceLine> HeaviestLines(const LineWeights& weights) {
  constexpr size_t kMostLines = 4;
  constexpr double kLeastShareOfFirst = 0.15;
  std::vector<std::pair<SourceLine, double>> ranked(weights.begin(), weights.end());
  std::erase_if(ranked,
                [](const auto& entry) { return !entry.first.known() || entry.second <= 0; });
  // A library function that wasn't inlined has only its own header's lines.
  const auto in_library = [](const auto& entry) { return IsLibraryFile(entry.first.file); };
  if (!std::ranges::all_of(ranked, in_library)) std::erase_if(ranked, in_library);
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<SourceLine, double>::second);
  std::vector<SourceLine> lines;
  for (const auto& [line, weight] : ranked) {
    if (lines.size() == kMostLines || weight < kLeastShareOfFirst * ranked[0].second) break;
    lines.push_back(line);
  }
  return lines;
}

}  // namespace fpprobe::analyzer
