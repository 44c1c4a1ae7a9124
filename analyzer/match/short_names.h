// Names of kernels and functions, short enough to read. A library's run to kilobytes, and differ
// in a few words.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/symbols/names.h"

namespace fpprobe::analyzer {

// At most so many bytes of whole characters, and then an ellipsis if there was more.
std::string CutShort(std::string_view text, size_t most_bytes);

// As much of the name as is worth reading: parameters go first, then scopes, then the template
// arguments but for the one that names the operation.
std::string ShortName(const KernelName& name);

// ShortName of each. Where names differ and those don't, the words that tell them apart follow in
// brackets, or else a number: "reduce_kernel<…sum_functor…> [double]".
std::vector<std::string> DistinctShortNames(std::span<const KernelName* const> names);

// "scale and 2 other kernels", or with no others "scale".
std::string AndOtherKernels(const std::string& name, size_t others);

}  // namespace fpprobe::analyzer
