#include "inject/probe/twin_prober.h"

#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

thread_local uint64_t wait_began_ns = 0;

}  // namespace

TwinProber::TwinProber(Services& services, CallRouter& router)
    : services_(services),
      log_(services.functions, services.writer),
      filter_(services.settings.kernels),
      idle_(services.driver, router),
      policy_(services.settings.mode == Mode::kCount || services.settings.stress_twins,
              services.settings.probe_budget_percent, NowNs()),
      cache_(services, log_, filter_, policy_, idle_,
             [this](CUcontext gone) { ContextGone(gone); }) {
  router.OnEnter(kWaitingCalls,
                 [](CUpti_CallbackId, const CUpti_CallbackData&) { wait_began_ns = NowNs(); });
  router.OnExit(kWaitingCalls, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (call.context == nullptr || !CallRouter::Succeeded(call)) return;
    cache_.AfterHostWaited(call.context, call.correlationId, NowNs() - wait_began_ns);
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

KernelProbes& TwinProber::ProbesOf(Kernel& kernel) {
  if (kernel.probes != nullptr) return *kernel.probes;
  KernelProbes& probes = probes_.emplace_back();
  const std::shared_ptr<const Module> module = kernel.module.lock();
  KernelFacts facts = {.name = kernel.name, .wanted = filter_.Matches(kernel.name)};
  if (module != nullptr && kernel.module_is_certain) {
    facts.architecture = module->cubin().architecture();
  }
  const std::string own_reason = Vet(kernel, probes);
  std::string reason = WhyRuledOut(facts);
  if (reason.empty()) reason = own_reason;
  if (!reason.empty()) {
    probes.ruled_out = true;
    log_.AddRefusal(kernel.function_id, reason);
  }
  kernel.probes = &probes;
  return probes;
}

KernelProbes& TwinProber::Introduce(Kernel& kernel, const LaunchShape& shape) {
  KernelProbes& probes = ProbesOf(kernel);
  if (!probes.ruled_out) {
    cache_.Want(kernel, shape.ThreadsPerBlock());
    cache_.LoadIfIdle(kernel, shape.ThreadsPerBlock());
  }
  return probes;
}

bool TwinProber::Meet(const LaunchCall& call, Kernel*& kernel) {
  if (kernel == nullptr || kernel->probes == nullptr) {
    if (services_.driver.IsBeingCaptured(call.stream)) return false;
    // The launch is about to load the kernel in any case.
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_CODE_LOAD);
    kernel = services_.kernels.Resolve(call);
    if (kernel == nullptr) return false;
  }
  if (kernel->probes == nullptr) {
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
    const auto lock = cache_.Lock();
    Introduce(*kernel, call.shape);
  }
  return !kernel->probes.load()->ruled_out && !services_.writer.is_cut();
}

const char* TwinProber::WhyNotThisLaunch(const LaunchCall& call) const {
  if (call.cooperative) return "it is a cooperative launch";
  if (!services_.driver.IsStreamOf(call.stream, call.context)) {
    return "its stream is in another context";
  }
  return nullptr;
}

}  // namespace fpprobe::inject
