// An access on a generic address may be to global or to shared memory, and is in neither's figures.
// So one that is generic in only one build looks as if it had come or gone.
#pragma once

#include <optional>

#include "analyzer/causes/claim.h"
#include "analyzer/cost/kernel_change.h"

namespace fpprobe::analyzer {

using ClaimFunction = std::optional<Claim> (*)(const KernelChange&);

// The claim, if it also holds with such accesses counted to either memory.
std::optional<Claim> ClaimInEitherMemory(ClaimFunction claim, const KernelChange& change);

template <ClaimFunction kClaim>
std::optional<Claim> InEitherMemory(const KernelChange& change) {
  return ClaimInEitherMemory(kClaim, change);
}

}  // namespace fpprobe::analyzer
