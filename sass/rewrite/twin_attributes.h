// Carries a function's attributes over to its twin. The driver patches code at some of the
// addresses in them, so one that isn't understood can't be passed on.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sass/rewrite/twin_code.h"

namespace fpprobe::sass {

// The twin's index for a symbol; absent if the twin doesn't have it.
using SymbolMap = std::function<std::optional<uint32_t>(uint32_t)>;

// Where a parameter of `bytes` goes, after those that the kernel's attributes list. `bank_bytes` is
// the size of the launch's constant bank. Throws Refusal.
AddedParameter PlaceParameter(std::string_view section, uint32_t bank_bytes, uint32_t bytes);

struct FunctionChanges {
  const TwinSection& code;
  uint32_t registers;
  std::optional<AddedParameter> parameter;
  uint32_t bank_symbol;  // The twin's, of the launch's constant bank. Only with a parameter.
};

// For .nv.info.FUNCTION. Throws Refusal.
std::string RewriteFunctionAttributes(std::string_view section, const FunctionChanges& changes,
                                      const SymbolMap& symbols);

// For .nv.info. Every function gets `registers`. Throws Refusal.
std::string RewriteModuleAttributes(std::string_view section, uint32_t registers,
                                    const SymbolMap& symbols);

}  // namespace fpprobe::sass
