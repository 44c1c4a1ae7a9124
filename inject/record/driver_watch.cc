#include "inject/record/driver_watch.h"

#include "inject/cuda/cupti_version.h"
#include "inject/host/page_faults.h"
#include "inject/record/process_packets.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

using Call = const CUpti_CallbackData&;
using Resource = const CUpti_ResourceData&;

void WatchDevices(CallRouter& router, Services& services) {
  router.OnResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, [&services](Resource) {
    int devices = 0;
    services.driver.cuDeviceGetCount(&devices);
    for (int device = 0; device < devices; ++device) {
      WriteDevice(services.writer, services.driver, device);
    }
  });
}

// Each needs a handle of its own. CUPTI reports the kernels in them only from 12.8 on.
void WatchConditionalNodes(CallRouter& router, Services& services) {
  if (ReleaseOfCupti(services.cupti.version) >= 12080) return;
  router.OnExit({"cuGraphConditionalHandleCreate"}, [&services](CUpti_CallbackId, Call call) {
    if (CallRouter::Succeeded(call)) services.writer.AddLoss("unreported_conditional_nodes", 1);
  });
}

// A call that may load a module, and whose first argument receives a handle to it or into it.
void WatchLoadingCalls(CallRouter& router, Services& services, LaunchHook* hook) {
  const std::initializer_list<std::string_view> giving_modules = {
      "cuModuleLoad", "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary",
      "cuLibraryGetModule"};
  const auto begin = [](CUpti_CallbackId, Call) { ModuleRegistry::BeginCall(); };
  const auto loaded = [](Call call) {
    return CallRouter::Succeeded(call) && ModuleRegistry::LoadedDuringCall();
  };
  const auto tie = [&services, hook](Call call, CUmodule handle) {
    const std::shared_ptr<const Module> module = services.modules.TieLoadedModuleTo(handle);
    if (module != nullptr && hook != nullptr) hook->ModuleLoaded(call.context, handle, module);
  };
  router.OnEnter(giving_modules, begin);
  router.OnExit(giving_modules, [loaded, tie](CUpti_CallbackId, Call call) {
    if (loaded(call)) tie(call, *ParametersOf<CUmodule*>(call));
  });
  router.OnEnter({"cuKernelGetFunction"}, begin);
  router.OnExit({"cuKernelGetFunction"}, [&services, loaded, tie](CUpti_CallbackId, Call call) {
    CUmodule handle = nullptr;
    if (loaded(call) && services.driver.cuFuncGetModule(
                            &handle, *ParametersOf<CUfunction*>(call)) == CUDA_SUCCESS) {
      tie(call, handle);
    }
  });
}

void WatchModules(CallRouter& router, Services& services, LaunchHook* hook) {
  const auto module_of = [](Resource resource) {
    return *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  };
  router.OnResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, [&services, module_of](Resource resource) {
    if (ModuleRegistry::LoadingOwnModule()) return;
    const TimedSpan span(services.writer, field::SpanKind::SPAN_KIND_TOOL);
    const CUpti_ModuleResourceData module = module_of(resource);
    try {
      services.modules.Add(module.moduleId, resource.context, {module.pCubin, module.cubinSize});
    } catch (const sass::FormatError&) {
      services.writer.AddLoss("unreadable_modules", 1);
    }
  });
  router.OnResource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
                    [&services, module_of, hook](Resource resource) {
                      const auto handle = services.modules.Unload(module_of(resource).moduleId);
                      if (!handle) return;
                      services.kernels.ForgetModule(*handle);
                      if (hook != nullptr) hook->ForgetModule(*handle);
                    });
  router.OnResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                    [&services, hook](Resource resource) {
                      services.modules.UnloadContext(resource.context);
                      services.kernels.ForgetContext(resource.context);
                      if (hook != nullptr) hook->ForgetContext(resource.context);
                    });
}

void WatchLaunches(CallRouter& router, Services& services, LaunchHook* hook) {
  const std::initializer_list<std::string_view> calls = {"cuLaunchKernel", "cuLaunchKernelEx",
                                                         "cuLaunchCooperativeKernel"};
  router.OnEnter(calls, [&services, hook](CUpti_CallbackId id, Call data) {
    const LaunchCall call = ReadLaunchCall(id, data);
    if (call.function == nullptr) return;
    Kernel* kernel = services.kernels.Find(*call.function, call.context);
    const bool is_first = kernel == nullptr;
    *data.correlationData = is_first ? 0 : 1;
    ModuleRegistry::BeginCall();
    if (is_first && hook != nullptr) kernel = hook->PrepareKernel(call);
    if (kernel != nullptr) services.functions.NoteLaunch(call.correlation, kernel->function_id);
    services.stretches.BeginLaunch(call, kernel);
    services.origins.BeginLaunch(call, /*loads_kernel=*/is_first);
    if (hook != nullptr) hook->BeforeLaunch(call, kernel);
  });
  router.OnExit(calls, [&services, hook](CUpti_CallbackId id, Call data) {
    const bool succeeded = CallRouter::Succeeded(data);
    services.stretches.EndLaunch(succeeded);
    const LaunchCall call = ReadLaunchCall(id, data);
    if (call.function == nullptr) return;
    if (hook != nullptr) hook->AfterLaunch(call, succeeded);
    services.origins.EndCall(id, succeeded, LaunchCalls::StartNs());
    if (!succeeded || *data.correlationData != 0) return;
    // The launch has loaded the kernel, so asking about it now changes nothing for the host.
    const TimedSpan span(services.writer, field::SpanKind::SPAN_KIND_TOOL);
    if (const Kernel* kernel = services.kernels.Resolve(call)) {
      services.functions.NoteLaunch(call.correlation, kernel->function_id);
      services.stretches.Expect(call, *kernel);
    }
    // A program times a kernel's next launches more often than its first, and they allocate too.
    TouchHeapAhead();
  });
}

}  // namespace

void WatchDriver(CallRouter& router, Services& services, LaunchHook* hook) {
  WatchDevices(router, services);
  services.green_contexts.Watch(router, services.driver);
  services.stretches.Watch(router);
  WatchConditionalNodes(router, services);
  WatchLoadingCalls(router, services, hook);
  WatchModules(router, services, hook);
  if (services.driver.ResolvesKernels()) WatchLaunches(router, services, hook);
}

}  // namespace fpprobe::inject
