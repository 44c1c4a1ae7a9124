// Reads all that tells where the calling thread is in the program. The thread may be timing itself,
// so whatever can be worked out later is left to SiteTable.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inject/callers/autograd.h"
#include "inject/callers/python_stack.h"
#include "inject/host/call_stack.h"

namespace fpprobe::inject {

struct Site {
  CallStack native;  // Up to the Python interpreter, if there is a Python stack.
  PythonStack python;
  std::optional<BackwardStep> backward;
  std::vector<std::string> ranges;
};

// Thread-safe.
class SiteReader {
 public:
  // Python and PyTorch may be loaded at any time. Until this has found them, sites are native only.
  void LookForFrameworks();

  bool has_python() const { return python_ != nullptr; }
  // Null without PyTorch.
  Autograd* autograd() const { return autograd_; }

  Site Read();

 private:
  std::atomic<uint64_t> next_look_ns_ = 0;
  // Never destroyed.
  std::atomic<PythonReader*> python_ = nullptr;
  std::atomic<Autograd*> autograd_ = nullptr;
};

}  // namespace fpprobe::inject
