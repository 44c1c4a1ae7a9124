// What a program can set on a kernel, and which decides whether and how its launches run. Code that
// runs in the kernel's place needs the same.
#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <mutex>

#include "inject/code/kernel_directory.h"
#include "inject/cuda/call_router.h"

namespace fpprobe::inject {

inline constexpr std::array kRequiredClusterAttributes = {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                                          CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                                          CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};

// False if the driver refuses one.
bool CopyAttributes(const DriverApi& driver, CUfunction from, CUfunction to);

// Thread-safe.
class FunctionSettings {
 public:
  FunctionSettings(const DriverApi& driver, CallRouter& router);

  // The attributes and the cache preference. `handle` is what the host calls the kernel.
  bool Copy(const Kernel& kernel, CUfunction handle, CUfunction to);

 private:
  const DriverApi& driver_;
  // The driver has no call that tells these, and they change how long a kernel takes.
  std::mutex mutex_;
  std::map<CUfunction, CUfunc_cache> cache_preferences_;
};

}  // namespace fpprobe::inject
