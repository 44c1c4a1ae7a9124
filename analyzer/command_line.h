// fpprobe-analyze, as a function.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "analyzer/request.h"
#include "base/usage/manual.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace fpprobe::analyzer {

// All but the sides.
void DeclareRequestOptions(CLI::App& app, Request& request);
// Those of them that say where the report goes, in which form, and of which kernels.
void DeclareReportOptions(CLI::App& app, Request& request);

// For the manual of a command that ends in a report.
std::vector<ManualItem> ReportExitStatuses(const char* bad_input);
std::vector<ManualItem> ReportEnvironment();

// `arguments` are without the program's name. Returns the exit status. Freeing a large analysis
// takes long, so a caller that has nothing more to do may give `leave`, which gets the status
// before that.
int RunAnalyzer(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err,
                void (*leave)(int) = nullptr);

}  // namespace fpprobe::analyzer
