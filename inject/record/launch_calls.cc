#include "inject/record/launch_calls.h"

#include <algorithm>

#include "inject/host/process.h"

namespace fpprobe::inject {
namespace {

thread_local uint64_t launch_start_ns = 0;

}  // namespace

bool IsKernelLaunch(std::string_view function) {
  return function == "cuLaunchKernel" || function == "cuLaunchKernelEx" ||
         function == "cuLaunchCooperativeKernel" || function == "cudaLaunchKernel" ||
         function == "cudaLaunchKernelExC" || function == "cudaLaunchCooperativeKernel" ||
         function == "__cudaLaunchKernel";
}

void LaunchCalls::WatchEntries(CallRouter& router) {
  router.OnEnterIf(IsKernelLaunch,
                   [](CUpti_CallbackId, const CUpti_CallbackData&) { launch_start_ns = NowNs(); });
}

void LaunchCalls::WatchExits(CallRouter& router) {
  router.OnExitIf(IsKernelLaunch, [this](CUpti_CallbackId id, const CUpti_CallbackData& call) {
    constexpr auto kRelease = std::memory_order_release;
    const uint64_t end_ns = NowNs();
    const uint64_t number = added_.fetch_add(1, std::memory_order_relaxed);
    Slot& slot = slots_[number % kSlots];
    slot.stamp.store(0, kRelease);
    slot.start_ns.store(launch_start_ns, kRelease);
    slot.end_ns.store(end_ns, kRelease);
    slot.id.store(id, kRelease);
    slot.thread.store(ThisThread(), kRelease);
    slot.correlation.store(call.correlationId, kRelease);
    slot.stamp.store(number + 1, kRelease);
  });
}

uint64_t LaunchCalls::Drain(const std::function<void(const CUpti_ActivityAPI&)>& take) {
  const uint64_t added = added_;
  uint64_t lost = added - drained_ - std::min(added - drained_, kSlots);
  for (drained_ += lost; drained_ < added; ++drained_) {
    const Slot& slot = slots_[drained_ % kSlots];
    if (slot.stamp <= drained_) break;  // Its thread has yet to write it.
    CUpti_ActivityAPI call{};
    call.kind = CUPTI_ACTIVITY_KIND_DRIVER;
    call.cbid = slot.id;
    call.start = slot.start_ns;
    call.end = slot.end_ns;
    call.threadId = slot.thread;
    call.correlationId = slot.correlation;
    if (slot.stamp == drained_ + 1) {
      take(call);
    } else {
      ++lost;
    }
  }
  return lost;
}

}  // namespace fpprobe::inject
