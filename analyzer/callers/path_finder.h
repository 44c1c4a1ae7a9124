// Turns sites into call paths, each once, with the lines of native code if its binary is at hand.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/callers/call_path.h"
#include "analyzer/callers/script_path.h"
#include "analyzer/model/run.h"
#include "analyzer/symbols/debug_lines.h"

namespace fpprobe::analyzer {

// What it returns lasts as long as it does.
class PathFinder {
 public:
  // `kernel` is the one that the site launched, whose stubs are no callers. It may be null.
  const CallPath& PathOf(const std::shared_ptr<const Site>& site, const Kernel* kernel);
  // Innermost first. Empty without debug information.
  const std::vector<HostLine>& LinesOf(const StackFrame& frame);

 private:
  class Module;

  std::vector<CallStep> NativeSteps(const Site& site, const Kernel* kernel);
  std::string_view NameOfSymbol(std::string_view symbol);

  std::map<std::pair<std::shared_ptr<const Site>, const Kernel*>, CallPath> paths_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Module>> modules_;
  ScriptFiles files_;
  std::map<std::string, std::string, std::less<>> names_by_symbol_;
};

}  // namespace fpprobe::analyzer
