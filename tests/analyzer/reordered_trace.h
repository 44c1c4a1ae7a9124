// The same records in another order, as another run of the recorder might have written them.
#pragma once

#include <random>
#include <string>

namespace fpprobe::analyzer {

// Shuffles the rows of each batch, cuts it in two, and shuffles the packets as far as the format
// allows. The trace must be one whole stream.
std::string Reordered(const std::string& trace, std::mt19937& random);

}  // namespace fpprobe::analyzer
