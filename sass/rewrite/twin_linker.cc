#include "sass/rewrite/twin_linker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sass/isa/hardware.h"
#include "sass/rewrite/refusal.h"
#include "sass/rewrite/twin_image.h"

namespace fpprobe::sass {
namespace {

// Each is a copy on the launch's stream.
constexpr size_t kMostConstantCopies = 64;

class TwinLinker {
 public:
  TwinLinker(const Target& target, const Cubin& cubin, uint32_t kernel, const TwinCode& code,
             const BankUses& banks, const TwinRequest& request)
      : target_(target),
        elf_(cubin.elf()),
        twin_(code),
        banks_(banks),
        request_(request),
        image_(cubin, kernel, code, request.name) {}

  LinkedTwin Link() {
    for (const uint32_t section : image_.Sections()) Relocate(section);
    RedirectConstantPointers();
    std::vector<ConstantCopy> copies = ListConstantCopies();
    return {std::move(image_).Write(), std::move(copies)};
  }

 private:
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
    return image_.AddCopyOf(index,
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
      const std::optional<uint32_t> mapped = image_.MapSymbol(relocation.symbol);
      if (escapes || !mapped) throw Refusal("it takes the address of a function");
      if (const auto text = image_.TextIndex(symbol.section);
          text && twin_.sections[*text].copies.size() > 1) {
        throw Refusal("the loader fills in addresses within its code");
      }
      return mapped;
    }
    if (const std::optional<uint32_t> mapped = image_.MapSymbol(relocation.symbol)) return mapped;
    if (const std::optional<uint64_t> address = Locate(symbol)) {
      WriteAddress(data, relocation, *address);
      return std::nullopt;
    }
    if (const std::optional<uint32_t> copy = CopyOfReadOnly(relocation.symbol)) return copy;
    throw Refusal("the driver gives no address for its variable " + std::string(symbol.name));
  }

  void Relocate(uint32_t section) {
    const std::string_view name = elf_.sections()[section].name;
    if (name == ".nv.constant3") return;  // Its contents come from the original, relocated.
    const std::optional<size_t> text = image_.TextIndex(section);
    std::vector<Relocation> for_loader;
    const auto bind = [&](const Relocation& relocation, bool is_call) {
      if (const auto symbol = Bind(relocation, is_call, image_.SectionOf(section).data)) {
        for_loader.emplace_back(relocation).symbol = *symbol;
      }
    };
    for (Relocation relocation : elf_.Relocations(section)) {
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
      for_loader.push_back(
          {.offset = uint64_t{load.index} * kInstructionBytes,
           .type = load.high ? target_.relocations.high_half : target_.relocations.low_half,
           .symbol = image_.AddedSymbol(load.variable),
           .addend = 0});
    }
    image_.AddRelocations(section, for_loader);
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
    NewSection& bank = image_.SectionOf(*constants);
    const size_t slot = AlignedUp(bank.data.size(), sizeof(uint64_t));
    if (!bank_address || slot + sizeof(uint64_t) > kConstantBankBytes) {
      throw Refusal("it takes the address of __constant__ data that fpprobe can't point it to");
    }
    bank.data.resize(slot);
    AppendBytes(bank.data, *bank_address);
    bank.header.sh_addralign = std::max<uint64_t>(bank.header.sh_addralign, sizeof(uint64_t));
    image_.ResizeConstantsSymbol(bank.data.size());

    for (auto reader = first; reader != end; ++reader) {
      size_t text = 0;
      size_t index = reader->second;
      while (index >= twin_.sections[text].OriginalSize()) {
        index -= twin_.sections[text++].OriginalSize();
      }
      for (const size_t moved : twin_.sections[text].PlacesOf(index)) {
        char* place = &image_.SectionOf(image_.texts()[text]).data[moved * kInstructionBytes];
        Word word;
        std::memcpy(&word, place, sizeof(word));
        word.Set(bits::kConstantBank, kUserConstantBank)
            .Set(bits::kConstantOffset, word.Get(bits::kConstantOffset) + slot - from);
        std::memcpy(place, &word, sizeof(word));
      }
    }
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
  const TwinCode& twin_;
  const BankUses& banks_;
  const TwinRequest& request_;
  TwinImage image_;
};

}  // namespace

LinkedTwin LinkTwin(const Target& target, const Cubin& cubin, uint32_t kernel, const TwinCode& code,
                    const BankUses& banks, const TwinRequest& request) {
  return TwinLinker(target, cubin, kernel, code, banks, request).Link();
}

}  // namespace fpprobe::sass
