// Decides, launch by launch, whether the twin runs in the kernel's place.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "inject/probe/context_twins.h"
#include "inject/probe/graph_twins.h"
#include "inject/probe/idle_watch.h"
#include "inject/probe/probe_budget.h"
#include "inject/probe/schedule.h"
#include "inject/probe/timing_watch.h"
#include "inject/probe/waiter_calls.h"
#include "inject/probe/waiter_watch.h"
#include "inject/record/driver_watch.h"

namespace fpprobe::inject {

struct KernelProbes {
  Schedule schedule;
  // No launch of it will be probed, and the trace says why.
  std::atomic<bool> ruled_out = false;
  // After a launch that was due and couldn't be probed, the next few are let through quickly.
  std::atomic<uint64_t> next_attempt = 0;
  std::atomic<bool> timed_by_host = false;
  bool may_wait = true;  // For anything but its own blocks.
};

class TwinProber : public LaunchHook, private GraphTwins::Owner {
 public:
  TwinProber(Services& services, CountLog& log, IdleWatch& idle, CallRouter& router);

  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override;
  void AfterLaunch(const LaunchCall& call, bool succeeded) override;
  void ModuleLoaded(CUcontext context, CUmodule handle,
                    const std::shared_ptr<const Module>& module) override;
  void ForgetModule(CUmodule module) override;
  void ForgetContext(CUcontext context) override;
  void Poll() override;
  void Finish() override;

  // Before any launch: something else does the counting.
  void Disable() { disabled_ = true; }

 private:
  // Takes `mutex_`, and catches up with what the driver has unloaded.
  std::unique_lock<std::mutex> Lock(bool wait = true);
  ContextTwins& TwinsOf(CUcontext context);

  KernelProbes& ProbesOf(Kernel& kernel);
  std::string WhyRuledOut(const Kernel& kernel, bool may_wait) const;
  // Finds the kernel, if it is null and can be found.
  void Consider(const LaunchCall& call, Kernel*& kernel);
  // Both return the reason why not, or nothing.
  std::string TrySwap(const LaunchCall& call, Kernel& kernel, const Schedule::Turn& turn);
  std::string FindTwin(Kernel& kernel, const LaunchShape& shape, std::shared_ptr<LoadedTwin>& twin);

  bool WithinBudget(uint64_t cost_ns);
  void LoadIfIdle(Kernel& kernel, uint32_t threads_per_block);
  void LoadWhileIdle(Kernel& kernel, uint32_t threads_per_block);
  // 0 when there is no time for twins that may never be needed.
  size_t MostNeighbours() const;
  void AfterHostWaited(const CUpti_CallbackData& call);
  void ReadAllContexts(uint32_t correlation);

  std::unique_lock<std::mutex> LockForGraphs() override {
    return disabled_ ? std::unique_lock<std::mutex>() : Lock();
  }
  bool MayWait(Kernel& kernel) override { return ProbesOf(kernel).may_wait; }
  std::shared_ptr<LoadedTwin> TwinForNode(Kernel& kernel, const LaunchShape& shape) override;
  void TwinsWereLaunched() override { wants_idle_ = true; }

  Services& services_;
  CountLog& log_;
  const bool counting_;
  const NameFilter filter_;
  IdleWatch& idle_;
  TimingWatch timing_;
  WaiterWatch waiters_;
  WaiterCalls waiter_calls_;
  std::atomic<bool> disabled_ = false;
  std::atomic<bool> polling_ = false;
  // Whether a moment of idleness would be put to use.
  std::atomic<bool> wants_idle_ = false;

  // Held during driver calls, so never taken by a callback from inside the driver.
  std::mutex mutex_;
  ProbeBudget budget_;
  std::deque<KernelProbes> probes_;
  std::map<CUcontext, ContextTwins> contexts_;
  std::map<Kernel*, uint32_t> awaiting_twin_;  // With the threads in its block.
  GraphTwins graphs_;
  uint64_t next_tidy_ns_ = 0;

  std::mutex gone_mutex_;
  std::vector<CUmodule> gone_modules_;
  std::vector<CUcontext> gone_contexts_;
};

}  // namespace fpprobe::inject
