// Reads one function, and gives each name of an inner scope a name of its own.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "ptx/text/module.h"
#include "ptx/text/scanner.h"

namespace fpprobe::ptx {

// The paths that .file directives give to numbers.
using SourceFiles = std::map<uint64_t, std::string>;

// Reads up to the brace that opens the body, or to the semicolon of a function without one.
Function ReadSignature(Scanner& scanner);
// Reads from there to the closing brace.
void ReadBody(Scanner& scanner, const SourceFiles& files, Function& function);

}  // namespace fpprobe::ptx
