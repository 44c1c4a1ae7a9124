// The accumulators of wgmma change until the kernel has waited for it, so a probe can't read them
// where they are written. This finds the waits after which it can.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/target.h"

namespace fpprobe::sass {

// From each wait for all groups, to the products whose results it may find in their registers. Of
// those that share their accumulators, only the last in the code is listed, and none is if the
// wait's own block goes on adding to them. Positions are instruction indices.
using FinishedProducts = std::map<uint32_t, std::vector<uint32_t>>;

FinishedProducts FindFinishedProducts(const Target& target,
                                      std::span<const Instruction> instructions,
                                      const ControlFlow& flow);

}  // namespace fpprobe::sass
