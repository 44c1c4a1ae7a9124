// CUPTI tells a launch's time too late for a program that queues all its launches at once. So the
// first of each shape is watched for a moment. The host loses next to nothing by waiting while the
// GPU is busy, and the watch ends as soon as it isn't.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "inject/cuda/driver_api.h"
#include "inject/probe/schedule.h"

namespace fpprobe::inject {

// Both need a RelaxedCapture, and a stream that is not being captured.
bool IsBusy(const DriverApi& driver, CUstream stream);
// Just after a launch call. Waits for at most `most_ns`.
Watched WatchStream(const DriverApi& driver, CUstream stream, uint64_t most_ns, bool was_busy);

}  // namespace fpprobe::inject
