// Sets up whatever counts executions in this process.
#pragma once

#include <functional>
#include <memory>

#include "inject/cuda/call_router.h"
#include "inject/record/driver_watch.h"

namespace fpprobe::inject {

// Null in timing mode. In count mode, whether activity may be traced is only known once the driver
// is up: if they may, it calls `start_tracing` then.
std::unique_ptr<LaunchHook> MakeProber(Services& services, CallRouter& router,
                                       const std::function<void()>& start_tracing);

bool AllGpusHaveTwins(const DriverApi& driver);

}  // namespace fpprobe::inject
