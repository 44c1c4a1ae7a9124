// Executed counts from CUPTI's SASS metrics, for GPUs that have no twins. They need permission to
// read performance counters, are slow, and say nothing of values. They also come back empty,
// with no error, while kernels are traced as they usually are: so launches are recorded here,
// without times. Patching a kernel would deadlock behind work that waits for later work, so the
// metrics are off from such work until the context is idle again.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "inject/host/name_filter.h"
#include "inject/probe/count_log.h"
#include "inject/probe/idle_watch.h"
#include "inject/probe/sass_metrics.h"
#include "inject/record/driver_watch.h"

namespace fpprobe::inject {

class MetricsCounter : public LaunchHook {
 public:
  MetricsCounter(Services& services, CountLog& log, IdleWatch& idle)
      : services_(services),
        log_(log),
        idle_(idle),
        filter_(services.settings.kernels),
        metrics_(services.cupti) {}

  // Once the first context exists, and before any thread can use it.
  void Start();
  // Before a call whose work may wait for later work, once IdleWatch knows of it.
  void BeforeWaitingWork(CUcontext handle);

  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override;
  void AfterLaunch(const LaunchCall& call, bool succeeded) override;
  void ModuleLoaded(CUcontext /*context*/, CUmodule /*handle*/,
                    const std::shared_ptr<const Module>& /*module*/) override {}
  void ForgetModule(CUmodule /*module*/) override {}
  void ForgetContext(CUcontext context) override;
  void Poll() override { services_.launches.Flush(); }
  void Finish() override;

  // Before the host destroys a context, or unloads a module, and the counts with it.
  void Collect();
  // Their kernels run without a call of their own, so they can't be matched with counts.
  void NoteGraphLaunch() { services_.writer.AddLoss("unrecorded_graph_launches", 1); }

 private:
  struct Launched {
    uint32_t function_id = 0;
    std::shared_ptr<const Module> module;
    LaunchBatch batch;
    uint64_t threads = 0;
  };
  struct Context {
    CUdevice device = 0;
    bool on = false;
    bool may_be_waiting = false;
    // By the checksum of the cubin, and the kernel's name.
    std::map<std::pair<uint32_t, std::string>, Launched> launched;
  };

  // All but Record need `mutex_` held. Those that take the lock may let go of it for a while.
  template <typename Work>
  void Attempt(const Work& work);
  Context& Current(CUcontext handle);
  void TurnOff(std::unique_lock<std::mutex>& lock, CUcontext handle);
  // Returns why the launch won't be counted, or null.
  const char* Prepare(std::unique_lock<std::mutex>& lock, CUcontext handle, const Kernel* kernel);
  bool MayWait(const Kernel& kernel, const Module& module);
  void Record(const LaunchCall& call);
  void DropGoneContexts();

  void Collect(CUcontext handle, Context& context);

  Services& services_;
  CountLog& log_;
  IdleWatch& idle_;
  const NameFilter filter_;

  std::mutex mutex_;
  SassMetrics metrics_;
  std::string failure_;  // Of CUPTI's, after which the metrics are never turned on again.
  std::map<CUcontext, Context> contexts_;
  std::condition_variable changed_;  // For the next three.
  int counted_under_way_ = 0;
  int turning_off_ = 0;
  bool finished_ = false;
  std::map<uint32_t, bool> may_wait_;  // By function id.
  std::map<uint32_t, uint64_t> launch_numbers_;

  std::mutex gone_mutex_;  // Taken from inside the driver.
  std::set<CUcontext> gone_contexts_;
};

}  // namespace fpprobe::inject
