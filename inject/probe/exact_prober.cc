#include "inject/probe/exact_prober.h"

#include <string>

#include "inject/cuda/later_constants.h"
#include "inject/probe/library_kernels.h"

namespace fpprobe::inject {

ExactProber::ExactProber(Services& services, CallRouter& router)
    : TwinProber(services, router),
      waiters_(services.driver,
               [this](const StreamKey& stream) { return idle_.IsDrained(stream); }),
      waiter_calls_(services, waiters_, router),
      swap_(services, log_, cache_, idle_, waiters_),
      graphs_(services, log_, router, *this, waiters_, waiter_calls_) {
  router.OnExit(kWaitingCalls, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (call.context != nullptr && CallRouter::Succeeded(call)) {
      waiters_.ForgetFinishedWaiters(call.context);
    }
  });
  router.OnEnter({"cuCtxDestroy", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                   const auto lock = cache_.Lock();
                   cache_.ReadAllContexts(call.correlationId);
                 });
}

std::string ExactProber::Vet(const Kernel& kernel, KernelProbes& probes) const {
  const std::shared_ptr<const Module> module = kernel.module.lock();
  // Where there are no twins, nothing needs to know.
  probes.may_wait = (module == nullptr || sass::CanMakeTwins(module->cubin().architecture())) &&
                    MayWaitForOthers(kernel);
  if (probes.may_wait) return "it may wait for another kernel, which might not fit beside its twin";
  CUdevice device = 0;
  services_.driver.cuCtxGetDevice(&device);
  if (services_.driver.DeviceAttribute(device, kMpsEnabled).value_or(0) != 0) {
    return "under MPS, another process's kernel may be waiting for it";
  }
  return "";
}

void ExactProber::ContextGone(CUcontext context) {
  waiters_.ForgetContext(context);
  graphs_.ForgetContext(context);
}

void ExactProber::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  TwinSwap::BeginLaunch();
  Guarded([&] { Consider(call, kernel); });
  const KernelProbes* probes = kernel != nullptr ? kernel->probes.load() : nullptr;
  if (probes == nullptr || probes->may_wait) {
    waiter_calls_.BeforeLaunch(StreamKey::Of(call.context, call.stream));
  }
  idle_.Enter(call.context, call.stream);
}

void ExactProber::Consider(const LaunchCall& call, Kernel*& kernel) {
  if (!Meet(call, kernel) || services_.driver.IsBeingCaptured(call.stream)) return;
  const uint64_t number = kernel->probes.load()->schedule.Count();
  const auto lock = cache_.Lock();
  const RelaxedCapture relaxed(services_.driver);
  const char* obstacle = WhyNotThisLaunch(call);
  const std::string refusal = obstacle != nullptr ? obstacle : swap_.Try(call, *kernel, number);
  if (!refusal.empty()) log_.AddRefusal(kernel->function_id, refusal);
}

void ExactProber::AfterLaunch(const LaunchCall& call, bool succeeded) {
  waiter_calls_.AfterCall();
  swap_.EndLaunch(call, succeeded);
}

void ExactProber::Poll() {
  graphs_.ExplainUnprobed();
  if (const auto lock = cache_.Lock(/*wait=*/false)) cache_.Harvest();
}

void ExactProber::Finish() {
  graphs_.ExplainUnprobed();
  const auto lock = cache_.Lock();
  cache_.ReadAllContexts(0);
  cache_.ReportUnreadLaunches();
}

std::shared_ptr<LoadedTwin> ExactProber::TwinForNode(Kernel& kernel, const LaunchShape& shape) {
  std::shared_ptr<LoadedTwin> twin;
  if (ProbesOf(kernel).ruled_out) return twin;
  const std::string refusal = swap_.ReadyTwin(kernel, shape, twin);
  if (twin == nullptr) log_.AddRefusal(kernel.function_id, refusal);
  return twin;
}

}  // namespace fpprobe::inject
