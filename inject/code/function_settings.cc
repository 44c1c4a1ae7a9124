#include "inject/code/function_settings.h"

#include <algorithm>

namespace fpprobe::inject {

bool CopyAttributes(const DriverApi& driver, CUfunction from, CUfunction to) {
  constexpr std::array kOthers = {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                  CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                  CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
  const auto copy = [&](CUfunction_attribute attribute) {
    const std::optional<uint32_t> value = driver.FunctionAttribute(from, attribute);
    return value == driver.FunctionAttribute(to, attribute) ||
           (value &&
            driver.cuFuncSetAttribute(to, attribute, static_cast<int>(*value)) == CUDA_SUCCESS);
  };
  return std::ranges::all_of(kOthers, copy) &&
         std::ranges::all_of(kRequiredClusterAttributes, copy);
}

FunctionSettings::FunctionSettings(const DriverApi& driver, CallRouter& router) : driver_(driver) {
  // Both begin with the same two arguments.
  router.OnExit({"cuFuncSetCacheConfig", "cuKernelSetCacheConfig"},
                [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                  if (!CallRouter::Succeeded(call)) return;
                  const auto& [function, preference] =
                      ParametersOf<cuFuncSetCacheConfig_params>(call);
                  const std::lock_guard lock(mutex_);
                  cache_preferences_[function] = preference;
                });
}

bool FunctionSettings::Copy(const Kernel& kernel, CUfunction handle, CUfunction to) {
  if (!CopyAttributes(driver_, kernel.function, to)) return false;
  for (CUfunction name : {handle, kernel.function}) {
    std::unique_lock lock(mutex_);
    const auto found = cache_preferences_.find(name);
    if (found == cache_preferences_.end()) continue;
    const CUfunc_cache preference = found->second;
    lock.unlock();
    if (driver_.cuFuncSetCacheConfig(to, preference) != CUDA_SUCCESS) return false;
  }
  return true;
}

}  // namespace fpprobe::inject
