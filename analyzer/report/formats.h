// The report formats. To add one, write a file here and list it in kFormats.
#pragma once

#include <array>
#include <string>

namespace fpprobe::analyzer {

struct Analysis;

std::string TextReport(const Analysis& analysis);
std::string JsonReport(const Analysis& analysis);

struct Format {
  const char* name;
  std::string (*write)(const Analysis&);
};

// The first is the default.
inline constexpr std::array<Format, 2> kFormats = {{{"text", TextReport}, {"json", JsonReport}}};

}  // namespace fpprobe::analyzer
