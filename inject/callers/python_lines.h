// From an instruction of a Python function to its source line.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fpprobe::inject {

// `table` is the code's co_linetable, and `instruction` counts from 0. Empty for an instruction
// without a line, and where the table is malformed.
std::optional<uint32_t> PythonLineAt(int minor_version, std::string_view table, int64_t first_line,
                                     int64_t instruction);

}  // namespace fpprobe::inject
