// Puts an exact twin in its kernel's place in the arguments of one launch, and takes it out again.
#pragma once

#include <string>

#include "inject/probe/idle_watch.h"
#include "inject/probe/twin_cache.h"
#include "inject/probe/waiter_watch.h"

namespace fpprobe::inject {

// A swap belongs to the thread that launches, from one of the launch's callbacks to the other.
class TwinSwap {
 public:
  TwinSwap(Services& services, CountLog& log, TwinCache& cache, IdleWatch& idle,
           WaiterWatch& waiters)
      : services_(services), log_(log), cache_(cache), idle_(idle), waiters_(waiters) {}

  // Needs the cache's lock. Sets `twin` to one that is ready for such a launch, or returns why
  // there is none.
  std::string ReadyTwin(Kernel& kernel, const LaunchShape& shape,
                        std::shared_ptr<LoadedTwin>& twin);

  // At the start of every launch.
  static void BeginLaunch();
  // Needs the cache's lock. Returns why the launch is refused, or nothing if it got its twin.
  // Throws DriverError, and has then left the launch as it was.
  std::string Try(const LaunchCall& call, Kernel& kernel, uint64_t number);
  // At the end of every launch, without the lock. It also leaves the IdleWatch, which must not
  // find the context idle before the twin's launch is on record.
  void EndLaunch(const LaunchCall& call, bool succeeded);

 private:
  Services& services_;
  CountLog& log_;
  TwinCache& cache_;
  IdleWatch& idle_;
  WaiterWatch& waiters_;
};

}  // namespace fpprobe::inject
