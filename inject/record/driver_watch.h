// Follows the driver calls that every recording needs: devices, modules and launches.
#pragma once

#include <memory>

#include "inject/cuda/call_router.h"
#include "inject/cuda/launch_call.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// Gets a say in the host's launches. Thread-safe.
class LaunchHook {
 public:
  virtual ~LaunchHook() = default;

  // Comes before all else that is done for a kernel's first launch. Slow work belongs here, since
  // it leaves the caches cold for whatever ran before it, and the program may time the next launch.
  // Returns the kernel, if the hook has looked it up.
  virtual Kernel* PrepareKernel(const LaunchCall& /*call*/) { return nullptr; }
  // `kernel` is null if it has yet to be looked up. The hook may replace `*call.function`.
  virtual void BeforeLaunch(const LaunchCall& call, Kernel* kernel) = 0;
  // On the same thread. The hook must put `*call.function` back.
  virtual void AfterLaunch(const LaunchCall& call, bool succeeded) = 0;

  // The host has loaded it into the current context, by a call that has just ended.
  virtual void ModuleLoaded(CUcontext context, CUmodule handle,
                            const std::shared_ptr<const Module>& module) = 0;

  // The handles are about to die. These run inside the driver, and must not call it. `module`
  // is null if it is unknown.
  virtual void ForgetModule(CUmodule module) = 0;
  virtual void ForgetContext(CUcontext context) = 0;

  // Writes what has come back from the GPU. Called now and then by the recorder's thread, and
  // in a forked worker also after its waits for the GPU.
  virtual void Poll() = 0;
  // Called once, at exit.
  virtual void Finish() = 0;
};

// `hook` may be null.
void WatchDriver(CallRouter& router, Services& services, LaunchHook* hook);

}  // namespace fpprobe::inject
