#include "inject/host/symbol_table.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace fpprobe::inject {

SymbolTable::SymbolTable(const LoadedObject& object) : bias_(object.bias) {
  const int descriptor = open(object.name.empty() ? "/proc/self/exe" : object.name.c_str(),
                              O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  struct stat file {};
  void* mapping = fstat(descriptor, &file) == 0
                      ? mmap(nullptr, file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
  close(descriptor);
  if (mapping == MAP_FAILED) return;
  file_ = {static_cast<char*>(mapping), static_cast<size_t>(file.st_size)};
  FindTables(object);
}

SymbolTable::~SymbolTable() {
  if (!file_.empty()) munmap(file_.data(), file_.size());
}

template <typename T>
std::span<const T> SymbolTable::ArrayAt(uint64_t offset, uint64_t bytes) const {
  if (offset > file_.size() || bytes > file_.size() - offset || offset % alignof(T) != 0) return {};
  return {reinterpret_cast<const T*>(file_.data() + offset), bytes / sizeof(T)};
}

// A library may have been rebuilt since it was loaded.
bool SymbolTable::IsImageOf(const LoadedObject& object) const {
  const auto header = ArrayAt<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  if (header.empty()) return false;
  const uint64_t bytes = object.program_headers.size();
  if (!std::ranges::equal(ArrayAt<char>(header[0].e_phoff, bytes), object.program_headers)) {
    return false;
  }
  std::string build_id;
  for (const Elf64_Phdr& segment : ArrayAt<Elf64_Phdr>(header[0].e_phoff, bytes)) {
    if (segment.p_type != PT_NOTE || !build_id.empty()) continue;
    const auto notes = ArrayAt<char>(segment.p_offset, segment.p_filesz);
    build_id = BuildIdIn({notes.data(), notes.size()});
  }
  return build_id == object.build_id;
}

void SymbolTable::FindTables(const LoadedObject& object) {
  if (!IsImageOf(object)) return;
  const auto header = ArrayAt<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  const auto sections =
      ArrayAt<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end()) {
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  }
  if (table == sections.end() || table->sh_link >= sections.size()) return;
  symbols_ = ArrayAt<Elf64_Sym>(table->sh_offset, table->sh_size);
  names_ = ArrayAt<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
}

std::string_view SymbolTable::NameOf(const Elf64_Sym& symbol) const {
  if (symbol.st_name >= names_.size()) return {};
  const char* name = &names_[symbol.st_name];
  return {name, strnlen(name, names_.size() - symbol.st_name)};
}

void SymbolTable::NameFunctions(std::map<uintptr_t, std::string>& names) const {
  for (const Elf64_Sym& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const uintptr_t start = bias_ + symbol.st_value;
    for (auto found = names.lower_bound(start);
         found != names.end() && found->first - start < symbol.st_size; ++found) {
      found->second = NameOf(symbol);
    }
  }
}

std::optional<uintptr_t> SymbolTable::FindPointer(std::string_view name) const {
  for (const Elf64_Sym& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && ELF64_ST_BIND(symbol.st_info) != STB_WEAK &&
        symbol.st_shndx != SHN_UNDEF && symbol.st_size == sizeof(void*) && NameOf(symbol) == name) {
      return bias_ + symbol.st_value;
    }
  }
  return std::nullopt;
}

LoadedSymbols SymbolTable::FindAll(bool (*wanted)(std::string_view)) const {
  LoadedSymbols found;
  for (const Elf64_Sym& symbol : symbols_) {
    if (symbol.st_shndx == SHN_UNDEF || !wanted(NameOf(symbol))) continue;
    found.emplace(NameOf(symbol),
                  LoadedSymbol{reinterpret_cast<void*>(bias_ + symbol.st_value), symbol.st_size});
  }
  return found;
}

}  // namespace fpprobe::inject
