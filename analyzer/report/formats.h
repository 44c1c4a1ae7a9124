// The report formats. To add one, write a file here and list it in kFormats.
#pragma once

#include <array>
#include <ostream>
#include <string>

namespace fpprobe::analyzer {

struct Result;

void WriteText(const Result& result, std::ostream& out);
std::string ResultAsJson(const Result& result);
std::string ResultAsMarkdown(const Result& result);
void WriteCsv(const Result& result, std::ostream& out);
void WriteHtml(const Result& result, std::ostream& out);
void WritePerfetto(const Result& result, std::ostream& out);

template <std::string (*kReport)(const Result&)>
void WriteWhole(const Result& result, std::ostream& out) {
  out << kReport(result);
}

struct Format {
  const char* name;
  const char* extension;  // Of the output files that get this format unless another is asked for.
  void (*write)(const Result&, std::ostream&);
  bool shows_timeline = false;
};

// The first is the default.
inline constexpr std::array<Format, 6> kFormats = {{
    {"text", ".txt", WriteText},
    {"json", ".json", WriteWhole<ResultAsJson>},
    {"markdown", ".md", WriteWhole<ResultAsMarkdown>},
    {"csv", ".csv", WriteCsv},
    {"html", ".html", WriteHtml},
    {"perfetto", ".perfetto.json", WritePerfetto, /*shows_timeline=*/true},
}};

}  // namespace fpprobe::analyzer
