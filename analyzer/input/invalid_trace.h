// How the readers of packets refuse one. LoadSide turns it into a status that names the file.
#pragma once

#include <stdexcept>

namespace fpprobe::analyzer {

class InvalidTrace : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Require(bool condition, const char* otherwise) {
  if (!condition) throw InvalidTrace(otherwise);
}

template <typename Column, typename... Columns>
void RequireEqualColumns(const Column& first, const Columns&... others) {
  Require(((first.size() == others.size()) && ...), "its columns differ in length");
}

}  // namespace fpprobe::analyzer
