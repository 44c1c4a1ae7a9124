#include "inject/code/kernel_directory.h"

#include <utility>

namespace fpprobe::inject {

Kernel* KernelDirectory::Find(CUfunction handle, CUcontext context) {
  const std::atomic<Kernel*>* known = by_handle_.Find({handle, context});
  return known != nullptr ? known->load() : nullptr;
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
  std::atomic<Kernel*>& known = by_handle_[{kernel->function, context}];
  if (known == nullptr) known = kernels_.emplace_back(std::move(kernel)).get();
  return by_handle_[{handle, context}] = known.load();
}

Kernel* KernelDirectory::Resolve(const LaunchCall& call) {
  if (!driver_.IsStreamOf(call.stream, call.context)) return nullptr;
  return Resolve(*call.function, call.context);
}

template <typename Predicate>
void KernelDirectory::ForgetIf(Predicate predicate) {
  const std::lock_guard lock(mutex_);
  by_handle_.ForEach([&](const Key&, std::atomic<Kernel*>& kernel) {
    if (kernel != nullptr && predicate(*kernel)) kernel = nullptr;
  });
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
