// Carries a function's attributes over to its twin. The driver patches code at some of the
// addresses in them, so one that isn't understood can't be passed on.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fpprobe::sass {

// The twin's index for a symbol; absent if the twin doesn't have it.
using SymbolMap = std::function<std::optional<uint32_t>(uint32_t)>;

// For .nv.info.FUNCTION. `new_index` gives each instruction's new place. Throws Refusal.
std::string RewriteFunctionAttributes(std::string_view section, std::span<const uint32_t> new_index,
                                      uint32_t registers, const SymbolMap& symbols);

// For .nv.info. Every function gets `registers`. Throws Refusal.
std::string RewriteModuleAttributes(std::string_view section, uint32_t registers,
                                    const SymbolMap& symbols);

}  // namespace fpprobe::sass
