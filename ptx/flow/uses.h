// Which statements of a function write and read each name. Compilers write most registers once,
// and the others only where paths join, so this needs no order of execution.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Statements are known by their index in the body, so it lasts until the next Splice.
class Uses {
 public:
  explicit Uses(const Function& function);

  std::span<const size_t> Writers(std::string_view name) const;
  // A statement is listed once for each time that it reads the name.
  std::span<const size_t> Readers(std::string_view name) const;
  // The one instruction that writes the name, if it has no guard.
  std::optional<size_t> SoleWriter(std::string_view name) const;
  // The value of a literal, or of a register that only ever holds one.
  std::optional<double> Constant(std::string_view operand) const;

 private:
  using Lists = std::unordered_map<std::string, std::vector<size_t>>;

  const Function& function_;
  Lists writers_;
  Lists readers_;
};

}  // namespace fpprobe::ptx
