// fpprobe-analyze, as a function.
#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace fpprobe::analyzer {

inline constexpr int kExitReportWritten = 0;
inline constexpr int kExitBadInput = 2;

// `arguments` are without the program's name. Returns the exit status.
int RunAnalyzer(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);

}  // namespace fpprobe::analyzer
