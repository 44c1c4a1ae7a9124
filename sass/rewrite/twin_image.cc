#include "sass/rewrite/twin_image.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sass/rewrite/refusal.h"
#include "sass/rewrite/twin_attributes.h"
#include "sass/rewrite/twin_request.h"

namespace fpprobe::sass {
namespace {

constexpr uint64_t kDataAlignment = 16;
// A cache line.
constexpr uint64_t kZeroedAlignment = 128;

enum FixedSection : uint32_t { kStringSection = 2, kSymbolSection = 3 };

}  // namespace

TwinImage::TwinImage(const Cubin& cubin, uint32_t kernel, const TwinCode& code, std::string name)
    : elf_(cubin.elf()),
      kernel_(kernel),
      texts_(cubin.TextSections(kernel)),
      twin_(code),
      name_(std::move(name)) {
  ChooseSections();
  ChooseSymbols();
  for (const auto& [old_index, index] : section_map_) FillSection(old_index, sections_[index]);
}

std::vector<uint32_t> TwinImage::Sections() const {
  std::vector<uint32_t> sections;
  sections.reserve(section_map_.size());
  for (const auto& [old_index, index] : section_map_) sections.push_back(old_index);
  return sections;
}

std::optional<size_t> TwinImage::TextIndex(uint32_t section) const {
  const auto found = std::ranges::find(texts_, section);
  if (found == texts_.end()) return std::nullopt;
  return found - texts_.begin();
}

std::optional<TwinImage::Place> TwinImage::PlaceOf(uint32_t index) const {
  const Section& section = elf_.sections()[index];
  const std::string_view name = section.name;
  const bool zeroed = section.header.sh_type == SHT_NOBITS;
  if (TextIndex(index)) return Place::kText;
  if (name.starts_with(".text.") || name.starts_with(".rel")) return std::nullopt;
  if (name.starts_with(".note.") || name == ".nv.info" || name == ".nv.compat" ||
      name == ".nv.callgraph" || name == ".nv.rel.action") {
    return Place::kMetadata;
  }
  if (name.starts_with(".nv.shared.reserved") || name == ".nv_debug.shared") return Place::kZeroed;
  if (name.starts_with(".nv.constant") && name.find('.', 4) == std::string_view::npos) {
    return Place::kModuleConstants;
  }
  if (!name.starts_with(".nv.") || !TextIndex(section.header.sh_info)) return std::nullopt;
  if (name.starts_with(".nv.info.")) return Place::kMetadata;
  if (name.starts_with(".nv.constant0.")) return Place::kParameters;
  if (name.starts_with(".nv.constant")) return Place::kModuleConstants;
  if (zeroed) return Place::kZeroed;
  throw Refusal("its cubin has a section that fpprobe doesn't know (" + std::string(name) + ")");
}

uint32_t TwinImage::AddSection(std::string name, const Elf64_Shdr& header) {
  sections_.push_back({.name = std::move(name), .header = header});
  return sections_.size() - 1;
}

void TwinImage::ChooseSections() {
  AddSection("", {});
  AddSection(".shstrtab", {.sh_type = SHT_STRTAB, .sh_addralign = 1});
  AddSection(".strtab", {.sh_type = SHT_STRTAB, .sh_addralign = 1});
  AddSection(".symtab", {.sh_type = SHT_SYMTAB,
                         .sh_link = kStringSection,
                         .sh_addralign = 8,
                         .sh_entsize = sizeof(Elf64_Sym)});
  std::multimap<Place, uint32_t> chosen;
  for (uint32_t i = 1; i < elf_.sections().size(); ++i) {
    if (const std::optional<Place> place = PlaceOf(i)) chosen.emplace(*place, i);
  }
  const std::string_view kernel_name = elf_.symbols()[kernel_].name;
  const auto add_all = [&](Place place) {
    for (auto [item, end] = chosen.equal_range(place); item != end; ++item) {
      const Section& section = elf_.sections()[item->second];
      std::string name(section.name);
      const bool of_kernel = item->second == texts_[0] ||
                             (place != Place::kText && section.header.sh_info == texts_[0]);
      if (of_kernel && name.ends_with(kernel_name)) {
        name.replace(name.size() - kernel_name.size(), kernel_name.size(), name_);
      }
      section_map_[item->second] = AddSection(std::move(name), section.header);
    }
  };
  for (const Place place : {Place::kMetadata, Place::kModuleConstants, Place::kText})
    add_all(place);
  constexpr uint64_t kWritable = SHF_ALLOC | SHF_WRITE;
  data_section_ =
      AddSection(".nv.global.init",
                 {.sh_type = SHT_PROGBITS, .sh_flags = kWritable, .sh_addralign = kDataAlignment});
  add_all(Place::kZeroed);
  zeroed_section_ =
      AddSection(".nv.global",
                 {.sh_type = SHT_NOBITS, .sh_flags = kWritable, .sh_addralign = kZeroedAlignment});
  add_all(Place::kParameters);
}

uint32_t TwinImage::AddSymbol(std::string_view name, Elf64_Sym entry) {
  entry.st_name = strings_.Add(name);
  symbols_.push_back(entry);
  return symbols_.size() - 1;
}

uint32_t TwinImage::AddVariable(std::string_view name, uint32_t section, uint64_t offset,
                                uint64_t size) {
  return AddSymbol(name, {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT),
                          .st_shndx = static_cast<uint16_t>(section),
                          .st_value = offset,
                          .st_size = size});
}

uint32_t TwinImage::AddData(std::string_view name, std::string_view bytes) {
  std::string& data = sections_[data_section_].data;
  data.resize(AlignedUp(data.size(), kDataAlignment));
  data += bytes;
  return AddVariable(name, data_section_, data.size() - bytes.size(), bytes.size());
}

uint32_t TwinImage::AddZeroed(std::string_view name, uint64_t bytes) {
  Elf64_Xword& size = sections_[zeroed_section_].header.sh_size;
  size = AlignedUp(size, kZeroedAlignment) + bytes;
  return AddVariable(name, zeroed_section_, size - bytes, bytes);
}

void TwinImage::ChooseSymbols() {
  AddSymbol("", {});
  const std::optional<uint32_t> constants = elf_.FindSection(".nv.constant3");
  for (uint32_t i = 1; i < elf_.symbols().size(); ++i) {
    const Symbol& symbol = elf_.symbols()[i];
    Elf64_Sym entry = symbol.entry;
    const bool is_section = ELF64_ST_TYPE(entry.st_info) == STT_SECTION;
    if (symbol.section == 0) {
      // Undefined functions are added where they are referred to.
      if (!symbol.IsFunction()) symbol_map_[i] = AddSymbol(symbol.name, entry);
      continue;
    }
    const auto section = section_map_.find(symbol.section);
    if (section == section_map_.end() || (symbol.section == constants && !is_section)) continue;
    entry.st_shndx = section->second;
    if (const auto text = TextIndex(symbol.section); text && symbol.IsFunction()) {
      const TwinSection& code = twin_.sections[*text];
      const uint64_t shift = uint64_t{code.copies.front().base} * kInstructionBytes;
      const uint64_t end = entry.st_value + entry.st_size;
      if (entry.st_value != 0) entry.st_value += shift;
      entry.st_size = (end >= elf_.sections()[symbol.section].data.size()
                           ? code.words.size() * kInstructionBytes
                           : end + shift) -
                      entry.st_value;
    }
    const std::string_view name = is_section ? sections_[section->second].name : symbol.name;
    symbol_map_[i] = AddSymbol(i == kernel_ ? name_ : name, entry);
    if (is_section && PlaceOf(symbol.section) == Place::kParameters) bank_symbol_ = symbol_map_[i];
  }
  if (twin_.parameter && bank_symbol_ == 0) {
    throw Refusal("its parameters leave no room for the twin's");
  }
  if (constants) {
    constants_symbol_ = AddVariable(kConstantsSymbol, section_map_.at(*constants), 0,
                                    elf_.sections()[*constants].data.size());
  }
  for (const AddedVariable& variable : twin_.variables) {
    added_symbols_.push_back(variable.contents.empty() ? AddZeroed(variable.name, variable.bytes)
                                                       : AddData(variable.name, variable.contents));
  }
}

std::optional<uint32_t> TwinImage::MapSymbol(uint32_t index) {
  if (const auto found = symbol_map_.find(index); found != symbol_map_.end()) return found->second;
  if (index == 0 || index >= elf_.symbols().size()) return std::nullopt;
  const Symbol& symbol = elf_.symbols()[index];
  if (symbol.section != 0) return std::nullopt;
  return symbol_map_[index] = AddSymbol(symbol.name, symbol.entry);
}

// Pairs of caller and callee among the functions that are left, then markers of empty lists.
std::string TwinImage::CallGraph(std::string_view original) {
  std::string bytes;
  bool in_calls = true;
  for (ByteReader reader(original); !reader.empty();) {
    auto pair = reader.Read<std::array<int32_t, 2>>();
    if (pair[1] < 0) {
      in_calls = pair[1] == -1;
      if (pair[0] == 0) AppendBytes(bytes, pair);
    } else if (in_calls && symbol_map_.contains(pair[0])) {
      const std::optional<uint32_t> callee = MapSymbol(pair[1]);
      if (callee) AppendBytes(bytes, std::array{symbol_map_.at(pair[0]), *callee});
    }
  }
  return bytes;
}

void TwinImage::FillSection(uint32_t old_index, NewSection& section) {
  const Section& original = elf_.sections()[old_index];
  const auto map_section = [&](uint32_t index) -> uint32_t {
    if (index < elf_.sections().size() && elf_.sections()[index].header.sh_type == SHT_SYMTAB) {
      return kSymbolSection;
    }
    const auto found = section_map_.find(index);
    return found != section_map_.end() ? found->second : 0;
  };
  section.header.sh_link = map_section(original.header.sh_link);
  section.header.sh_info = map_section(original.header.sh_info);
  if (const std::optional<size_t> text = TextIndex(old_index)) {
    // The function's symbol. Older cubins repeat the register count above it.
    constexpr int kRegistersShift = 24;
    const uint32_t info = original.header.sh_info;
    section.header.sh_info =
        MapSymbol(info & ((1 << kRegistersShift) - 1)).value_or(0) |
        (info >> kRegistersShift != 0 ? twin_.registers << kRegistersShift : 0);
    for (const Word word : twin_.sections[*text].words) AppendBytes(section.data, word);
  } else if (original.name == ".nv.info") {
    section.data = RewriteModuleAttributes(original.data, twin_.registers, [&](uint32_t index) {
      return symbol_map_.contains(index) ? MapSymbol(index) : std::nullopt;
    });
  } else if (original.name.starts_with(".nv.info.")) {
    const FunctionChanges changes = {twin_.sections[TextIndex(original.header.sh_info).value()],
                                     twin_.registers, twin_.parameter, bank_symbol_};
    section.data = RewriteFunctionAttributes(original.data, changes,
                                             [&](uint32_t index) { return MapSymbol(index); });
  } else if (original.name == ".nv.callgraph") {
    section.data = CallGraph(original.data);
  } else {
    section.data = original.data;
    if (twin_.parameter && PlaceOf(old_index) == Place::kParameters) {
      const AddedParameter& added = *twin_.parameter;
      section.data.resize(added.first_offset + added.offset + added.bytes);
    }
  }
}

uint32_t TwinImage::AddCopyOf(uint32_t index, std::string_view bytes) {
  return symbol_map_[index] = AddData("fpprobe_copy_" + std::to_string(index), bytes);
}

void TwinImage::AddRelocations(uint32_t section, std::span<const Relocation> relocations) {
  const uint32_t index = section_map_.at(section);
  for (const bool addends : {false, true}) {
    std::string bytes;
    for (const auto& [offset, type, symbol, addend] : relocations) {
      if (addend.has_value() != addends) continue;
      AppendBytes(bytes, Elf64_Rel{offset, ELF64_R_INFO(symbol, type)});
      if (addend) AppendBytes(bytes, *addend);
    }
    if (bytes.empty()) continue;
    const uint32_t table =
        AddSection((addends ? ".rela" : ".rel") + sections_[index].name,
                   {.sh_type = static_cast<uint32_t>(addends ? SHT_RELA : SHT_REL),
                    .sh_flags = SHF_INFO_LINK,
                    .sh_link = kSymbolSection,
                    .sh_info = index,
                    .sh_addralign = 8,
                    .sh_entsize = addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel)});
    sections_[table].data = std::move(bytes);
  }
}

std::string TwinImage::Write() && {
  NewSection& table = sections_[kSymbolSection];
  for (const Elf64_Sym& symbol : symbols_) AppendBytes(table.data, symbol);
  // ptxas mixes local and global symbols too, and then gives the count of them all.
  table.header.sh_info = symbols_.size();
  sections_[kStringSection].data = strings_.bytes();
  return WriteElf(elf_.header(), std::move(sections_));
}

}  // namespace fpprobe::sass
