#include "inject/probe/twin_prober.h"

#include "inject/cuda/later_constants.h"
#include "inject/probe/library_kernels.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {

TwinProber::TwinProber(Services& services, CountLog& log, IdleWatch& idle, CallRouter& router)
    : services_(services),
      log_(log),
      filter_(services.settings.kernels),
      idle_(idle),
      timing_(router),
      waiters_(services.driver,
               [&idle](const StreamKey& stream) { return idle.IsDrained(stream); }),
      waiter_calls_(services, waiters_, router),
      policy_(services.settings.mode == Mode::kCount,
              ProbeBudget(services.settings.probe_budget_percent, NowNs())),
      cache_(services, log, filter_, policy_, idle, timing_,
             [this](CUcontext gone) {
               waiters_.ForgetContext(gone);
               graphs_.ForgetContext(gone);
             }),
      swap_(services, policy_, cache_, idle, waiters_),
      graphs_(services, log, router, *this, waiters_, waiter_calls_) {
  router.OnExit(
      {"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize", "cuEventElapsedTime",
       "cuMemcpyDtoH", "cuMemcpy", "cuMemFree"},
      [this](CUpti_CallbackId, const CUpti_CallbackData& call) { AfterHostWaited(call); });
  router.OnEnter({"cuCtxDestroy", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                   const auto lock = cache_.Lock();
                   cache_.ReadAllContexts(call.correlationId);
                 });
}

void TwinProber::ModuleLoaded(CUcontext context, CUmodule handle,
                              const std::shared_ptr<const Module>& module) {
  cache_.ModuleLoaded(context, handle, module);
}

void TwinProber::ForgetModule(CUmodule module) { cache_.ForgetModule(module); }

void TwinProber::ForgetContext(CUcontext context) {
  idle_.ForgetContext(context);
  cache_.ForgetContext(context);
}

std::string TwinProber::WhyNeverProbed(const Kernel& kernel, bool may_wait) const {
  const std::shared_ptr<const Module> module = kernel.module.lock();
  KernelFacts facts = {
      .name = kernel.name, .wanted = filter_.Matches(kernel.name), .may_wait = may_wait};
  if (module != nullptr && kernel.module_is_certain) {
    facts.architecture = module->cubin().architecture();
  }
  if (std::string reason = WhyRuledOut(facts); !reason.empty()) return reason;
  CUdevice device = 0;
  services_.driver.cuCtxGetDevice(&device);
  if (services_.driver.DeviceAttribute(device, kMpsEnabled).value_or(0) != 0) {
    return "under MPS, another process's kernel may be waiting for it";
  }
  return "";
}

KernelProbes& TwinProber::ProbesOf(Kernel& kernel) {
  if (kernel.probes == nullptr) {
    KernelProbes& probes = probes_.emplace_back();
    if (const std::shared_ptr<const Module> module = kernel.module.lock()) {
      // Where there are no twins, nothing needs to know.
      probes.may_wait = sass::CanMakeTwins(module->cubin().architecture()) &&
                        module->MayWait(kernel.name) && !IsLibraryLaunch(kernel.name);
    }
    if (const std::string reason = WhyNeverProbed(kernel, probes.may_wait); !reason.empty()) {
      probes.ruled_out = true;
      log_.AddRefusal(kernel.function_id, reason);
    }
    kernel.probes = &probes;
  }
  return *kernel.probes;
}

void TwinProber::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  TwinSwap::BeginLaunch();
  RunGuarded([&] { Consider(call, kernel); },
             [&](const std::string& error) {
               services_.writer.Notice(error + "; a launch went unprobed");
             });
  const KernelProbes* probes = kernel != nullptr ? kernel->probes.load() : nullptr;
  if (probes == nullptr || probes->may_wait) {
    waiter_calls_.BeforeLaunch(StreamKey::Of(call.context, call.stream));
  }
  idle_.Enter(call.context, call.stream);
}

void TwinProber::Consider(const LaunchCall& call, Kernel*& kernel) {
  if (kernel == nullptr || kernel->probes == nullptr) {
    if (services_.driver.IsBeingCaptured(call.stream)) return;
    // The launch is about to load the kernel in any case.
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_CODE_LOAD);
    kernel = services_.kernels.Resolve(call);
    if (kernel == nullptr) return;
  }
  if (kernel->probes == nullptr) {
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
    const auto lock = cache_.Lock();
    if (!ProbesOf(*kernel).ruled_out) {
      cache_.Want(*kernel, call.shape.ThreadsPerBlock());
      if (policy_.LoadsAtFirstLaunch(timing_.Window(), ModuleRegistry::LoadedDuringCall())) {
        cache_.LoadIfIdle(*kernel, call.shape.ThreadsPerBlock());
      }
    }
  }
  KernelProbes& probes = *kernel->probes;
  if (probes.ruled_out || services_.writer.is_cut()) return;
  const Schedule::Turn turn = probes.schedule.Next(call.shape, timing_.Window());
  const ProbePolicy::Choice choice = policy_.Choose(probes, turn);
  if (choice == ProbePolicy::Choice::kLetThrough) return;
  if (choice == ProbePolicy::Choice::kSpareForHostsTiming) {
    // Taking a lock here would be in the host's time too, so it is done once.
    if (!probes.timed_by_host.exchange(true)) {
      log_.AddRefusal(kernel->function_id, "the program was timing it with events");
    }
    return;
  }
  if (services_.driver.IsBeingCaptured(call.stream)) return;

  auto lock = cache_.Lock(/*wait=*/policy_.counting());
  // The recorder's own thread is soon done, and must not decide which launches are probed.
  if (!lock) lock = cache_.Lock(/*wait=*/polling_);
  if (!lock) return log_.AddRefusal(kernel->function_id, "fpprobe was busy on another thread");
  const RelaxedCapture relaxed(services_.driver);
  services_.stretches.TraceThisLaunch();
  const std::string refusal = swap_.Try(call, *kernel, turn);
  if (refusal.empty()) return;
  probes.BackOff(turn);
  log_.AddRefusal(kernel->function_id, refusal);
}

void TwinProber::AfterLaunch(const LaunchCall& call, bool succeeded) {
  waiter_calls_.AfterCall();
  swap_.EndLaunch(call, succeeded);
}

void TwinProber::AfterHostWaited(const CUpti_CallbackData& call) {
  if (call.context == nullptr || !CallRouter::Succeeded(call)) return;
  waiters_.ForgetFinishedWaiters(call.context);
  cache_.AfterHostWaited(call.context, call.correlationId);
}

void TwinProber::Poll() {
  graphs_.ExplainUnprobed();
  polling_ = true;
  if (const auto lock = cache_.Lock(/*wait=*/false)) cache_.Harvest();
  polling_ = false;
}

void TwinProber::Finish() {
  graphs_.ExplainUnprobed();
  const auto lock = cache_.Lock();
  cache_.ReadAllContexts(0);
  cache_.ReportUnreadLaunches();
}

std::shared_ptr<LoadedTwin> TwinProber::TwinForNode(Kernel& kernel, const LaunchShape& shape) {
  std::shared_ptr<LoadedTwin> twin;
  if (ProbesOf(kernel).ruled_out) return twin;
  const std::string refusal = cache_.FindTwin(kernel, shape, twin);
  if (twin == nullptr) log_.AddRefusal(kernel.function_id, refusal);
  return twin;
}

}  // namespace fpprobe::inject
