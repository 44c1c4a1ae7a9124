// What a trace's Loss packets mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fpprobe::analyzer {

// A warning. It names the loss as docs/formats.md does.
std::string DescribeLoss(std::string_view name, uint64_t count);

bool IsLossOfPcSamples(std::string_view name);

}  // namespace fpprobe::analyzer
