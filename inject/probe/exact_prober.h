// Count mode: gives every launch an exact twin, unless other work may be waiting for it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "inject/probe/graph_twins.h"
#include "inject/probe/twin_prober.h"
#include "inject/probe/twin_swap.h"
#include "inject/probe/waiter_calls.h"
#include "inject/probe/waiter_watch.h"

namespace fpprobe::inject {

class ExactProber : public TwinProber, private GraphTwins::Owner {
 public:
  ExactProber(Services& services, CallRouter& router);

  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override;
  void AfterLaunch(const LaunchCall& call, bool succeeded) override;
  void Poll() override;
  void Finish() override;

  // Before any launch: something else does the counting.
  void Disable() { disabled_ = true; }

 private:
  void Consider(const LaunchCall& call, Kernel*& kernel);
  std::string Vet(const Kernel& kernel, KernelProbes& probes) const override;
  void ContextGone(CUcontext context) override;

  std::unique_lock<std::mutex> LockForGraphs() override {
    return disabled_ ? std::unique_lock<std::mutex>() : cache_.Lock();
  }
  bool MayWait(Kernel& kernel) override { return ProbesOf(kernel).may_wait; }
  std::shared_ptr<LoadedTwin> TwinForNode(Kernel& kernel, const LaunchShape& shape) override;
  void TwinsWereLaunched() override { cache_.NoteUnreadLaunches(); }

  WaiterWatch waiters_;
  WaiterCalls waiter_calls_;
  std::atomic<bool> disabled_ = false;
  TwinSwap swap_;
  GraphTwins graphs_;  // The cache's lock guards it.
};

}  // namespace fpprobe::inject
