#include "analyzer/report/wording/callers.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "analyzer/match/short_names.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::string_view kTopLevel = "<module>";

std::string Readable(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  return CutShort(text, kMostBytes);
}

const Caller* CallerAs(Caller::Role role, std::span<const Caller> callers) {
  const auto found = std::ranges::find(callers, role, &Caller::role);
  return found == callers.end() ? nullptr : &*found;
}

std::string WithOperator(const CallPath& path) {
  if (path.operation.empty()) return path.is_backward ? " (backward)" : "";
  return absl::StrCat(path.is_backward ? " (backward: " : " (", FormatOperator(path.operation),
                      ")");
}

}  // namespace

std::string FormatOperator(std::string_view operation) {
  constexpr std::string_view kScope = "aten::";
  return Readable(operation.substr(operation.starts_with(kScope) ? kScope.size() : 0));
}

std::string FormatFunction(const CallStep& step) {
  return Readable(step.function == kTopLevel || step.function.empty() ? step.FileName()
                                                                      : step.function);
}

std::string FormatStep(const CallStep& step) {
  if (step.file.empty()) return FormatFunction(step);
  const std::string line =
      absl::StrCat(Readable(step.FileName()), ":", step.line != 0 ? absl::StrCat(step.line) : "?");
  return step.function == kTopLevel || step.function.empty()
             ? line
             : absl::StrCat(line, " in ", FormatFunction(step));
}

std::string FormatCaller(const Caller& line) {
  const CallPath& path = *line.path;
  if (!path.steps.empty()) return FormatStep(line.step) + WithOperator(path);
  if (path.is_backward) return "[backward pass, line unknown]" + WithOperator(path);
  if (path.range.empty()) return kUnknownCaller + WithOperator(path);
  return absl::StrCat("NVTX range '", Readable(path.range), "'", WithOperator(path));
}

std::string InRange(const CallPath& path) {
  if (path.range.empty() || (path.steps.empty() && !path.is_backward)) return "";
  return absl::StrCat("; NVTX range '", Readable(path.range), "'");
}

std::string DescribeCallers(std::span<const Caller> callers) {
  constexpr double kNearlyAll = 0.9;
  if (callers.empty()) return "";
  const Caller& first = callers.front();
  std::string text =
      first.role != Caller::Role::kLine ? "from " + FormatStep(first.step)
      : first.share < kNearlyAll || (callers.size() > 1 && callers[1].role == first.role)
          ? "chiefly from " + FormatCaller(first)
          : "from " + FormatCaller(first);
  if (first.is_partial) text += ", as far as callers were sampled";
  const char* lead = ", then ";
  for (const Caller& next : callers.subspan(1)) {
    if (next.role != Caller::Role::kLine) break;
    const bool is_nearby = next.step.line != 0 && next.step.function == first.step.function &&
                           next.step.file == first.step.file;
    absl::StrAppend(&text, std::exchange(lead, " and "),
                    is_nearby ? absl::StrCat("line ", next.step.line, WithOperator(*next.path))
                              : FormatCaller(next));
  }
  if (const Caller* user = CallerAs(Caller::Role::kUser, callers)) {
    absl::StrAppend(&text, "; your line is ", FormatStep(user->step));
  }
  return text + InRange(*first.path);
}

std::string InModule(std::span<const Caller> callers) {
  const Caller* module = CallerAs(Caller::Role::kModule, callers);
  // A lambda, or the top level of a script.
  if (module == nullptr || module->step.function.starts_with('<')) return "";
  const bool is_method = module->step.function.find('.') != std::string_view::npos;
  return absl::StrCat(" in ", FormatFunction(module->step), is_method ? "" : "()");
}

std::optional<SourceLine> LineToSee(std::span<const Caller> callers) {
  // A line with less of the change is one of many, and their module says more.
  constexpr double kStandsOut = 0.25;
  if (callers.empty()) return std::nullopt;
  const Caller* module = CallerAs(Caller::Role::kModule, callers);
  const auto has_line = [](const Caller& caller) {
    return !caller.step.file.empty() && caller.step.line != 0;
  };
  const auto first = std::ranges::find_if(callers, has_line);
  if (first == callers.end()) return std::nullopt;
  const CallStep& step =
      (module != nullptr && has_line(*module) && first->share < kStandsOut ? *module : *first).step;
  return SourceLine{step.file, step.line};
}

bool IsFromPython(std::span<const Caller> callers) {
  return !callers.empty() && callers[0].path->framework != Framework::kNone;
}

}  // namespace fpprobe::analyzer
