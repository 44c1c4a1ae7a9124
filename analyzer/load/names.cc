#include "analyzer/load/names.h"

#include <re2/re2.h>

#include <stdexcept>

// Otherwise libiberty declares basename(), in conflict with the C library.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace fpprobe::analyzer {
namespace {

// The longest names in CUTLASS and PyTorch are a few kilobytes, and tens once demangled.
// libiberty's own limit of one kilobyte is too low for them. Its stack grows with the symbol's
// length, and back-references can make a short symbol expand without end.
constexpr size_t kMaxSymbolBytes = 1 << 13;
constexpr size_t kMaxDemangledBytes = 1 << 18;

std::string DemangleWith(const std::string& symbol, int options) {
  if (symbol.size() > kMaxSymbolBytes) return symbol;
  std::string text;
  // The callback interface allocates nothing, so leaving it by an exception leaks nothing.
  const auto append = [](const char* piece, size_t size, void* target) {
    if (static_cast<std::string*>(target)->append(piece, size).size() > kMaxDemangledBytes) {
      throw std::length_error("a demangled name is too long");
    }
  };
  try {
    const int done =
        cplus_demangle_v3_callback(symbol.c_str(), options | DMGL_NO_RECURSE_LIMIT, append, &text);
    return done != 0 ? Printable(text) : symbol;
  } catch (const std::length_error&) {
    return symbol;
  }
}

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

std::string Printable(std::string_view bytes) {
  // Well-formed UTF-8 by table 3-7 of the Unicode Standard, less the C0 and C1 controls.
  static const RE2 kWellFormed(
      R"((?:[\x20-\x7e]|\xc2[\xa0-\xbf]|[\xc3-\xdf][\x80-\xbf]|\xe0[\xa0-\xbf][\x80-\xbf])"
      R"(|[\xe1-\xec\xee\xef][\x80-\xbf]{2}|\xed[\x80-\x9f][\x80-\xbf])"
      R"(|\xf0[\x90-\xbf][\x80-\xbf]{2}|[\xf1-\xf3][\x80-\xbf]{3}|\xf4[\x80-\x8f][\x80-\xbf]{2})+)",
      RE2::Latin1);
  // Format characters are the invisible ones, among them all that reorder text.
  static const RE2 kLayoutMarks(R"([\p{Cf}\p{Zl}\p{Zp}])");
  std::string text;
  re2::StringPiece rest(bytes.data(), bytes.size());
  while (!rest.empty()) {
    const char* begin = rest.data();
    if (RE2::Consume(&rest, kWellFormed)) {
      text.append(begin, rest.data());
    } else {
      text += '?';
      rest.remove_prefix(1);
    }
  }
  RE2::GlobalReplace(&text, kLayoutMarks, "?");
  return text;
}

KernelName Demangle(std::string_view symbol) {
  // With -rdc, nvcc puts a hash of the file in front of a static kernel's name.
  static const RE2 kStaticPrefix(R"(^__nv_static_\d+_.*?_(_Z))");
  KernelName name{.mangled = Printable(symbol)};
  std::string plain = name.mangled;
  RE2::Replace(&plain, kStaticPrefix, R"(\1)");
  name.full = DemangleWith(plain, DMGL_PARAMS | DMGL_ANSI);
  name.qualified = DemangleWith(plain, DMGL_ANSI);
  name.bare = WithoutTemplateArguments(name.qualified);
  return name;
}

}  // namespace fpprobe::analyzer
