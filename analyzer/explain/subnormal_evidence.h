// Sentences on the subnormal values that probes saw in a kernel.
#pragma once

#include <string>

#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

// Which subnormals the kernel met, when they began, and whether they cost anything.
std::string SubnormalSummary(const KernelProfile& profile);

// Whether -ftz would change this kernel's values. It goes before any advice that implies -ftz.
std::string FlushWarning(const KernelProfile& profile);

}  // namespace fpprobe::analyzer
