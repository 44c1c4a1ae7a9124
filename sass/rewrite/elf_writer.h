// Writes a cubin's container, laid out as ptxas does.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::sass {

struct NewSection {
  std::string name;
  // The writer sets the name and offset, and the size unless the type is SHT_NOBITS.
  Elf64_Shdr header{};
  std::string data;
};

// A string table, which starts with the empty string.
class StringTable {
 public:
  uint32_t Add(std::string_view text);
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_ = std::string(1, '\0');
};

inline uint64_t AlignedUp(uint64_t offset, uint64_t alignment) {
  return alignment <= 1 ? offset : (offset + alignment - 1) / alignment * alignment;
}

template <typename T>
void AppendBytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// `sections` starts with the null section and the one for section names, which is filled in.
// Sections that are loaded alike must be next to each other.
std::string WriteElf(Elf64_Ehdr header, std::vector<NewSection> sections);

}  // namespace fpprobe::sass
