// How a process or a command ended.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace fpprobe::analyzer {

struct Exit {
  uint32_t status = 0;  // Means nothing if there is a signal.
  uint32_t signal = 0;

  bool Failed() const { return status != 0 || signal != 0; }
  std::string Describe() const {
    return signal != 0 ? "signal " + std::to_string(signal)
                       : "exit status " + std::to_string(status);
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  friend auto operator<=>(const Exit&, const Exit&) = default;
};

}  // namespace fpprobe::analyzer
