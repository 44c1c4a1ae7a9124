#include "sass/elf/line_program.h"

#include <map>
#include <tuple>

namespace fpprobe::sass {
namespace {

// DWARF 2, section 6.2.5.
enum LineOpcode : uint8_t {
  kLineExtended = 0,
  kLineCopy = 1,
  kLineAdvancePc = 2,
  kLineAdvanceLine = 3,
  kLineSetFile = 4,
  kLineConstAddPc = 8,
  kLineFixedAdvancePc = 9,
};
enum ExtendedLineOpcode : uint8_t {
  kLineEndSequence = 1,
  kLineSetAddress = 2,
  // NVIDIA's. The first operand is the row of the call, counted from 1 within the sequence.
  kLineInlinedCall = 0x90,
};

using RowsBySection = std::unordered_map<uint32_t, std::vector<LineProgram::Row>>;

// The state machine for one compilation unit.
class LineUnit {
 public:
  LineUnit(const ElfFile& elf, std::string_view section,
           const std::unordered_map<uint64_t, Relocation>& relocations,
           std::vector<std::string>& files, RowsBySection& rows)
      : elf_(elf), section_(section), relocations_(relocations), files_(files), rows_(rows) {}

  void Run(ByteReader unit) {
    if (const auto version = unit.Read<uint16_t>(); version < 2 || version > 3) return;
    ReadHeader(ByteReader(unit.Take(unit.Read<uint32_t>())));
    while (!unit.empty()) Step(unit);
  }

 private:
  struct Registers {
    uint32_t text_section = 0;
    size_t first_row = 0;
    uint64_t address = 0;
    uint64_t file = 1;
    uint64_t line = 1;
    uint64_t call_row = 0;
  };

  void ReadHeader(ByteReader header) {
    address_step_ = header.Read<uint8_t>();
    header.Take(1);
    line_base_ = header.Read<int8_t>();
    line_range_ = header.Read<uint8_t>();
    opcode_base_ = header.Read<uint8_t>();
    if (line_range_ == 0 || opcode_base_ == 0) throw FormatError("its line table is damaged");
    operand_counts_ = header.Take(opcode_base_ - 1);
    std::vector<std::string_view> folders;
    for (auto name = header.ReadString(); !name.empty(); name = header.ReadString()) {
      folders.push_back(name);
    }
    first_file_ = files_.size();
    for (auto name = header.ReadString(); !name.empty(); name = header.ReadString()) {
      const uint64_t folder = header.ReadUleb();
      header.ReadUleb();  // The file's time and size.
      header.ReadUleb();
      const bool relative = folder >= 1 && folder <= folders.size() && !name.starts_with('/');
      files_.push_back((relative ? std::string(folders[folder - 1]) + "/" : "").append(name));
    }
    // A table of PTX lines names no file, and calls it number 0.
    if (files_.size() == first_file_) {
      files_.emplace_back();
      first_number_ = 0;
    }
  }

  void Step(ByteReader& program) {
    const auto opcode = program.Read<uint8_t>();
    if (opcode >= opcode_base_) {
      state_.address += SpecialAdvance(opcode);
      state_.line += line_base_ + (opcode - opcode_base_) % line_range_;
      AddRow();
      return;
    }
    switch (opcode) {
      case kLineExtended:
        StepExtended(ByteReader(program.Take(program.ReadUleb())));
        break;
      case kLineCopy:
        AddRow();
        break;
      case kLineAdvancePc:
        state_.address += program.ReadUleb() * address_step_;
        break;
      case kLineAdvanceLine:
        state_.line += program.ReadSleb();
        break;
      case kLineSetFile:
        state_.file = program.ReadUleb();
        break;
      case kLineConstAddPc:
        state_.address += SpecialAdvance(255);
        break;
      case kLineFixedAdvancePc:
        state_.address += program.Read<uint16_t>();
        break;
      default:
        for (int i = 0; i < operand_counts_[opcode - 1]; ++i) program.ReadUleb();
    }
  }

  void StepExtended(ByteReader operation) {
    const auto opcode = operation.Read<uint8_t>();
    if (opcode == kLineEndSequence) {
      state_.line = 0;
      AddRow();
      state_ = {};
    } else if (opcode == kLineInlinedCall) {
      state_.call_row = operation.ReadUleb();
    } else if (opcode == kLineSetAddress) {
      const auto found = relocations_.find(operation.rest().data() - section_.data());
      const auto in_place = operation.Read<int64_t>();
      if (found == relocations_.end()) return;
      const Symbol& symbol = elf_.symbols()[found->second.symbol];
      state_.address = symbol.entry.st_value + found->second.addend.value_or(in_place);
      if (state_.text_section != symbol.section) state_.first_row = rows_[symbol.section].size();
      state_.text_section = symbol.section;
    }
  }

  uint64_t SpecialAdvance(uint8_t opcode) const {
    return uint64_t{address_step_} * ((opcode - opcode_base_) / line_range_);
  }

  void AddRow() {
    if (state_.text_section == 0) return;
    std::vector<LineProgram::Row>& rows = rows_[state_.text_section];
    LineProgram::Row row{.address = static_cast<uint32_t>(state_.address)};
    if (state_.file - first_number_ < files_.size() - first_file_) {
      row.file = first_file_ + state_.file - first_number_;
      row.line = static_cast<uint32_t>(state_.line);
    }
    if (state_.call_row != 0 && state_.call_row <= rows.size() - state_.first_row) {
      row.inlined_at = state_.first_row + state_.call_row;
    }
    rows.push_back(row);
  }

  const ElfFile& elf_;
  std::string_view section_;
  const std::unordered_map<uint64_t, Relocation>& relocations_;
  std::vector<std::string>& files_;
  RowsBySection& rows_;

  uint8_t address_step_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  uint8_t opcode_base_ = 1;
  std::string_view operand_counts_;
  size_t first_file_ = 0;
  uint64_t first_number_ = 1;
  Registers state_;
};

}  // namespace

LineProgram::LineProgram(const ElfFile& elf, std::string_view section_name) : elf_(elf) {
  const std::optional<uint32_t> index = elf.FindSection(section_name);
  if (!index) return;
  std::unordered_map<uint64_t, Relocation> relocations;
  for (const Relocation& relocation : elf.Relocations(*index)) {
    relocations.emplace(relocation.offset, relocation);
  }
  const std::string_view section = elf.sections()[*index].data;
  for (ByteReader units(section); !units.empty();) {
    const ByteReader unit(units.Take(units.Read<uint32_t>()));
    if (!unit.empty()) LineUnit(elf, section, relocations, files_, rows_by_section_).Run(unit);
  }
}

LineTable LineProgram::TableFor(std::span<const uint32_t> text_sections) const {
  LineTable table;
  std::map<std::string_view, uint32_t> file_ids;
  std::map<std::tuple<uint32_t, uint32_t, std::optional<uint32_t>>, uint32_t> position_ids;
  const auto intern = [&](const Row& row, std::optional<uint32_t> inlined_at) {
    const auto [file, new_file] = file_ids.emplace(files_[row.file], table.files.size());
    if (new_file) table.files.push_back(files_[row.file]);
    const auto [position, added] = position_ids.emplace(
        std::tuple(file->second, row.line, inlined_at), table.positions.size());
    if (added) table.positions.push_back({file->second, row.line, inlined_at});
    return position->second;
  };

  std::map<uint32_t, std::optional<uint32_t>> position_at;
  uint32_t base = 0;
  for (const uint32_t section : text_sections) {
    const auto size = static_cast<uint32_t>(elf_.sections().at(section).data.size());
    position_at[base] = std::nullopt;
    if (const auto found = rows_by_section_.find(section); found != rows_by_section_.end()) {
      std::vector<std::optional<uint32_t>> positions;
      for (const Row& row : found->second) {
        const auto caller = row.inlined_at != 0 ? positions[row.inlined_at - 1] : std::nullopt;
        positions.push_back(row.line != 0 ? intern(row, caller) : caller);
        if (row.address >= size) continue;
        // Of several rows at an address, the last is the innermost. The end of one sequence
        // must not hide the start of another.
        std::optional<uint32_t>& slot = position_at[base + row.address];
        if (row.line != 0) slot = positions.back();
      }
    }
    base += size;
  }

  if (table.positions.empty()) return table;
  for (const auto& [address, position] : position_at) {
    if (table.rows.empty() || table.rows.back().position != position) {
      table.rows.push_back({address, position});
    }
  }
  return table;
}

}  // namespace fpprobe::sass
