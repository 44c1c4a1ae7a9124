// What the commands that end in a report have in common. Everything here throws std::runtime_error.
#pragma once

#include <filesystem>
#include <string>

#include "analyzer/report/result.h"
#include "analyzer/request.h"

namespace fpprobe::launcher {

// An hour's runs must not end in a slip of the options, or in a library that is missing.
void CheckBeforeRuns(analyzer::Request request, size_t sides);
// Nor in a report that has nowhere to go. It may be meant for the folder of traces.
void CheckReportPath(const std::filesystem::path& path);

// `given`, or else a new fpprobe-COMMAND-N.
std::filesystem::path HomeOfTraces(const std::string& given, const std::string& command);
// Makes the folder, which must hold no traces yet.
void PrepareSide(const std::filesystem::path& folder);

analyzer::Result Analyze(const analyzer::Request& request);
// Returns the analyzer's exit status.
int Report(const analyzer::Result& result, const analyzer::Request& request);

}  // namespace fpprobe::launcher
