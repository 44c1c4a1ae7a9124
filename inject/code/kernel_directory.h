// From the handle in a launch call to all that is known of the kernel.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "inject/code/function_table.h"
#include "inject/code/module_registry.h"
#include "inject/cuda/driver_api.h"
#include "inject/cuda/launch_call.h"
#include "inject/host/growing_map.h"

namespace fpprobe::inject {

struct KernelProbes;

// A kernel in one context. It lives as long as the process.
struct Kernel {
  uint32_t function_id = 0;
  std::string name;
  CUcontext context = nullptr;
  CUfunction function = nullptr;
  CUmodule module_handle = nullptr;
  std::weak_ptr<const Module> module;  // Empty if it is unknown or has been unloaded.
  // False where `module` is one of several identical copies, so that its unloading can't be told
  // from theirs.
  bool module_is_certain = false;
  // Belongs to the prober.
  std::atomic<KernelProbes*> probes = nullptr;
};

// Thread-safe.
class KernelDirectory {
 public:
  KernelDirectory(const DriverApi& driver, ModuleRegistry& modules, FunctionTable& functions)
      : driver_(driver), modules_(modules), functions_(functions) {}

  // Null for a handle that Resolve hasn't seen. Takes no lock.
  Kernel* Find(CUfunction handle, CUcontext context);

  // Asks the driver, which loads the kernel if it hasn't yet. `handle` may be a CUkernel, and
  // `context` must be current. Null if the driver doesn't know the handle. A module loaded since
  // ModuleRegistry::BeginCall is taken to be the kernel's.
  Kernel* Resolve(CUfunction handle, CUcontext context);
  // Null too for a launch into another context than the current one, since asking would load the
  // kernel where the host doesn't.
  Kernel* Resolve(const LaunchCall& call);

  // The driver may reuse the handles.
  void ForgetModule(CUmodule module);
  void ForgetContext(CUcontext context);

 private:
  struct Key {
    CUfunction handle;
    CUcontext context;

    bool operator==(const Key&) const = default;
    uint64_t Hash() const { return reinterpret_cast<uintptr_t>(handle); }
  };

  template <typename Predicate>
  void ForgetIf(Predicate predicate);

  const DriverApi& driver_;
  ModuleRegistry& modules_;
  FunctionTable& functions_;

  GrowingMap<Key, Kernel*> by_handle_;
  std::mutex mutex_;  // Held to change either.
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace fpprobe::inject
