#include "analyzer/symbols/names.h"

#include <re2/re2.h>

#include <optional>

#include "analyzer/symbols/demangler.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

std::string WithoutTemplateArguments(const std::string& name) {
  std::string bare;
  int depth = 0;
  for (const char c : name) {
    if (c == '<') ++depth;
    if (depth == 0) bare += c;
    if (c == '>' && depth > 0) --depth;
  }
  return bare.empty() ? name : bare;
}

}  // namespace

KernelName Demangle(std::string_view symbol) {
  // With -rdc, nvcc puts a hash of the file in front of a static kernel's name.
  static const RE2 kStaticPrefix(R"(^__nv_static_\d+_.*?_(_Z))");
  KernelName name{.mangled = Printable(symbol)};
  std::string plain = name.mangled;
  if (plain.starts_with("__nv_static_")) RE2::Replace(&plain, kStaticPrefix, R"(\1)");
  const std::optional<Demangled> demangled = DemangleWithinLimits(plain);
  name.full = demangled ? Printable(demangled->with_signature) : plain;
  name.qualified = demangled ? Printable(demangled->name_only) : plain;
  // Numba's tags are longer than the line that a report has for a name.
  static const RE2 kAbiTag(R"(\[abi:\w+\])");
  RE2::GlobalReplace(&name.full, kAbiTag, "");
  RE2::GlobalReplace(&name.qualified, kAbiTag, "");
  name.bare = WithoutTemplateArguments(name.qualified);
  return name;
}

}  // namespace fpprobe::analyzer
