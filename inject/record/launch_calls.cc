#include "inject/record/launch_calls.h"

#include "inject/cuda/call_kinds.h"
#include "inject/host/process.h"

namespace fpprobe::inject {
namespace {

thread_local LaunchCalls::Call open_launch_call;

}  // namespace

void LaunchCalls::WatchEntries(CallRouter& router) {
  router.OnEnterIf(IsKernelLaunch, [](CUpti_CallbackId id, const CUpti_CallbackData& call) {
    open_launch_call = {
        .start_ns = NowNs(), .id = id, .thread = ThisThread(), .correlation = call.correlationId};
  });
}

void LaunchCalls::WatchExits(CallRouter& router) {
  router.OnExitIf(IsKernelLaunch, [this](CUpti_CallbackId, const CUpti_CallbackData&) {
    Call& call = open_launch_call;
    call.end_ns = NowNs();
    Add(call);
  });
}

uint64_t LaunchCalls::StartNs() { return open_launch_call.start_ns; }

void LaunchCalls::MarkUntraced(const UntracedLaunch& launch) { open_launch_call.untraced = launch; }

void LaunchCalls::Add(const Call& call) {
  int64_t number = added_.load(std::memory_order_relaxed);
  do {
    if (Backlog(number) >= kSlots) {
      ++lost_;
      return;
    }
  } while (!added_.compare_exchange_weak(number, number + 1, std::memory_order_relaxed));
  Slot& slot = slots_[number % kSlots];
  slot.call = call;
  slot.stamp.store(number + 1, std::memory_order_release);
}

uint64_t LaunchCalls::Drain(const std::function<void(const Call&)>& take) {
  // It stops early at a slot that its thread has yet to write.
  const int64_t added = added_;
  int64_t number = drained_;
  for (; number < added && slots_[number % kSlots].stamp == number + 1; ++number) {
    take(slots_[number % kSlots].call);
  }
  drained_ = number;
  return lost_.exchange(0);
}

}  // namespace fpprobe::inject
