// What is fuzzed. Each function takes any bytes and returns, having dealt with them or refused
// them in the way that its callers expect. Anything else, an exception included, is a fault.
#pragma once

#include <cstddef>
#include <string_view>

namespace fpprobe::fuzz {

void ReadCubin(std::string_view bytes);
// The first instruction's worth of bytes picks the architecture and the routines.
void DecodeCode(std::string_view bytes);
inline constexpr size_t kKernelChoiceByte = 15;
void RewriteCubin(std::string_view bytes);
// A fat binary, PTX or a cubin. One kernel of each module is analysed, edited and fenced.
void EditPtx(std::string_view bytes);
// Loads, analyses and reports. The last stream is side b, if there are several.
void AnalyzeTrace(std::string_view bytes);

}  // namespace fpprobe::fuzz
