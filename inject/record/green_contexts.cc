#include "inject/record/green_contexts.h"

#include "inject/cuda/call_kinds.h"
#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {

void GreenContexts::Watch(CallRouter& router, const DriverApi& driver) {
  router.OnExit({"cuGreenCtxCreate"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (!CallRouter::Succeeded(call)) return;
    std::call_once(ring_made_, [this] { sm_counts_ = std::make_unique<CorrelationRing>(); });
    any_ = true;
  });
  router.OnEnterIf(IsKernelLaunch,
                   [this, &driver](CUpti_CallbackId id, const CUpti_CallbackData& data) {
                     if (!any_.load(std::memory_order_acquire)) return;
                     const LaunchCall call = ReadLaunchCall(id, data);
                     if (call.function == nullptr) return;
                     const RelaxedCapture relaxed(driver);
                     if (const std::optional<uint32_t> sms = driver.SmCountOf(call.stream)) {
                       sm_counts_->Note(call.correlation, *sms);
                     }
                   });
}

std::optional<uint32_t> GreenContexts::SmCountOf(uint32_t correlation) {
  return any_ ? sm_counts_->Find(correlation) : std::nullopt;
}

}  // namespace fpprobe::inject
