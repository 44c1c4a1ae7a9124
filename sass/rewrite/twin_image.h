// The sections and symbols of a twin's cubin: the relocated code, and the parts of the original
// module that the kernel needs. The linker then fills in what they refer to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sass/elf/cubin.h"
#include "sass/rewrite/elf_writer.h"
#include "sass/rewrite/twin_code.h"

namespace fpprobe::sass {

// Sections are known by their indices in the original.
class TwinImage {
 public:
  // `cubin` and `code` must outlive it. Throws Refusal.
  TwinImage(const Cubin& cubin, uint32_t kernel, const TwinCode& code, std::string name);

  // Those that the twin has.
  std::vector<uint32_t> Sections() const;
  NewSection& SectionOf(uint32_t section) { return sections_[section_map_.at(section)]; }
  // In the order of TwinCode::sections.
  const std::vector<uint32_t>& texts() const { return texts_; }
  std::optional<size_t> TextIndex(uint32_t section) const;

  // The twin's index for a symbol of the original, if it has it. An undefined one is added.
  std::optional<uint32_t> MapSymbol(uint32_t index);
  // The twin's symbol for one of TwinCode::variables.
  uint32_t AddedSymbol(uint32_t variable) const { return added_symbols_.at(variable); }
  // Gives the twin a variable of its own in that symbol's place.
  uint32_t AddCopyOf(uint32_t index, std::string_view bytes);
  // After the __constant__ bank has grown.
  void ResizeConstantsSymbol(uint64_t bytes) { symbols_[constants_symbol_].st_size = bytes; }
  // What the loader is to patch in the section. Their symbols are the twin's.
  void AddRelocations(uint32_t section, std::span<const Relocation> relocations);

  std::string Write() &&;

 private:
  // The order of sections in a cubin.
  enum class Place : uint8_t { kMetadata, kModuleConstants, kText, kZeroed, kParameters };

  // Absent for a section that the twin does without.
  std::optional<Place> PlaceOf(uint32_t index) const;
  uint32_t AddSection(std::string name, const Elf64_Shdr& header);
  void ChooseSections();
  uint32_t AddSymbol(std::string_view name, Elf64_Sym entry);
  uint32_t AddVariable(std::string_view name, uint32_t section, uint64_t offset, uint64_t size);
  uint32_t AddData(std::string_view name, std::string_view bytes);
  uint32_t AddZeroed(std::string_view name, uint64_t bytes);
  void ChooseSymbols();
  std::string CallGraph(std::string_view original);
  void FillSection(uint32_t old_index, NewSection& section);

  const ElfFile& elf_;
  const uint32_t kernel_;
  const std::vector<uint32_t> texts_;
  const TwinCode& twin_;
  const std::string name_;

  std::vector<NewSection> sections_;
  std::map<uint32_t, uint32_t> section_map_;
  uint32_t data_section_ = 0;
  uint32_t zeroed_section_ = 0;

  StringTable strings_;
  std::vector<Elf64_Sym> symbols_;
  std::map<uint32_t, uint32_t> symbol_map_;
  uint32_t constants_symbol_ = 0;
  uint32_t bank_symbol_ = 0;
  std::vector<uint32_t> added_symbols_;
};

}  // namespace fpprobe::sass
