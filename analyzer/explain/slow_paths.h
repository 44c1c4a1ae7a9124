// What the two slow-path causes share: they differ only in what sent an operation there.
#pragma once

#include <optional>

#include "analyzer/explain/cause.h"

namespace fpprobe::analyzer {

enum class SlowOperands : bool { kSubnormal, kOther };

// Both need executed counts. They leave the title and the advice to the cause.
std::optional<Claim> ClaimSlowPath(const KernelChange& change, SlowOperands operands);
std::optional<Observation> ObserveSlowPath(const KernelProfile& profile, SlowOperands operands);

}  // namespace fpprobe::analyzer
