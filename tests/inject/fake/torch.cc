// As much of PyTorch as the recorder asks. FAKE_TORCH_PROFILER is the kind of profiler that runs.
#include <cstdlib>

namespace torch::profiler::impl {

// NOLINTNEXTLINE(readability-identifier-naming): PyTorch's name for it.
int profilerType() {
  const char* kind = std::getenv("FAKE_TORCH_PROFILER");
  return kind != nullptr ? std::atoi(kind) : 0;
}

}  // namespace torch::profiler::impl
