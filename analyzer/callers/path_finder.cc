#include "analyzer/callers/path_finder.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/callers/script_path.h"
#include "base/library_files.h"

namespace fpprobe::analyzer {
namespace {

// "scale" of "ns::scale<float>".
std::string_view LastName(std::string_view function) {
  function = function.substr(0, function.find('<'));
  return function.substr(function.rfind(':') + 1);
}

// For `kernel<<<…>>>`, nvcc calls a host function of the kernel's name, which calls a stub. Either
// may be inlined, or gone after a tail call. `steps` are innermost first.
void DropStubs(const Kernel& kernel, std::vector<CallStep>& steps) {
  const auto is_stub = [](const CallStep& step) {
    return step.function.find("__device_stub_") != std::string_view::npos ||
           step.function.starts_with("cudaLaunch") || step.function.starts_with("__cudaLaunch");
  };
  steps.erase(steps.begin(), std::find_if(steps.rbegin(), steps.rend(), is_stub).base());
  if (!steps.empty() && LastName(steps[0].function) == LastName(kernel.name.bare)) {
    steps.erase(steps.begin());
  }
}

bool IsNativePlumbing(const CallStep& step) {
  static const RE2 kLibrarys(
      R"(^(?:__libc_|_start$|start_thread$|_*clone3?$|(?:std|thrust|cub|cuda|__gnu_cxx)::))");
  return step.function.empty() || (!step.file.empty() && IsLibraryFile(step.file)) ||
         RE2::PartialMatch({step.function.data(), step.function.size()}, kLibrarys);
}

}  // namespace

const std::vector<HostLine>& PathFinder::LinesOf(const StackFrame& frame) {
  const std::pair<std::string, std::string> key(frame.module, frame.build_id);
  Module& module = modules_.try_emplace(key, key.first, key.second).first->second;
  const auto [entry, is_new] = module.by_offset.try_emplace(frame.offset);
  if (is_new && frame.offset != 0) entry->second = module.lines.At(frame.offset);
  return entry->second;
}

std::string_view PathFinder::NameOfSymbol(std::string_view symbol) {
  auto found = names_by_symbol_.find(symbol);
  if (found == names_by_symbol_.end()) {
    found = names_by_symbol_.emplace(symbol, Demangle(symbol).bare).first;
  }
  return found->second;
}

std::vector<CallStep> PathFinder::NativeSteps(const Site& site, const Kernel* kernel) {
  std::vector<CallStep> steps;
  for (const StackFrame& frame : site.frames) {
    const std::vector<HostLine>& lines = LinesOf(frame);
    for (const HostLine& line : lines) steps.push_back({line.file, line.function, line.line, true});
    if (lines.empty()) steps.push_back({.is_users = true});
    // Unlike the name in the debug information, the symbol has its class and namespace.
    if (!frame.symbol.empty()) steps.back().function = NameOfSymbol(frame.symbol);
  }
  if (kernel != nullptr) DropStubs(*kernel, steps);
  std::erase_if(steps, IsNativePlumbing);
  std::ranges::reverse(steps);
  return steps;
}

const CallPath& PathFinder::PathOf(const std::shared_ptr<const Site>& site, const Kernel* kernel) {
  const bool is_native = site->python.empty() && site->forward.empty();
  const auto [entry, is_new] = paths_.try_emplace({site, is_native ? kernel : nullptr});
  CallPath& path = entry->second;
  if (!is_new) return path;
  path = ScriptPathOf(*site);
  if (path.framework == Framework::kNone) path.steps = NativeSteps(*site, kernel);
  return path;
}

}  // namespace fpprobe::analyzer
