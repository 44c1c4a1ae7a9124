// A replay changes memory and puts it back, so nothing else may touch the GPU meanwhile. This stops
// the program's other threads at their next call, and waits for the work that they have queued,
// unless that might be waiting for the very launch that is held up.
#pragma once

#include <cuda.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>

#include "inject/cuda/call_router.h"
#include "inject/probe/idle_watch.h"
#include "inject/probe/waiter_calls.h"
#include "inject/probe/waiter_watch.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// Thread-safe.
class Standstill {
 public:
  Standstill(Services& services, CallRouter& router);

  // Around each launch of a kernel, after any Hold.
  void BeforeLaunch(const LaunchCall& call, bool may_wait);
  void AfterLaunch();

  // Makes no driver call.
  void ForgetContext(CUcontext context);

  // Made inside a launch's callback. Other threads wait until it is gone.
  class Hold {
   public:
    explicit Hold(Standstill& standstill);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    // Null if all the process's GPUs are idle. Otherwise it completes "not replayed: ".
    const char* obstacle() const { return obstacle_; }

   private:
    Standstill& standstill_;
    bool closed_gate_ = false;
    const char* obstacle_ = nullptr;
  };

 private:
  void WatchCalls(CallRouter& router);
  void WatchSharing(CallRouter& router);
  const char* Settle();
  // Whether `test` holds in each context, which is current meanwhile.
  template <typename Test>
  bool InAllContexts(const Test& test);

  const DriverApi& driver_;
  const CaptureWatch& captures_;
  std::atomic<bool> shares_memory_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool gate_closed_ = false;
  int threads_in_calls_ = 0;
  std::set<CUcontext> contexts_;

  // After the gate, whose handlers must run first.
  std::optional<IdleWatch> idle_;
  WaiterWatch waiters_;
  std::optional<WaiterCalls> waiter_calls_;
};

}  // namespace fpprobe::inject
