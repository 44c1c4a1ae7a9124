// The twins of all contexts. They can be loaded, unloaded and read as a whole only while their
// context is idle, so this keeps what is wanted, and does it when there is a chance.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "inject/host/process.h"
#include "inject/probe/context_twins.h"
#include "inject/probe/idle_watch.h"
#include "inject/probe/probe_policy.h"

namespace fpprobe::inject {

class TwinCache {
 public:
  // Is called with the lock held, and must make no driver call.
  using ContextGone = std::function<void(CUcontext)>;

  TwinCache(Services& services, CountLog& log, const NameFilter& filter, ProbePolicy& policy,
            IdleWatch& idle, ContextGone context_gone)
      : services_(services),
        log_(log),
        filter_(filter),
        policy_(policy),
        idle_(idle),
        context_gone_(std::move(context_gone)) {}

  // Guards the twins and the policy, and catches up with what the driver has unloaded. It is held
  // during driver calls, so a callback from inside the driver must never take it.
  std::unique_lock<std::mutex> Lock(bool wait = true);

  // The caller must not hold the lock.
  void ModuleLoaded(CUcontext context, CUmodule handle,
                    const std::shared_ptr<const Module>& module);
  void AfterHostWaited(CUcontext context, uint32_t correlation, uint64_t waited_ns);

  // These may be called from inside the driver.
  void ForgetModule(CUmodule module);
  void ForgetContext(CUcontext context);
  void NoteUnreadLaunches() { wants_idle_ = true; }

  // The rest need the lock.
  ContextTwins& TwinsOf(CUcontext context);
  // Its twin will be loaded at the next chance.
  void Want(Kernel& kernel, uint32_t threads_per_block);
  void LoadIfIdle(Kernel& kernel, uint32_t threads_per_block);
  // Sets `twin` to one that is loaded for such a launch, or returns why there is none.
  std::string FindTwin(Kernel& kernel, const LaunchShape& shape, std::shared_ptr<LoadedTwin>& twin);
  // Writes the counts that have arrived. Makes no driver call.
  void Harvest();
  // Also fetches those of the contexts that are idle.
  void ReadAllContexts(uint32_t correlation);
  void ReportUnreadLaunches();

 private:
  bool HasBudget() const { return policy_.HasBudget(NowNs()); }
  void LoadWhileIdle(Kernel& kernel, uint32_t threads_per_block);

  Services& services_;
  CountLog& log_;
  const NameFilter& filter_;
  ProbePolicy& policy_;
  IdleWatch& idle_;
  const ContextGone context_gone_;
  // Whether a moment of idleness would be put to use.
  std::atomic<bool> wants_idle_ = false;

  std::mutex mutex_;
  std::map<CUcontext, ContextTwins> contexts_;
  std::map<Kernel*, uint32_t> awaiting_twin_;  // With the threads in its block.

  std::mutex gone_mutex_;
  std::vector<CUmodule> gone_modules_;
  std::vector<CUcontext> gone_contexts_;
};

}  // namespace fpprobe::inject
