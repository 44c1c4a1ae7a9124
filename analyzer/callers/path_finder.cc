#include "analyzer/callers/path_finder.h"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>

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
      R"(^(?:__libc_|_start$|start_thread$|_*clone3?$|__cudart|libcudart_static_|)"
      R"((?:std|thrust|cub|cuda|__gnu_cxx)::))");
  return step.function.empty() || (!step.file.empty() && IsLibraryFile(step.file)) ||
         RE2::PartialMatch({step.function.data(), step.function.size()}, kLibrarys);
}

}  // namespace

// Each test of a suite has a finder of its own, and they share a binary's debug information.
class PathFinder::Module {
 public:
  using Key = std::pair<std::string, std::string>;

  explicit Module(const Key& key) : lines_(key.first, key.second) {}

  static std::shared_ptr<Module> Of(const Key& key) {
    static std::mutex mutex;
    static std::map<Key, std::weak_ptr<Module>> in_use;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Module> found = in_use[key].lock();
    if (!found) in_use[key] = found = std::make_shared<Module>(key);
    return found;
  }

  const std::vector<HostLine>& At(uint64_t offset) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = by_offset_.try_emplace(offset);
    if (is_new && offset != 0) entry->second = lines_.At(offset);
    return entry->second;
  }

 private:
  std::mutex mutex_;
  DebugLines lines_;
  std::map<uint64_t, std::vector<HostLine>> by_offset_;
};

const std::vector<HostLine>& PathFinder::LinesOf(const StackFrame& frame) {
  const auto [entry, is_new] = modules_.try_emplace(Module::Key(frame.module, frame.build_id));
  if (is_new) entry->second = Module::Of(entry->first);
  return entry->second->At(frame.offset);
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
  path = ScriptPathOf(*site, files_);
  if (path.framework == Framework::kNone) path.steps = NativeSteps(*site, kernel);
  return path;
}

}  // namespace fpprobe::analyzer
