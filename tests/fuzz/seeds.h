// Sound inputs from which fuzzing starts: the tests' cubins and the samples' traces.
#pragma once

#include <string>
#include <vector>

namespace fpprobe::fuzz {

// For the targets, in their order.
std::vector<std::string> CubinSeeds();
std::vector<std::string> CodeSeeds();
std::vector<std::string> RewriteSeeds();
std::vector<std::string> PtxSeeds();
std::vector<std::string> TraceSeeds();

}  // namespace fpprobe::fuzz
