// Compilers run arithmetic in lanes that have no use for it, and drop the results with a selection
// or a guard. This finds the predicates that decide.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "ptx/flow/control_flow.h"

namespace fpprobe::ptx {

// A result is discarded in the lanes where one of these, such as "!%p1", is false. With each is the
// index of the statement that sets it.
using Keepers = std::map<std::string, size_t>;

// For each statement, those that all uses of its result have in common. A comparison is no use, and
// where in doubt there are none.
std::vector<Keepers> FindKeepers(const Function& function, const ControlFlow& flow);

}  // namespace fpprobe::ptx
