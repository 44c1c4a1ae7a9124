#include "ptx/cubin_lines.h"

#include <algorithm>
#include <map>

#include "base/library_files.h"
#include "sass/elf/line_program.h"

namespace fpprobe::ptx {
namespace {

using Line = std::shared_ptr<const SourceLine>;

// For each position, the innermost line outside the toolkit's headers.
std::vector<Line> UserLines(const sass::LineTable& table) {
  std::vector<Line> lines;
  for (const sass::SourcePosition& position : table.positions) {
    const std::string& file = table.files[position.file];
    lines.push_back(position.inlined_at && IsLibraryFile(file)
                        ? lines[*position.inlined_at]
                        : std::make_shared<SourceLine>(SourceLine{file, position.line}));
  }
  return lines;
}

// A stretch of text without an empty line lies on one source line.
class Stretches {
 public:
  explicit Stretches(std::string_view text) {
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find('\0', start), text.size());
      line_starts_.push_back(start);
      if (end == start) gaps_.push_back(start);
      start = end + 1;
    }
  }

  size_t AtOffset(size_t offset) const {
    return std::ranges::upper_bound(gaps_, offset) - gaps_.begin();
  }
  std::optional<size_t> AtLine(uint32_t line) const {
    if (line == 0 || line > line_starts_.size()) return std::nullopt;
    return AtOffset(line_starts_[line - 1]);
  }

 private:
  std::vector<size_t> line_starts_;
  std::vector<size_t> gaps_;
};

// The source line of most of each stretch's machine code.
std::map<size_t, Line> Vote(const sass::Cubin& cubin, uint32_t kernel, const sass::Section& ptx,
                            const Stretches& stretches) {
  const std::vector<uint32_t> sections = cubin.TextSections(kernel);
  const sass::LineTable source = sass::LineProgram(cubin.elf()).TableFor(sections);
  const sass::LineTable text =
      sass::LineProgram(cubin.elf(), sass::LineProgram::kPtxLines).TableFor(sections);
  const std::vector<Line> lines = UserLines(source);
  std::map<size_t, std::map<SourceLine, uint32_t>> votes;
  for (const sass::LineRow& row : text.rows) {
    const auto after =
        std::ranges::upper_bound(source.rows, row.address, {}, &sass::LineRow::address);
    if (!row.position || after == source.rows.begin() || !after[-1].position) continue;
    const sass::SourcePosition& position = text.positions[*row.position];
    const std::string& file = text.files[position.file];
    const std::optional<size_t> stretch = stretches.AtLine(position.line);
    if (stretch && (file.empty() || file == ptx.name)) {
      ++votes[*stretch][*lines[*after[-1].position]];
    }
  }
  std::map<size_t, Line> winners;
  for (const auto& [stretch, counts] : votes) {
    const auto most = std::ranges::max_element(counts, {}, [](auto& each) { return each.second; });
    winners[stretch] = std::make_shared<SourceLine>(most->first);
  }
  return winners;
}

}  // namespace

void AddSourceLines(const sass::Cubin& cubin, uint32_t kernel, const sass::Section& ptx,
                    Module& module) {
  const Stretches stretches(ptx.data);
  const std::map<size_t, Line> lines = Vote(cubin, kernel, ptx, stretches);
  for (Function& function : module.functions) {
    for (Statement& statement : function.body) {
      const auto found = lines.find(stretches.AtOffset(statement.offset));
      if (found != lines.end()) statement.line = found->second;
    }
  }
}

}  // namespace fpprobe::ptx
