// Auto mode: gives a few launches of each kernel a sampling twin, where no clock could tell.
#pragma once

#include <atomic>
#include <string>

#include "inject/probe/graph_sampler.h"
#include "inject/probe/sample_log.h"
#include "inject/probe/sample_policy.h"
#include "inject/probe/twin_fitter.h"
#include "inject/probe/twin_prober.h"

namespace fpprobe::inject {

class SamplingProber : public TwinProber {
 public:
  SamplingProber(Services& services, CallRouter& router);

  Kernel* PrepareKernel(const LaunchCall& call) override;
  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override;
  void AfterLaunch(const LaunchCall& call, bool succeeded) override;
  void ForgetContext(CUcontext context) override;
  void Poll() override;
  void Finish() override;

 private:
  void ContextGone(CUcontext context) override { graphs_.ForgetContext(context); }
  void OpenLog(CUcontext context);
  void Consider(const LaunchCall& call, Kernel* kernel);
  bool MayBeLongEnough(const LaunchCall& call, const LengthEvidence& evidence) const;
  void Refuse(Kernel& kernel, const Schedule::Turn& turn, const std::string& reason);
  // Gives the stream a moment to drain, so that a kernel's first launch can be watched alone.
  bool StaysBusy(CUstream stream);
  // Returns why the launch is refused, or nothing if it got its twin.
  std::string TrySwap(const LaunchCall& call, Kernel& kernel, const Schedule::Turn& turn,
                      const LengthEvidence& evidence);
  void Watch(const LaunchCall& call, Kernel& kernel, const Schedule::Turn& turn, bool was_busy);
  void Rehearse(const LaunchCall& call, const SampleFacts& facts);

  SampleLog samples_;
  TwinFitter fitter_;
  GraphSampler graphs_;
  std::atomic<bool> rehearsed_ = false;
};

}  // namespace fpprobe::inject
