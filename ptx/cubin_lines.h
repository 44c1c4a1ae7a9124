// The PTX in a cubin has an empty line in place of each .loc. Its source lines come from the
// machine code, which has both a line of PTX and a line of source.
#pragma once

#include <cstdint>

#include "ptx/text/module.h"
#include "sass/elf/cubin.h"

namespace fpprobe::ptx {

// `module` was parsed from the whole of `ptx`, and `kernel` is its symbol. It gets its origins too.
void AddSourceLines(const sass::Cubin& cubin, uint32_t kernel, const sass::Section& ptx,
                    Module& module);

}  // namespace fpprobe::ptx
