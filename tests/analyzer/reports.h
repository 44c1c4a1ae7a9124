// Runs the analyzer within the test's process, and reads its reports.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/analyzer/made_up_trace.h"
#include "tests/support/shell.h"

namespace fpprobe::analyzer {

using Report = nlohmann::json;
using Arguments = std::vector<std::string>;

// A recording in samples/traces.
std::string SamplePath(const std::string& sample, const std::string& side);

test::ShellResult Invoke(const Arguments& arguments);
// Writes each side's bytes to a file, and passes those before `options`.
test::ShellResult InvokeOn(const std::vector<std::string>& sides, Arguments options = {});

// These fail the test unless the analyzer succeeds and its causes add up.
Report ReportOf(Arguments arguments);
Report ReportOn(const std::vector<std::string>& sides, Arguments options = {});
// The one-trace report.
Report Inspect(const MadeUpKernel& kernel);
// Also checks that swapping the sides negates the result.
Report Compare(const MadeUpTrace& a, const MadeUpTrace& b);
Report Compare(const MadeUpKernel& a, const MadeUpKernel& b);

void ExpectMirrored(const Report& forward, const Report& backward);

// The `id` of each element of "causes" or "findings".
std::vector<std::string> Ids(const Report& list);
const Report& PartNamed(const Report& report, const std::string& name);
const Report& KernelNamed(const Report& report, const std::string& name);

}  // namespace fpprobe::analyzer
