// A twin's code and variables, as the linker takes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sass/isa/word.h"

namespace fpprobe::sass {

// A variable in global memory that only added code uses.
struct AddedVariable {
  std::string name;
  uint64_t bytes = 0;
  std::string contents;  // Empty if it starts as zeros.
};

// A move whose immediate the loader sets to half of an address.
struct AddressLoad {
  uint32_t index;
  uint32_t variable;  // Index into TwinCode::variables.
  bool high;
};

// Where a section's original instructions are now.
struct CodeCopy {
  static constexpr uint32_t kLeftOut = UINT32_MAX;

  uint32_t base = 0;  // The index from which its return addresses and jump tables count.
  std::vector<uint32_t> new_index;
};

struct TwinSection {
  // Every index at which an original instruction stands.
  std::vector<uint32_t> PlacesOf(size_t original) const {
    std::vector<uint32_t> places;
    for (const CodeCopy& copy : copies) {
      const uint32_t place = copy.new_index.at(original);
      if (place != CodeCopy::kLeftOut) places.push_back(place);
    }
    return places;
  }
  size_t OriginalSize() const { return copies.front().new_index.size(); }

  std::vector<Word> words;
  std::vector<CodeCopy> copies;  // The first leaves nothing out.
  std::vector<AddressLoad> address_loads;
};

// A last parameter, which the kernel doesn't have.
struct AddedParameter {
  uint32_t ordinal = 0;
  uint32_t first_offset = 0;  // Of all parameters, in the launch's constant bank.
  uint32_t offset = 0;        // From there.
  uint32_t bytes = 0;
};

struct TwinCode {
  std::vector<TwinSection> sections;
  std::vector<AddedVariable> variables;
  std::optional<AddedParameter> parameter;
  uint32_t registers = 0;
};

}  // namespace fpprobe::sass
