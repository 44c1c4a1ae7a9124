#include "ptx/cubin_lines.h"

#include <algorithm>
#include <map>

#include "base/library_files.h"
#include "sass/elf/line_program.h"

namespace fpprobe::ptx {
namespace {

using SharedLine = std::shared_ptr<const SourceLine>;

// For each position, the innermost line outside the toolkit's headers.
std::vector<SharedLine> UserLines(const sass::LineTable& table) {
  std::vector<SharedLine> lines;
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
  // Where it begins and where the next does. It must exist.
  std::pair<size_t, size_t> Bounds(uint32_t line) const {
    return {line_starts_[line - 1], line < line_starts_.size() ? line_starts_[line] : SIZE_MAX};
  }

 private:
  std::vector<size_t> line_starts_;
  std::vector<size_t> gaps_;
};

// The line of `ptx` from each address on, or 0.
std::map<uint32_t, uint32_t> PtxLines(const sass::Cubin& cubin, uint32_t kernel,
                                      const sass::Section& ptx) {
  const sass::LineTable text = sass::LineProgram(cubin.elf(), sass::LineProgram::kPtxLines)
                                   .TableFor(cubin.TextSections(kernel));
  std::map<uint32_t, uint32_t> lines;
  for (const sass::LineRow& row : text.rows) {
    uint32_t& line = lines[row.address];
    if (!row.position) continue;
    const sass::SourcePosition& position = text.positions[*row.position];
    const std::string& file = text.files[position.file];
    if (file.empty() || file == ptx.name) line = position.line;
  }
  return lines;
}

void AddOrigins(const std::map<uint32_t, uint32_t>& ptx_lines, const Stretches& stretches,
                Module& module) {
  std::map<size_t, const Statement*> instructions;
  for (const Function& function : module.functions) {
    for (const Statement& each : function.body) {
      if (each.kind == Statement::kInstruction) instructions[each.offset] = &each;
    }
  }
  for (const auto& [address, line] : ptx_lines) {
    size_t& origin = module.origins[address];
    if (!stretches.AtLine(line)) continue;
    const auto [begin, end] = stretches.Bounds(line);
    const auto next = instructions.lower_bound(begin);
    if (next != instructions.end() && next->first < end) {
      origin = next->first;
    } else if (next != instructions.begin() && std::prev(next)->second->Is("call")) {
      origin = std::prev(next)->first;  // It takes several lines.
    }
  }
}

// The source line of most of each stretch's machine code.
std::map<size_t, SharedLine> Vote(const sass::Cubin& cubin, uint32_t kernel,
                                  const std::map<uint32_t, uint32_t>& ptx_lines,
                                  const Stretches& stretches) {
  const sass::LineTable source =
      sass::LineProgram(cubin.elf()).TableFor(cubin.TextSections(kernel));
  const std::vector<SharedLine> lines = UserLines(source);
  std::map<size_t, std::map<SourceLine, uint32_t>> votes;
  for (const auto& [address, line] : ptx_lines) {
    const auto after = std::ranges::upper_bound(source.rows, address, {}, &sass::LineRow::address);
    const std::optional<size_t> stretch = stretches.AtLine(line);
    if (stretch && after != source.rows.begin() && after[-1].position) {
      ++votes[*stretch][*lines[*after[-1].position]];
    }
  }
  std::map<size_t, SharedLine> winners;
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
  const std::map<uint32_t, uint32_t> ptx_lines = PtxLines(cubin, kernel, ptx);
  AddOrigins(ptx_lines, stretches, module);
  const std::map<size_t, SharedLine> lines = Vote(cubin, kernel, ptx_lines, stretches);
  for (Function& function : module.functions) {
    for (Statement& statement : function.body) {
      const auto found = lines.find(stretches.AtOffset(statement.offset));
      if (found != lines.end()) statement.line = found->second;
    }
  }
}

}  // namespace fpprobe::ptx
