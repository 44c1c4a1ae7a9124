#include "analyzer/symbols/debug_lines.h"

#include <absl/strings/escaping.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

std::string TextOrNothing(const char* text) { return Printable(text != nullptr ? text : ""); }

HostLine LineOfInliningCall(Dwarf_Die& unit, Dwarf_Die& scope) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&scope, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&scope, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return {TextOrNothing(dwarf_filesrc(files, file, nullptr, nullptr)), static_cast<uint32_t>(line)};
}

std::vector<HostLine> LinesInUnit(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0) return {};
  std::vector<HostLine> lines = {
      {TextOrNothing(dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(number)}};
  // dwarf_getscopes stops at the innermost inlined function; its own scopes lead to the callers.
  Dwarf_Die* innermost = nullptr;
  Dwarf_Die* scopes = nullptr;
  const int depth =
      dwarf_getscopes(&unit, address, &innermost) > 0 ? dwarf_getscopes_die(innermost, &scopes) : 0;
  for (int i = 0; i < depth; ++i) {
    const int tag = dwarf_tag(&scopes[i]);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) continue;
    lines.back().function = TextOrNothing(dwarf_diename(&scopes[i]));
    if (tag == DW_TAG_subprogram) break;
    lines.push_back(LineOfInliningCall(unit, scopes[i]));
  }
  std::free(innermost);
  std::free(scopes);
  return lines;
}

}  // namespace

struct DebugLines::Handles {
  Elf* elf = nullptr;
  Dwarf* dwarf = nullptr;
};

DebugLines::DebugLines(const std::string& path, const std::string& build_id)
    : handles_(std::make_unique<Handles>()) {
  // The path comes from a trace, and may name a pipe or a device on this machine.
  std::error_code missing;
  if (build_id.empty() || !std::filesystem::is_regular_file(path, missing)) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  elf_version(EV_CURRENT);
  handles_->elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  // A suite may have more binaries than a process has descriptors.
  if (handles_->elf != nullptr) elf_cntl(handles_->elf, ELF_C_FDREAD);
  close(descriptor);
  const void* bytes = nullptr;
  const ssize_t size = handles_->elf != nullptr ? dwelf_elf_gnu_build_id(handles_->elf, &bytes) : 0;
  if (size > 0 && absl::BytesToHexString(
                      {static_cast<const char*>(bytes), static_cast<size_t>(size)}) == build_id) {
    handles_->dwarf = dwarf_begin_elf(handles_->elf, DWARF_C_READ, nullptr);
  }
}

DebugLines::~DebugLines() {
  dwarf_end(handles_->dwarf);
  elf_end(handles_->elf);
}

std::vector<HostLine> DebugLines::At(uint64_t address) const {
  if (handles_->dwarf == nullptr) return {};
  // Clang writes no table of address ranges, so each unit is asked.
  Dwarf_CU* next = nullptr;
  Dwarf_Die unit;
  while (dwarf_get_units(handles_->dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0) {
    if (dwarf_haspc(&unit, address) > 0) return LinesInUnit(unit, address);
  }
  return {};
}

}  // namespace fpprobe::analyzer
