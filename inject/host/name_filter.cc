#include "inject/host/name_filter.h"

#include <cxxabi.h>

#include <array>
#include <cstdlib>

namespace fpprobe::inject {

NameFilter::NameFilter(const std::string& pattern) {
  if (pattern.empty()) return;
  const int status = regcomp(&regex_, pattern.c_str(), REG_EXTENDED | REG_NOSUB);
  compiled_ = status == 0;
  if (compiled_) return;
  std::array<char, 128> text{};
  regerror(status, &regex_, text.data(), text.size());
  error_ = text.data();
}

NameFilter::~NameFilter() {
  if (compiled_) regfree(&regex_);
}

bool NameFilter::Matches(const std::string& symbol) const {
  if (!compiled_) return error_.empty();
  const auto occurs_in = [&](const char* text) {
    return text != nullptr && regexec(&regex_, text, 0, nullptr, 0) == 0;
  };
  if (occurs_in(symbol.c_str())) return true;
  if (!symbol.starts_with("_Z")) return false;
  char* demangled = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  const bool matches = occurs_in(demangled);
  std::free(demangled);
  return matches;
}

}  // namespace fpprobe::inject
