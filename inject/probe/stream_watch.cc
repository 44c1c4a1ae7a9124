#include "inject/probe/stream_watch.h"

#include <algorithm>

#include "inject/host/process.h"

namespace fpprobe::inject {

bool IsBusy(const DriverApi& driver, CUstream stream) {
  return driver.cuStreamQuery(stream) == CUDA_ERROR_NOT_READY;
}

Watched WatchStream(const DriverApi& driver, CUstream stream, uint64_t most_ns, bool was_busy) {
  const uint64_t start_ns = NowNs();
  // The time is from before the last answer that it was busy, so that a pause doesn't count.
  uint64_t busy_ns = 0;
  while (busy_ns < most_ns) {
    const uint64_t asked_ns = NowNs() - start_ns;
    if (!IsBusy(driver, stream)) {
      if (was_busy) return {.behind_other_work = true};
      break;
    }
    busy_ns = asked_ns;
  }
  return {static_cast<uint32_t>(std::min(busy_ns, most_ns)), was_busy};
}

}  // namespace fpprobe::inject
