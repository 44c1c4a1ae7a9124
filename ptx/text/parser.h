// Reads one kernel out of a module's text. Other functions are passed over, not parsed.
#pragma once

#include <optional>
#include <string_view>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Nothing if the module defines no such kernel. Throws sass::FormatError.
std::optional<Module> ParseKernel(std::string_view text, std::string_view name);

}  // namespace fpprobe::ptx
