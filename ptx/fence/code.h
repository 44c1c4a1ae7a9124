// The PTX that a fence adds, which reads and writes the structures of ptx/fence.h.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "ptx/fence.h"
#include "ptx/text/module.h"

namespace fpprobe::ptx {

// The registers that the code below works in. Each function declares them at its top.
std::string FenceRegisters();
inline constexpr std::string_view kAddressRegister = "%fpprobe_address";  // .b64
inline constexpr std::string_view kBytesRegister = "%fpprobe_bytes";      // .b64
inline constexpr std::string_view kAllowedRegister = "%fpprobe_allowed";  // .b32

// Sets kAllowedRegister to whether the store that the other two describe may happen, and records
// it. `types` repeat to fill the store, and nothing is tagged if there are none. Unless it is
// `in_line`, the code calls CheckFunction().
std::string CheckStore(size_t site, std::span<const StoredType> types, bool in_line);
Function CheckFunction();

std::string PollDeadline();
// `guard` is empty, or such as "@%p1 ".
std::string ExitAsTrapped(const std::string& guard);

}  // namespace fpprobe::ptx
