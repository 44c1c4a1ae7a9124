// libiberty's demangler, made safe for any symbol. Left alone, it can overflow the stack on a long
// one, and take hours or gigabytes over a short one whose back-references double at each step.
#pragma once

#include <optional>
#include <string>

namespace fpprobe::analyzer {

struct Demangled {
  std::string with_signature;
  std::string name_only;
};

// Nothing for a symbol that isn't mangled, or is past a limit.
std::optional<Demangled> DemangleWithinLimits(const std::string& symbol);

}  // namespace fpprobe::analyzer
