#include "sass/rewrite/twin_linker.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <span>

#include "sass/rewrite/elf_writer.h"
#include "sass/rewrite/refusal.h"
#include "sass/rewrite/twin_attributes.h"

namespace fpprobe::sass {
namespace {

// A cache line.
constexpr uint64_t kZeroedAlignment = 128;
// Each is a copy on the launch's stream.
constexpr size_t kMostConstantCopies = 64;

enum FixedSection : uint32_t { kStringSection = 2, kSymbolSection = 3 };

// The order of sections in a cubin.
enum class Place : uint8_t { kMetadata, kModuleConstants, kText, kZeroed, kParameters };

class TwinLinker {
 public:
  TwinLinker(const Target& target, const Cubin& cubin, uint32_t kernel, const TwinCode& code,
             const BankUses& banks, const TwinRequest& request)
      : target_(target),
        elf_(cubin.elf()),
        kernel_(kernel),
        texts_(cubin.TextSections(kernel)),
        twin_(code),
        banks_(banks),
        request_(request) {}

  LinkedTwin Link() {
    ChooseSections();
    ChooseSymbols();
    for (const auto& [old_index, index] : section_map_) FillSection(old_index, sections_[index]);
    for (const auto& [old_index, index] : section_map_) Relocate(old_index, index);
    RedirectConstantPointers();
    WriteSymbols();
    std::vector<ConstantCopy> copies = ListConstantCopies();
    return {WriteElf(elf_.header(), std::move(sections_)), std::move(copies)};
  }

 private:
  std::optional<size_t> TextIndex(uint32_t section) const {
    const auto found = std::ranges::find(texts_, section);
    if (found == texts_.end()) return std::nullopt;
    return found - texts_.begin();
  }

  // Absent for a section that the twin does without.
  std::optional<Place> PlaceOf(uint32_t index) const {
    const Section& section = elf_.sections()[index];
    const std::string_view name = section.name;
    const bool zeroed = section.header.sh_type == SHT_NOBITS;
    if (TextIndex(index)) return Place::kText;
    if (name.starts_with(".text.") || name.starts_with(".rel")) return std::nullopt;
    if (name.starts_with(".note.") || name == ".nv.info" || name == ".nv.compat" ||
        name == ".nv.callgraph" || name == ".nv.rel.action") {
      return Place::kMetadata;
    }
    if (name.starts_with(".nv.shared.reserved") || name == ".nv_debug.shared")
      return Place::kZeroed;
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

  uint32_t AddSection(std::string name, const Elf64_Shdr& header) {
    sections_.push_back({.name = std::move(name), .header = header});
    return sections_.size() - 1;
  }

  void ChooseSections() {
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
          name.replace(name.size() - kernel_name.size(), kernel_name.size(), request_.name);
        }
        section_map_[item->second] = AddSection(std::move(name), section.header);
      }
    };
    for (const Place place : {Place::kMetadata, Place::kModuleConstants, Place::kText})
      add_all(place);
    constexpr uint64_t kWritable = SHF_ALLOC | SHF_WRITE;
    data_section_ = AddSection(
        ".nv.global.init", {.sh_type = SHT_PROGBITS, .sh_flags = kWritable, .sh_addralign = 16});
    add_all(Place::kZeroed);
    zeroed_section_ = AddSection(
        ".nv.global",
        {.sh_type = SHT_NOBITS, .sh_flags = kWritable, .sh_addralign = kZeroedAlignment});
    add_all(Place::kParameters);
  }

  uint32_t AddSymbol(std::string_view name, Elf64_Sym entry) {
    entry.st_name = strings_.Add(name);
    symbols_.push_back(entry);
    return symbols_.size() - 1;
  }

  uint32_t AddVariable(std::string_view name, uint32_t section, uint64_t offset, uint64_t size) {
    return AddSymbol(name, {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT),
                            .st_shndx = static_cast<uint16_t>(section),
                            .st_value = offset,
                            .st_size = size});
  }

  uint32_t AddData(std::string_view name, std::string_view bytes) {
    std::string& data = sections_[data_section_].data;
    data.resize((data.size() + 15) / 16 * 16);
    data += bytes;
    return AddVariable(name, data_section_, data.size() - bytes.size(), bytes.size());
  }

  uint32_t AddZeroed(std::string_view name, uint64_t bytes) {
    Elf64_Xword& size = sections_[zeroed_section_].header.sh_size;
    size = (size + kZeroedAlignment - 1) / kZeroedAlignment * kZeroedAlignment + bytes;
    return AddVariable(name, zeroed_section_, size - bytes, bytes);
  }

  void ChooseSymbols() {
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
      symbol_map_[i] = AddSymbol(i == kernel_ ? request_.name : name, entry);
      if (is_section && PlaceOf(symbol.section) == Place::kParameters)
        bank_symbol_ = symbol_map_[i];
    }
    if (twin_.parameter && bank_symbol_ == 0) {
      throw Refusal("its parameters leave no room for the twin's");
    }
    if (constants) {
      constants_symbol_ = AddVariable(kConstantsSymbol, section_map_.at(*constants), 0,
                                      elf_.sections()[*constants].data.size());
    }
    for (const AddedVariable& variable : twin_.variables) {
      added_symbols_.push_back(variable.contents.empty()
                                   ? AddZeroed(variable.name, variable.bytes)
                                   : AddData(variable.name, variable.contents));
    }
  }

  std::optional<uint32_t> MapSymbol(uint32_t index) {
    if (const auto found = symbol_map_.find(index); found != symbol_map_.end())
      return found->second;
    if (index == 0 || index >= elf_.symbols().size()) return std::nullopt;
    const Symbol& symbol = elf_.symbols()[index];
    if (symbol.section != 0) return std::nullopt;
    return symbol_map_[index] = AddSymbol(symbol.name, symbol.entry);
  }

  // Pairs of caller and callee among the functions that are left, then markers of empty lists.
  std::string CallGraph(std::string_view original) {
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

  void FillSection(uint32_t old_index, NewSection& section) {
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

  // Asking by name is only safe if no other variable has that name.
  std::optional<uint64_t> Locate(const Symbol& variable) const {
    const auto namesakes = std::ranges::count(elf_.symbols(), variable.name, &Symbol::name);
    return namesakes == 1 ? request_.locate(std::string(variable.name)) : std::nullopt;
  }

  // The math library's tables are never written, and their addresses never stored, so a copy
  // serves as well.
  std::optional<uint32_t> CopyOfReadOnly(uint32_t index) {
    const Symbol& symbol = elf_.symbols()[index];
    const Section& section = elf_.sections()[symbol.section];
    if (!symbol.name.starts_with("__cudart_") || section.name != ".nv.global.init")
      return std::nullopt;
    return symbol_map_[index] =
               AddData("fpprobe_copy_" + std::to_string(index),
                       Slice(section.data, symbol.entry.st_value, symbol.entry.st_size));
  }

  void WriteAddress(std::string& data, const Relocation& relocation, uint64_t address) const {
    const bool whole = relocation.type == target_.relocations.address ||
                       relocation.type == target_.relocations.generic_address;
    if (!whole && relocation.type != target_.relocations.low_half &&
        relocation.type != target_.relocations.high_half) {
      throw Refusal("it refers to a variable in a way that fpprobe doesn't know");
    }
    const uint64_t offset = relocation.offset + (whole ? 0 : bits::kImmediate.low / 8);
    const size_t size = whole ? sizeof(uint64_t) : sizeof(uint32_t);
    const std::string_view place = Slice(data, offset, size);
    // Without an addend of its own, a relocation adds what is in its place.
    if (!relocation.addend && place.find_first_not_of('\0') != std::string_view::npos) {
      throw Refusal("it refers to a variable in a way that fpprobe doesn't know");
    }
    address += relocation.addend.value_or(0);
    if (relocation.type == target_.relocations.high_half) address >>= 32;
    std::memcpy(&data[offset], &address, size);
  }

  // Returns the symbol for the loader to use, or nothing if the address is now in `data`.
  std::optional<uint32_t> Bind(const Relocation& relocation, bool is_call, std::string& data) {
    const Symbol& symbol = elf_.symbols()[relocation.symbol];
    if (symbol.IsFunction()) {
      // An address within a function is a return address or a case of a switch. That of a
      // function itself may be stored, and must then be the original's.
      const bool escapes = symbol.section != 0 && !is_call && relocation.addend.value_or(0) == 0;
      const std::optional<uint32_t> mapped = MapSymbol(relocation.symbol);
      if (escapes || !mapped) throw Refusal("it takes the address of a function");
      if (const auto text = TextIndex(symbol.section);
          text && twin_.sections[*text].copies.size() > 1) {
        throw Refusal("the loader fills in addresses within its code");
      }
      return mapped;
    }
    if (const std::optional<uint32_t> mapped = MapSymbol(relocation.symbol)) return mapped;
    if (const std::optional<uint64_t> address = Locate(symbol)) {
      WriteAddress(data, relocation, *address);
      return std::nullopt;
    }
    if (const std::optional<uint32_t> copy = CopyOfReadOnly(relocation.symbol)) return copy;
    throw Refusal("the driver gives no address for its variable " + std::string(symbol.name));
  }

  void Relocate(uint32_t old_index, uint32_t index) {
    const std::string_view name = elf_.sections()[old_index].name;
    if (name == ".nv.constant3") return;  // Its contents come from the original, relocated.
    const std::optional<size_t> text = TextIndex(old_index);
    std::array<std::string, 2> tables;  // Without addends, and with.
    const auto keep = [&](const Relocation& relocation, uint32_t symbol) {
      std::string& table = tables[relocation.addend ? 1 : 0];
      AppendBytes(table, Elf64_Rel{relocation.offset, ELF64_R_INFO(symbol, relocation.type)});
      if (relocation.addend) AppendBytes(table, *relocation.addend);
    };
    const auto bind = [&](const Relocation& relocation, bool is_call) {
      if (const auto symbol = Bind(relocation, is_call, sections_[index].data))
        keep(relocation, *symbol);
    };
    for (Relocation relocation : elf_.Relocations(old_index)) {
      if (name == ".nv.constant4" && !banks_.addresses.Reads(relocation.offset, 8)) continue;
      if (!text) {
        bind(relocation, /*is_call=*/false);
        continue;
      }
      const TwinSection& code = twin_.sections[*text];
      const uint64_t instruction = relocation.offset / kInstructionBytes;
      if (instruction >= code.OriginalSize()) throw FormatError("a relocation is out of range");
      for (const uint32_t place : code.PlacesOf(instruction)) {
        relocation.offset =
            uint64_t{place} * kInstructionBytes + relocation.offset % kInstructionBytes;
        bind(relocation, Decode(code.words[place], 0, target_.architecture).flow == Flow::kCall);
      }
    }
    for (const AddressLoad& load :
         text ? twin_.sections[*text].address_loads : std::vector<AddressLoad>()) {
      keep({.offset = uint64_t{load.index} * kInstructionBytes,
            .type = load.high ? target_.relocations.high_half : target_.relocations.low_half,
            .addend = 0},
           added_symbols_.at(load.variable));
    }
    for (const bool addends : {false, true}) {
      if (tables[addends ? 1 : 0].empty()) continue;
      const uint32_t table =
          AddSection((addends ? ".rela" : ".rel") + sections_[index].name,
                     {.sh_type = static_cast<uint32_t>(addends ? SHT_RELA : SHT_REL),
                      .sh_flags = SHF_INFO_LINK,
                      .sh_link = kSymbolSection,
                      .sh_info = index,
                      .sh_addralign = 8,
                      .sh_entsize = addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel)});
      sections_[table].data = std::move(tables[addends ? 1 : 0]);
    }
  }

  // A pointer to __constant__ data must be the original's, since it may be stored or compared, and
  // what it reads can't be foreseen. So the twin finds the bank's address elsewhere: in a word
  // added to the bank itself.
  void RedirectConstantPointers() {
    const uint32_t from = target_.constant_bank_address_offset;
    constexpr size_t kConstantBankBytes = 64 << 10;
    const auto first = banks_.parameters.readers.lower_bound(from);
    const auto end = banks_.parameters.readers.lower_bound(from + sizeof(uint64_t));
    const std::optional<uint32_t> constants = elf_.FindSection(".nv.constant3");
    if (first == end || !constants) return;
    std::optional<uint64_t> bank_address;
    for (const Symbol& symbol : elf_.symbols()) {
      if (bank_address || symbol.section != constants || symbol.entry.st_size == 0) continue;
      if (const auto address = Locate(symbol)) bank_address = *address - symbol.entry.st_value;
    }
    NewSection& bank = sections_[section_map_.at(*constants)];
    const size_t slot = (bank.data.size() + 7) / 8 * 8;
    if (!bank_address || slot + sizeof(uint64_t) > kConstantBankBytes) {
      throw Refusal("it takes the address of __constant__ data that fpprobe can't point it to");
    }
    bank.data.resize(slot);
    AppendBytes(bank.data, *bank_address);
    bank.header.sh_addralign = std::max<uint64_t>(bank.header.sh_addralign, sizeof(uint64_t));
    symbols_[constants_symbol_].st_size = bank.data.size();

    for (auto reader = first; reader != end; ++reader) {
      size_t text = 0;
      size_t index = reader->second;
      while (index >= twin_.sections[text].OriginalSize()) {
        index -= twin_.sections[text++].OriginalSize();
      }
      for (const size_t moved : twin_.sections[text].PlacesOf(index)) {
        char* place = &sections_[section_map_.at(texts_[text])].data[moved * kInstructionBytes];
        Word word;
        std::memcpy(&word, place, sizeof(word));
        word.Set(bits::kConstantBank, kUserConstantBank)
            .Set(bits::kConstantOffset, word.Get(bits::kConstantOffset) + slot - from);
        std::memcpy(place, &word, sizeof(word));
      }
    }
  }

  void WriteSymbols() {
    NewSection& table = sections_[kSymbolSection];
    for (const Elf64_Sym& symbol : symbols_) AppendBytes(table.data, symbol);
    // ptxas mixes local and global symbols too, and then gives the count of them all.
    table.header.sh_info = symbols_.size();
    sections_[kStringSection].data = strings_.bytes();
  }

  std::vector<ConstantCopy> ListConstantCopies() const {
    std::vector<ConstantCopy> copies;
    const std::optional<uint32_t> constants = elf_.FindSection(".nv.constant3");
    for (const Symbol& symbol : elf_.symbols()) {
      const Elf64_Sym& entry = symbol.entry;
      if (symbol.section != constants || entry.st_size == 0 ||
          !banks_.constants.Reads(entry.st_value, entry.st_size)) {
        continue;
      }
      Slice(elf_.sections()[*constants].data, entry.st_value, entry.st_size);
      const std::optional<uint64_t> address = Locate(symbol);
      if (!address) {
        throw Refusal("the driver gives no address for its variable " + std::string(symbol.name));
      }
      copies.push_back(
          {*address, static_cast<uint32_t>(entry.st_value), static_cast<uint32_t>(entry.st_size)});
    }
    if (copies.size() > kMostConstantCopies)
      throw Refusal("it reads too many __constant__ variables");
    return copies;
  }

  const Target& target_;
  const ElfFile& elf_;
  uint32_t kernel_;
  std::vector<uint32_t> texts_;
  const TwinCode& twin_;
  const BankUses& banks_;
  const TwinRequest& request_;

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

}  // namespace

LinkedTwin LinkTwin(const Target& target, const Cubin& cubin, uint32_t kernel, const TwinCode& code,
                    const BankUses& banks, const TwinRequest& request) {
  return TwinLinker(target, cubin, kernel, code, banks, request).Link();
}

}  // namespace fpprobe::sass
