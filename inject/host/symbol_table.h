// The symbols of a loaded object. They are read from its file, since the loader keeps only the
// exported ones.
#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {

struct LoadedSymbol {
  void* address = nullptr;
  size_t size = 0;
};
using LoadedSymbols = std::map<std::string, LoadedSymbol, std::less<>>;

// Empty if the file can't be read or is not the one that was loaded. Addresses are the process's.
class SymbolTable {
 public:
  explicit SymbolTable(const LoadedObject& object);
  ~SymbolTable();
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  // Gives each address the name of the function that holds it, if there is one.
  void NameFunctions(std::map<uintptr_t, std::string>& names) const;
  // The address of a pointer variable, unless its definition is weak.
  std::optional<uintptr_t> FindPointer(std::string_view name) const;
  // The defined symbols whose names `wanted` accepts.
  LoadedSymbols FindAll(bool (*wanted)(std::string_view)) const;

 private:
  // Empty unless all of it is in the file.
  template <typename T>
  std::span<const T> ArrayAt(uint64_t offset, uint64_t bytes) const;
  bool IsImageOf(const LoadedObject& object) const;
  void FindTables(const LoadedObject& object);
  std::string_view NameOf(const Elf64_Sym& symbol) const;

  uintptr_t bias_;
  std::span<char> file_;
  std::span<const Elf64_Sym> symbols_;
  std::span<const char> names_;
};

}  // namespace fpprobe::inject
