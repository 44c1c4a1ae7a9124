// Tells the WaiterWatch of the host's calls that submit waiters.
#pragma once

#include "inject/cuda/call_router.h"
#include "inject/probe/waiter_watch.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// Thread-safe. A stream's waits for the host are followed through the router.
class WaiterCalls {
 public:
  WaiterCalls(Services& services, WaiterWatch& watch, CallRouter& router);

  // At the start of a call that launches a kernel or a graph that may wait. It may wait for twins,
  // so no lock must be held.
  void BeforeLaunch(const StreamKey& stream);
  // At the end of any call that launches.
  void AfterCall();

 private:
  // False for a call that is being captured, and so runs nothing.
  bool Begin(const StreamKey& stream);

  Services& services_;
  WaiterWatch& watch_;
};

}  // namespace fpprobe::inject
