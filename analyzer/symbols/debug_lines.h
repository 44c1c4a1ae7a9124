// Looks addresses of host code up in a binary's DWARF line tables.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace fpprobe::analyzer {

struct HostLine {
  std::string file;
  uint32_t line = 0;     // 0 if unknown.
  std::string function;  // Without its scopes.
};

class DebugLines {
 public:
  // Knows no lines unless the file is an ELF file with that build id and with debug information.
  DebugLines(const std::string& path, const std::string& build_id);
  ~DebugLines();

  // The position in each function that is inlined there, innermost first, and then in the one that
  // holds them.
  std::vector<HostLine> At(uint64_t address) const;

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace fpprobe::analyzer
