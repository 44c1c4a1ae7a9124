// The wall between fpprobe and the code that calls it.
#pragma once

#include <cerrno>
#include <exception>
#include <string>

#include "inject/host/quiet_io.h"

namespace fpprobe::inject {

// Runs `work`, and gives the text of any exception to `on_failure`. Leaves errno as it was.
// A cancelled thread's unwinding is no std::exception, and passes through.
template <typename Work, typename Handler>
void RunGuarded(const Work& work, const Handler& on_failure) {
  const int saved_errno = errno;
  try {
    try {
      work();
    } catch (const std::exception& error) {
      on_failure(std::string(error.what()));
    }
  } catch (const std::exception&) {
    WriteFully(2, "fpprobe: out of memory; the trace is incomplete\n");
  }
  errno = saved_errno;
}

}  // namespace fpprobe::inject
