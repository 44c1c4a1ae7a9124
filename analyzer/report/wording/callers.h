// Writes callers for people, the same way in every report.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "analyzer/callers/caller.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

inline constexpr const char* kUnknownCaller = "[caller unknown]";

// "linear" for "aten::linear".
std::string FormatOperator(std::string_view operation);
// "Attention.forward". The top level of a script goes by its file.
std::string FormatFunction(const CallStep& step);
// "model.py:41 in Attention.forward", or as much of it as is known.
std::string FormatStep(const CallStep& step);
// "model.py:41 in Attention.forward (softmax)", "… (backward: SoftmaxBackward0)"
std::string FormatCaller(const Caller& line);
// "; NVTX range 'train'", unless there is none or FormatCaller names it.
std::string InRange(const CallPath& path);

// These take what Blame gave.
// "from model.py:41 in attend (softmax); your line is train.py:9 in step". Empty without callers.
std::string DescribeCallers(std::span<const Caller> callers);
// " in Attention.forward", or nothing.
std::string InModule(std::span<const Caller> callers);
// The line to look at first.
std::optional<SourceLine> LineToSee(std::span<const Caller> callers);
bool IsFromPython(std::span<const Caller> callers);

}  // namespace fpprobe::analyzer
