#include "inject/probe/prober.h"

#include <atomic>
#include <mutex>

#include "inject/probe/exact_prober.h"
#include "inject/probe/metrics_counter.h"
#include "inject/probe/sampling_prober.h"

namespace fpprobe::inject {
namespace {

// In count mode, hands each call to exact twins, or to CUPTI's metrics.
class ProberSwitch : public LaunchHook {
 public:
  ProberSwitch(Services& services, CallRouter& router, std::function<void()> start_tracing)
      : twins_(services, router), metrics_(services, twins_.log(), twins_.idle()) {
    router.OnEnter({"cuCtxCreate", "cuDevicePrimaryCtxRetain"},
                   [this, &services, trace = std::move(start_tracing)](CUpti_CallbackId,
                                                                       const CUpti_CallbackData&) {
                     std::call_once(decided_, [&] {
                       use_metrics_ = services.settings.counter == Counter::kSassMetrics ||
                                      !AllGpusHaveTwins(services.driver);
                       if (use_metrics_) {
                         twins_.Disable();
                       } else {
                         trace();
                       }
                     });
                   });
    router.OnExit({"cuCtxCreate", "cuDevicePrimaryCtxRetain"},
                  [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                    if (use_metrics_ && CallRouter::Succeeded(call))
                      std::call_once(started_, [this] { metrics_.Start(); });
                  });
    router.OnEnter({"cuCtxDestroy", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease",
                    "cuModuleUnload", "cuLibraryUnload"},
                   [this](CUpti_CallbackId, const CUpti_CallbackData&) {
                     if (use_metrics_) metrics_.Collect();
                   });
    // A capture counts too: waiting for the context would spoil it.
    router.OnEnter({"cuGraphLaunch", "cuLaunchHostFunc", "cuStreamAddCallback",
                    "cuStreamBatchMemOp", "cuStreamBeginCapture", "cuStreamBeginCaptureToGraph",
                    "cuStreamBeginCaptureToCig", "cuStreamBeginRecaptureToGraph",
                    "cuStreamWaitValue32", "cuStreamWaitValue64", "cuWaitExternalSemaphoresAsync"},
                   [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                     if (use_metrics_) metrics_.BeforeWaitingWork(call.context);
                   });
    router.OnExit({"cuGraphLaunch"}, [this](CUpti_CallbackId, const CUpti_CallbackData&) {
      if (use_metrics_) metrics_.NoteGraphLaunch();
    });
  }

  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override {
    Active().BeforeLaunch(call, kernel);
  }
  void AfterLaunch(const LaunchCall& call, bool succeeded) override {
    Active().AfterLaunch(call, succeeded);
  }
  void ModuleLoaded(CUcontext context, CUmodule handle,
                    const std::shared_ptr<const Module>& module) override {
    Active().ModuleLoaded(context, handle, module);
  }
  void ForgetModule(CUmodule module) override { Active().ForgetModule(module); }
  void ForgetContext(CUcontext context) override { Active().ForgetContext(context); }
  void Poll() override {
    Active().Poll();
    twins_.log().Flush();
  }
  void Finish() override {
    Active().Finish();
    twins_.log().Flush();
  }

 private:
  LaunchHook& Active() { return use_metrics_ ? static_cast<LaunchHook&>(metrics_) : twins_; }

  ExactProber twins_;
  MetricsCounter metrics_;
  std::once_flag decided_;
  std::once_flag started_;
  std::atomic<bool> use_metrics_ = false;
};

}  // namespace

bool AllGpusHaveTwins(const DriverApi& driver) {
  int devices = 0;
  driver.cuDeviceGetCount(&devices);
  for (int device = 0; device < devices; ++device) {
    if (!sass::CanMakeTwins(driver.ComputeCapability(device).value_or(0))) return false;
  }
  return true;
}

std::unique_ptr<LaunchHook> MakeProber(Services& services, CallRouter& router,
                                       const std::function<void()>& start_tracing) {
  if (services.settings.mode == Mode::kTiming || services.settings.counter == Counter::kPtx) {
    return nullptr;
  }
  if (services.settings.mode == Mode::kAuto)
    return std::make_unique<SamplingProber>(services, router);
  return std::make_unique<ProberSwitch>(services, router, start_tracing);
}

}  // namespace fpprobe::inject
