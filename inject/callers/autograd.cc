#include "inject/callers/autograd.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "inject/callers/origin_table.h"
#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {
namespace {

// Engine::execute_with_graph_task takes a step, and so tells by its name how steps are held.
constexpr const char* kTakesSharedStep =
    "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_9GraphTaskEES2_INS0_"
    "4NodeEEONS0_11InputBufferE";
constexpr const char* kTakesIntrusiveStep =
    "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_9GraphTaskEEN3c1013in"
    "trusive_ptrINS0_4NodeENS7_6detail34intrusive_target_default_null_typeIS9_EEEEONS0_11InputBuff"
    "erE";

// A step starts with its virtual table and its references. Its number and its maker's follow.
constexpr size_t kSharedStepHeader = 24;
constexpr size_t kIntrusiveStepHeader = 16;
constexpr size_t kStepReferences = 8;
constexpr size_t kStepThreadAfterHeader = 24;

// Returned as c10::intrusive_ptr is, and gives its reference up as that does. The thread holds two
// others while the step runs, so this is never the last.
struct IntrusiveStep {
  ~IntrusiveStep() {
    if (node != nullptr && gives_up) --References();
  }
  std::atomic_ref<uint64_t> References() const {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(node + kStepReferences));
  }

  char* node;
  bool gives_up;  // Not written by PyTorch.
};

template <typename T>
T StepField(const char* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof(value));
  return value;
}

// Its low bits are its slot, and the rest tell it from other steps that share the slot.
uint64_t StepKey(uint64_t number, uint64_t thread) {
  constexpr uint64_t kThreadStride = 0x9e3779b1;
  return number + thread * kThreadStride;
}

constexpr int kStepTagShift = 2 * kOriginBits + 1;

struct ForwardThread {
  uint64_t next_step = 0;
  uint32_t origin = 0;
};
thread_local ForwardThread forward_thread;

}  // namespace

std::unique_ptr<Autograd> Autograd::Find() {
  // Without PyTorch each lookup searches the disk, so there is only one.
  void* const running_step = FindInTorch("_ZN5torch8autograd16get_current_nodeEv");
  if (running_step == nullptr) return nullptr;
  const bool is_intrusive = FindInTorch(kTakesIntrusiveStep) != nullptr;
  if (!is_intrusive && FindInTorch(kTakesSharedStep) == nullptr) return nullptr;
  void* const next_step_number = FindInTorch("_ZN2at15sequence_number4peekEv");
  void* const thread_number = FindInTorch("_ZN2at14RecordFunction15currentThreadIdEv");
  if (next_step_number == nullptr || thread_number == nullptr) return nullptr;
  auto autograd = std::make_unique<Autograd>();
  autograd->next_step_number_ = reinterpret_cast<uint64_t (*)()>(next_step_number);
  autograd->thread_number_ = reinterpret_cast<uint64_t (*)()>(thread_number);
  autograd->running_step_ = running_step;
  autograd->is_intrusive_ = is_intrusive;
  return autograd;
}

void Autograd::NoteLaunch(uint32_t origin) {
  // Steps between two launches are those of views, and of work on the CPU.
  constexpr uint64_t kMostStepsBetween = 32;
  const uint64_t next = next_step_number_();
  const ForwardThread last = std::exchange(forward_thread, {next, origin});
  if (next <= last.next_step) return;
  const uint64_t thread = thread_number_();
  for (uint64_t step = next - std::min(next - last.next_step, kMostStepsBetween); step < next;
       ++step) {
    const uint64_t key = StepKey(step, thread);
    const uint64_t is_next = step + 1 == next ? 1 : 0;
    forward_[key % forward_.size()].store(key >> kRememberedBits << kStepTagShift |
                                              is_next << 2 * kOriginBits |
                                              uint64_t{last.origin} << kOriginBits | origin,
                                          std::memory_order_relaxed);
  }
}

BackwardStep Autograd::Describe(const char* node, size_t header_bytes) {
  constexpr uint64_t kOrigins = 1 << kOriginBits;
  BackwardStep step;
  // Its type_info is just before the virtual functions, and holds the name after its own table.
  const auto* type = StepField<const char*>(StepField<const char*>(node) - sizeof(void*));
  if (type != nullptr) step.type = StepField<const char*>(type + sizeof(void*));
  const uint64_t key = StepKey(StepField<uint64_t>(node + header_bytes),
                               StepField<uint64_t>(node + header_bytes + kStepThreadAfterHeader));
  const uint64_t noted = forward_[key % forward_.size()].load(std::memory_order_relaxed);
  if ((noted ^ key >> kRememberedBits << kStepTagShift) >> kStepTagShift == 0) {
    step.forward = {.before = static_cast<uint32_t>((noted >> kOriginBits) % kOrigins),
                    .after = static_cast<uint32_t>(noted % kOrigins),
                    .is_next = (noted >> 2 * kOriginBits) % 2 == 1};
  }
  return step;
}

std::optional<BackwardStep> Autograd::RunningIntrusiveStep() {
  if (counting_ == Counting::kOtherwise) return std::nullopt;
  const auto ask = reinterpret_cast<IntrusiveStep (*)()>(running_step_);
  IntrusiveStep step = ask();
  step.gives_up = true;
  if (step.node == nullptr) return std::nullopt;
  if (counting_ == Counting::kUnchecked) {
    // If a later release counts elsewhere, one step is never freed, and nothing is overwritten.
    const uint64_t references = step.References();
    IntrusiveStep again = ask();
    step.gives_up = again.gives_up = step.References() == references + 1;
    counting_ = step.gives_up ? Counting::kAsExpected : Counting::kOtherwise;
    if (!step.gives_up) return std::nullopt;
  }
  return Describe(step.node, kIntrusiveStepHeader);
}

std::optional<BackwardStep> Autograd::RunningStep() {
  if (is_intrusive_) return RunningIntrusiveStep();
  const std::shared_ptr<char> step = reinterpret_cast<std::shared_ptr<char> (*)()>(running_step_)();
  return step != nullptr ? std::optional(Describe(step.get(), kSharedStepHeader)) : std::nullopt;
}

}  // namespace fpprobe::inject
