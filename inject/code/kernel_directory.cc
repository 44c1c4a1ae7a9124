#include "inject/code/kernel_directory.h"

#include <array>

namespace fpprobe::inject {
namespace {

struct CachedKernel {
  CUfunction handle;
  Kernel* kernel;
  uint64_t generation;
};
constexpr int kKernelCacheBits = 8;
thread_local std::array<CachedKernel, 1 << kKernelCacheBits> kernel_cache;

CachedKernel& CacheSlotFor(CUfunction handle) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return kernel_cache[reinterpret_cast<uintptr_t>(handle) * kGoldenRatio >>
                      (64 - kKernelCacheBits)];
}

}  // namespace

Kernel* KernelDirectory::Find(CUfunction handle, CUcontext context) {
  CachedKernel& cached = CacheSlotFor(handle);
  const uint64_t generation = generation_.load(std::memory_order_acquire);
  if (cached.generation == generation && cached.handle == handle &&
      cached.kernel->context == context) {
    return cached.kernel;
  }
  const std::lock_guard lock(mutex_);
  const auto found = by_handle_.find({handle, context});
  if (found == by_handle_.end()) return nullptr;
  cached = {handle, found->second, generation};
  return found->second;
}

Kernel* KernelDirectory::Resolve(CUfunction handle, CUcontext context) {
  if (handle == nullptr || context == nullptr) return nullptr;
  if (Kernel* known = Find(handle, context)) return known;
  const RelaxedCapture relaxed(driver_);
  auto kernel = std::make_unique<Kernel>();
  kernel->context = context;
  kernel->function = handle;
  const char* name = nullptr;
  if (driver_.cuFuncGetName(&name, handle) != CUDA_SUCCESS &&
      (driver_.cuKernelGetFunction(&kernel->function, reinterpret_cast<CUkernel>(handle)) !=
           CUDA_SUCCESS ||
       driver_.cuFuncGetName(&name, kernel->function) != CUDA_SUCCESS)) {
    return nullptr;
  }
  if (driver_.cuFuncGetModule(&kernel->module_handle, kernel->function) != CUDA_SUCCESS) {
    return nullptr;
  }
  modules_.TieLoadedModuleTo(kernel->module_handle);
  kernel->name = name;
  const std::shared_ptr<const Module> module =
      modules_.Find(context, kernel->module_handle, kernel->name,
                    driver_.FunctionAttribute(kernel->function, CU_FUNC_ATTRIBUTE_NUM_REGS));
  kernel->module = module;
  kernel->module_is_certain = modules_.IsTied(kernel->module_handle);
  kernel->function_id = functions_.Intern(kernel->name, module);

  // A CUkernel and its CUfunction are one kernel, and another thread may have got here first.
  const std::lock_guard lock(mutex_);
  Kernel*& known = by_handle_[{kernel->function, context}];
  if (known == nullptr) known = kernels_.emplace_back(std::move(kernel)).get();
  return by_handle_[{handle, context}] = known;
}

Kernel* KernelDirectory::Resolve(const LaunchCall& call) {
  if (!driver_.IsStreamOf(call.stream, call.context)) return nullptr;
  return Resolve(*call.function, call.context);
}

template <typename Predicate>
void KernelDirectory::ForgetIf(Predicate predicate) {
  const std::lock_guard lock(mutex_);
  if (std::erase_if(by_handle_, [&](const auto& item) { return predicate(*item.second); }) != 0) {
    ++generation_;
  }
}

void KernelDirectory::ForgetModule(CUmodule module) {
  // A module whose handle was never learnt may be that of any kernel whose module is uncertain.
  ForgetIf([&](const Kernel& kernel) {
    return module == nullptr ? !kernel.module_is_certain : kernel.module_handle == module;
  });
}

void KernelDirectory::ForgetContext(CUcontext context) {
  ForgetIf([&](const Kernel& kernel) { return kernel.context == context; });
}

}  // namespace fpprobe::inject
