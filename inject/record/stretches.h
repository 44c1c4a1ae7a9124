// A kernel's record costs the launching thread about half a microsecond, which shows in a
// launch-bound program. So such a program is traced in stretches. In between, a launch is only
// noted with its kind and the time of its call. Every launch is in the trace once, one way or the
// other.
#pragma once

#include <atomic>
#include <cstdint>

#include "inject/cuda/call_router.h"
#include "inject/host/correlation_ring.h"
#include "inject/host/settings.h"
#include "inject/record/kernel_switch.h"
#include "inject/record/launch_calls.h"
#include "inject/record/launch_kinds.h"
#include "inject/record/stretch_plan.h"

namespace fpprobe::inject {

// Thread-safe.
class Stretches {
 public:
  Stretches(const Settings& settings, const DriverApi& driver, const CuptiApi& cupti,
            LaunchCalls& calls);

  void Watch(CallRouter& router);

  // At the two ends of a launch call. `kernel` is null if it is unknown.
  void BeginLaunch(const LaunchCall& call, const Kernel* kernel);
  void EndLaunch(bool succeeded);
  // After a kernel's first launch. It saves the second, which may be timed, an allocation.
  void Expect(const LaunchCall& call, const Kernel& kernel);
  // Before the driver gets this thread's launch: it will have a record, as will a few after it.
  // Takes a few microseconds between stretches, and no time within one.
  void TraceThisLaunch();

  // Whether the launch is in the trace already, as an untraced one.
  bool IsUntraced(uint32_t correlation);
  // From every other kernel record, for one thread at a time.
  void Learn(const LaunchConfig& config, uint32_t config_id, const Execution& execution);

  // Before CUPTI's records are switched off for good.
  void Close() { switch_.Close(); }

 private:
  bool MayGoUntraced(uint64_t now_ns);

  const bool enabled_;
  LaunchCalls& calls_;
  KernelSwitch switch_;
  StretchPlan plan_;
  LaunchKinds kinds_;
  CorrelationRing recent_launches_;  // The number of each one's kind, or kUntraced.
  std::atomic<int> lingering_launches_ = 0;
  std::atomic<bool> has_unannounced_work_ = false;
  std::atomic<uint64_t> last_record_ns_ = 0;
};

}  // namespace fpprobe::inject
