// Who made a call, in the terms of the program's author: a site less the frameworks' plumbing.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fpprobe::analyzer {

// What a call went through, which decides the terms of any advice.
enum class Framework : uint8_t {
  kNone,    // No Python.
  kPython,  // Python, with none of the below or only a compiler of kernels such as Triton.
  kPyTorch,
  kCuPy,
  kJax,
  kNumba,
};

// A function that was running, and its line.
struct CallStep {
  std::string_view file;  // Empty if unknown.
  std::string_view function;
  uint32_t line = 0;      // 0 if unknown.
  bool is_users = false;  // As against an installed package's.

  std::string_view FileName() const { return file.substr(file.find_last_of("/\\") + 1); }
};

struct CallPath {
  std::vector<CallStep> steps;  // Outermost first. For the backward pass, those of the forward one.
  std::string_view operation;   // The outermost operator, or the step of the backward pass.
  std::string_view range;       // The innermost NVTX range.
  Framework framework = Framework::kNone;
  bool is_backward = false;
  bool in_operator = false;  // One of the framework's own, so that the kernel is not the user's.
  bool in_optimizer = false;
  bool is_compiled = false;  // By torch.compile.

  bool known() const { return !steps.empty() || is_backward || !range.empty(); }
};

}  // namespace fpprobe::analyzer
