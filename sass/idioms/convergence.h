// The instructions with which a warp comes together again after a sequence's branch.
#pragma once

#include <cstdint>

#include "sass/idioms/listing.h"

namespace fpprobe::sass::idioms {

// The BSSY before `branch` and the BSYNC that it names, if that is where `slow_arm` ends.
Positions FindConvergence(const Listing& listing, uint32_t branch, const Positions& slow_arm);

}  // namespace fpprobe::sass::idioms
