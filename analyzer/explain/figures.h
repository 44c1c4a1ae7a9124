// Writes numbers and names for people, the same way in every report.
#pragma once

#include <span>
#include <string>

#include "analyzer/model/run.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

// A smaller share of a time doesn't show in its three digits.
inline constexpr double kLeastVisibleShare = 0.0005;

std::string FormatTime(double ns);               // "4.31 ms"
std::string FormatTimeChange(double ns);         // "+4.31 ms"
std::string FormatCount(double count);           // "0.25", "1,790", "31.1 billion"
std::string FormatShare(double share);           // "90%", "<1%"
std::string FormatShape(const Shape& shape);     // "1024 blocks of 32×8"
std::string FormatLine(const SourceLine& line);  // "nbody.cu:41"
std::string FormatLines(std::span<const SourceLine> lines);
// "1 launch", "3 launches"
std::string FormatCountOf(double count, const char* one, const char* many);

}  // namespace fpprobe::analyzer
