// Damages a trace field by field. Most changes to its bytes only break a length, and then no more
// than the framing is tried.
#pragma once

#include <random>
#include <string>

namespace fpprobe::fuzz {

// Makes one change. False if the bytes don't parse as a trace.
bool EditTrace(std::string& bytes, std::mt19937& random);

}  // namespace fpprobe::fuzz
