// Removes the calls that failed asserts make. ptxas then drops the tests that led to them.
#pragma once

#include "ptx/rewrite/pass.h"

namespace fpprobe::ptx {

// -DNDEBUG.
extern const Pass kAssertsPass;

// Marks the calls, and the parameters that they pass, as removed.
void RemoveCalls(Function& function, const std::vector<size_t>& calls);

}  // namespace fpprobe::ptx
