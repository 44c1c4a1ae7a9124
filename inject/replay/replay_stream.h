// Runs and times kernels with the shape and the arguments of the program's launch, in a stream of
// fpprobe's own. Every wait has a limit.
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "inject/cuda/launch_call.h"
#include "inject/replay/gpu_objects.h"
#include "inject/replay/outcome.h"

namespace fpprobe::inject {

// Throws DriverError if the driver refuses a call, and RuinedContext if work has faulted.
class ReplayStream {
 public:
  using Duration = std::chrono::nanoseconds;

  // A stretch of memory beside an earlier copy of it, with a ptx::StoredType for each byte.
  struct Compared {
    CUdeviceptr now = 0;
    CUdeviceptr before = 0;
    CUdeviceptr types = 0;
    uint64_t bytes = 0;
  };

  ReplayStream(const DriverApi& driver, const LaunchCall& call);

  const DriverApi& driver() const { return driver_; }
  // All the time spent waiting for the GPU.
  Duration waited() const { return waited_; }

  // These only queue their work.
  void Launch(CUfunction function);
  void Copy(CUdeviceptr to, CUdeviceptr from, uint64_t bytes);
  void Clear(CUdeviceptr address, uint64_t bytes);
  // The GPU's time, so much later.
  void WriteDeadline(CUdeviceptr to, Duration patience);

  // Throws RuinedContext if work is left after that long. The default is for work that must end.
  void Finish(Duration patience = std::chrono::minutes(1));

  // These wait for their work, and all before it.
  template <typename T>
  void Write(CUdeviceptr to, std::span<T> values) {
    Copy(to, reinterpret_cast<CUdeviceptr>(values.data()), values.size_bytes());
    Finish();
  }
  template <typename T>
  void Read(std::span<T> values, CUdeviceptr from) {
    Copy(reinterpret_cast<CUdeviceptr>(values.data()), from, values.size_bytes());
    Finish();
  }
  uint64_t TimeNs(CUfunction function, Duration patience);
  OutputChange Compare(std::span<const Compared> all);

 private:
  template <typename... Arguments>
  void LaunchOwn(CUfunction function, uint32_t blocks, uint32_t threads, Arguments... arguments);
  template <typename Work>
  uint64_t BetweenEventsNs(const Work& work, Duration patience);

  const DriverApi& driver_;
  const LaunchCall& call_;
  std::vector<CUlaunchAttribute> attributes_;
  Owned<CUstream> stream_ = NewStream(driver_);
  Owned<CUevent> start_ = NewEvent(driver_);
  Owned<CUevent> end_ = NewEvent(driver_);
  Owned<CUmodule> own_kernels_;
  CUfunction pause_;
  CUfunction deadline_;
  CUfunction compare_;
  GpuBuffer change_{driver_, sizeof(OutputChange)};
  Duration waited_{};
  // What events add to a kernel's own time.
  uint64_t event_cost_ns_ = 0;
};

}  // namespace fpprobe::inject
