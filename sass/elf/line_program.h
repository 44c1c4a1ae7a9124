// Source lines from a cubin's .debug_line: DWARF 2 with NVIDIA's extension for inlined calls.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sass/elf/elf_file.h"
#include "sass/isa/kernel_code.h"

namespace fpprobe::sass {

// Runs the line programs of a whole cubin once, and hands out each kernel's part.
class LineProgram {
 public:
  static constexpr std::string_view kSourceLines = ".debug_line";
  // Lines of the cubin's own PTX. Their file is the section that holds it, and has no name if
  // there is only one.
  static constexpr std::string_view kPtxLines = ".nv_debug_line_sass";

  // Throws FormatError. `elf` must outlive the object.
  explicit LineProgram(const ElfFile& elf, std::string_view section_name = kSourceLines);

  // For code laid out as `text_sections`, one after another.
  LineTable TableFor(std::span<const uint32_t> text_sections) const;

  struct Row {
    uint32_t address = 0;
    uint32_t file = 0;  // Index into `files_`.
    uint32_t line = 0;  // 0 where the code has no line, and at the end of a sequence.
    // 0, or 1 plus the index of the section's earlier row that gives the place of the call.
    uint32_t inlined_at = 0;
  };

 private:
  const ElfFile& elf_;
  std::vector<std::string> files_;
  std::unordered_map<uint32_t, std::vector<Row>> rows_by_section_;
};

}  // namespace fpprobe::sass
