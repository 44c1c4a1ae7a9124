// PTX as it is parsed. A pass rewrites a function's list of statements.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::ptx {

struct SourceLine {
  std::string file;
  uint32_t line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

struct Statement;

struct Module {
  std::string header;
};

}  // namespace fpprobe::ptx
