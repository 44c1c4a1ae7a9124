// How a kernel's owner gets an edit that was replayed, and what the edit does to the outputs.
#pragma once

#include <optional>
#include <string>

#include "analyzer/attribute/explanation.h"

namespace fpprobe::analyzer {

// "-prec-div=false"
std::string HowToGet(const KernelEdit& edit, const Kernel& kernel);
std::string HowToGet(const KernelEdits& edits, const Kernel& kernel);

// False if the kernel's language has no setting for one of them.
bool CanGet(const KernelEdits& edits, const Kernel& kernel);

// Whether it approximates division or roots in a kernel that nvcc's flags reach.
bool IsPartOfFastMath(const KernelEdits& edits, const Kernel& kernel);
inline constexpr const char* kRestOfFastMath =
    "--use_fast_math is -prec-div=false -prec-sqrt=false -ftz=true, plus a cheaper division and "
    "approximate expf, sinf, logf and so on, which replays don't test.";

// "7.9e-06"; "?" if unknown.
std::string FormatError(const std::optional<double>& error);
// "12 outputs become NaN OR INFINITE". Empty unless it harms them.
std::string AlarmOf(const Experiment& experiment);
// "61,604 of 65,536 outputs change, by at most 7.9e-06 of their value"
std::string WordOutputs(const OutputDifference& outputs);

// Adds what the replays measured to the evidence, and to the advice if there is any.
void TellTest(const CauseTest& test, const KernelProfile& profile,
              std::vector<std::string>& evidence, std::string& advice);

}  // namespace fpprobe::analyzer
