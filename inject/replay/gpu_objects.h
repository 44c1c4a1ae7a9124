// What a replay borrows from the driver. Each is given back before the program goes on. All need
// their context current, and throw DriverError.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "inject/cuda/driver_api.h"

namespace fpprobe::inject {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<CUresult(Handle)>>;

Owned<CUstream> NewStream(const DriverApi& driver);
Owned<CUevent> NewEvent(const DriverApi& driver);
// The error holds the compiler's messages.
Owned<CUmodule> CompilePtx(const DriverApi& driver, const std::string& text);
CUfunction FunctionIn(const DriverApi& driver, CUmodule module, const std::string& name);

// How much more of the device's memory a replay may take.
uint64_t SpareDeviceBytes(const DriverApi& driver);

// Memory that kernels can use. It is the host's if the device is full.
class GpuBuffer {
 public:
  // Throws ReplayRefusal if the host is short of memory too.
  GpuBuffer(const DriverApi& driver, uint64_t bytes);

  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(memory_.get()); }

 private:
  Owned<void*> memory_;
};

// The driver grows a context's local memory for a kernel with a larger stack, and keeps it. This
// shrinks it again, so that the program has as much memory free as before.
class LocalMemoryKeeper {
 public:
  explicit LocalMemoryKeeper(const DriverApi& driver) : driver_(driver), bytes_(StackBytes()) {}
  ~LocalMemoryKeeper() {
    if (StackBytes() != bytes_) driver_.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, bytes_);
  }
  LocalMemoryKeeper(const LocalMemoryKeeper&) = delete;
  LocalMemoryKeeper& operator=(const LocalMemoryKeeper&) = delete;

 private:
  size_t StackBytes() const {
    size_t bytes = 0;
    driver_.cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE);
    return bytes;
  }

  const DriverApi& driver_;
  const size_t bytes_;
};

}  // namespace fpprobe::inject
