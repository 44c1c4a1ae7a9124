// One kernel's PTX, with only the functions and variables that it reaches, so that it compiles
// quickly. Malformed input throws sass::FormatError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ptx/text/module.h"
#include "sass/elf/cubin.h"

namespace fpprobe::ptx {

struct Variable {
  enum Space : uint8_t { kGlobal, kConstant };

  std::string name;
  Space space = kGlobal;
  // The compiler made it, as for a string literal or a table of the math library, and nothing
  // writes it: a copy is as good as the original.
  bool compilers = false;
};

class Kernel {
 public:
  explicit Kernel(Module module) : module_(std::move(module)) {}

  const Module& module() const { return module_; }

  // A whole module, without debug information.
  std::string Text() const;

  // Those that are still its own: a bound one is no longer listed.
  std::vector<Variable> Variables() const;
  // Makes the code use the .global variable at `address` in place of a copy.
  void Bind(std::string_view name, uint64_t address);

  // Writes into the PTX what ptxas was told when it built `cubin` from it, such as -maxrregcount,
  // so that the text gives the same code with no options.
  void AdoptOptionsOf(const sass::Cubin& cubin);

 private:
  Module module_;
};

// Nothing if the module defines no such kernel.
std::optional<Kernel> KernelInText(std::string_view module_text, std::string_view name);

// A cubin holds its PTX if it was built with -lineinfo or -G. The result has adopted its options.
std::optional<Kernel> KernelInCubin(const sass::Cubin& cubin, std::string_view name);

}  // namespace fpprobe::ptx
