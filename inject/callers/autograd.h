// Asks PyTorch which step of a backward pass a thread is running, and remembers which launches of
// the forward pass belong to each step.
//
// Autograd numbers the steps that a thread makes, just before it runs their forward operators. All
// that is called here reads a thread-local variable, and needs no GIL.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace fpprobe::inject {

// The origins of the last launch before a step was made, and of the first after it.
struct ForwardLaunches {
  uint32_t before = 0;
  uint32_t after = 0;
  // No other step was made in between, so `after` may be the step's own operator.
  bool is_next = false;
};

struct BackwardStep {
  const char* type = nullptr;  // Mangled. Null if it is unknown.
  ForwardLaunches forward;
};

// Thread-safe. It takes no lock.
class Autograd {
 public:
  // Null unless the process has a PyTorch whose steps are laid out in a known way.
  static std::unique_ptr<Autograd> Find();

  // At each launch.
  void NoteLaunch(uint32_t origin);
  std::optional<BackwardStep> RunningStep();

 private:
  static constexpr int kRememberedBits = 16;

  BackwardStep Describe(const char* node, size_t header_bytes);
  std::optional<BackwardStep> RunningIntrusiveStep();

  uint64_t (*next_step_number_)() = nullptr;
  uint64_t (*thread_number_)() = nullptr;
  void* running_step_ = nullptr;
  // From PyTorch 2.13 on, a step counts its own references.
  bool is_intrusive_ = false;
  enum class Counting : uint8_t { kUnchecked, kAsExpected, kOtherwise };
  std::atomic<Counting> counting_ = Counting::kUnchecked;

  std::vector<std::atomic<uint64_t>> forward_ =
      std::vector<std::atomic<uint64_t>>(1 << kRememberedBits);
};

}  // namespace fpprobe::inject
