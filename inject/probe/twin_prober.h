// What probing with either kind of twin has in common: it meets each kernel, and has its twin
// loaded when there is a chance.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "inject/host/guarded.h"
#include "inject/probe/count_log.h"
#include "inject/probe/idle_watch.h"
#include "inject/probe/probe_policy.h"
#include "inject/probe/twin_cache.h"
#include "inject/record/driver_watch.h"

namespace fpprobe::inject {

class TwinProber : public LaunchHook {
 public:
  void ModuleLoaded(CUcontext context, CUmodule handle,
                    const std::shared_ptr<const Module>& module) override;
  void ForgetModule(CUmodule module) override;
  void ForgetContext(CUcontext context) override;

  CountLog& log() { return log_; }
  IdleWatch& idle() { return idle_; }

 protected:
  TwinProber(Services& services, CallRouter& router);

  // If `work` throws, the launch goes ahead unprobed, with a notice.
  template <typename Work>
  void Guarded(const Work& work) {
    RunGuarded(work, [&](const std::string& error) {
      services_.writer.Notice(error + "; a launch went unprobed");
    });
  }

  // Finds the kernel, if it is null and can be found. Returns whether it may be probed.
  bool Meet(const LaunchCall& call, Kernel*& kernel);
  // These two need the cache's lock. The second also has the kernel's twin loaded, now or later.
  KernelProbes& ProbesOf(Kernel& kernel);
  KernelProbes& Introduce(Kernel& kernel, const LaunchShape& shape);
  // Why no twin can take this launch, or nothing.
  const char* WhyNotThisLaunch(const LaunchCall& call) const;

  // Once for each kernel, with the cache's lock. Returns why this kind of twin can never take it.
  virtual std::string Vet(const Kernel& /*kernel*/, KernelProbes& /*probes*/) const { return ""; }
  // Has the cache's lock, and must make no driver call.
  virtual void ContextGone(CUcontext context) = 0;

  // NOLINTBEGIN(readability-identifier-naming): they are private to the two probers.
  Services& services_;
  CountLog log_;
  const NameFilter filter_;
  IdleWatch idle_;
  ProbePolicy policy_;
  TwinCache cache_;
  // NOLINTEND(readability-identifier-naming)

 private:
  std::deque<KernelProbes> probes_;  // The cache's lock guards it.
};

}  // namespace fpprobe::inject
