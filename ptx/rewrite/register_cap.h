// The directives that limit a kernel's registers.
#pragma once

#include <cstdint>
#include <optional>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// A kernel that shares out its registers with setmaxnreg must keep the number that it has.
bool SharesOutRegisters(const Module& module);

// Without `registers`, lifts the cap. The kernel still fits the block size that it declares.
void SetRegisterCap(Function& kernel, std::optional<uint32_t> registers);

}  // namespace fpprobe::ptx
