// Tells the program's source files from those of the CUDA Toolkit and the system.
#pragma once

#include <string_view>

namespace fpprobe {

bool IsLibraryFile(std::string_view path);

}  // namespace fpprobe
