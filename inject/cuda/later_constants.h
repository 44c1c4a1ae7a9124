// Constants that CUDA 12.0's headers lack. They are spelled out so that a library built against
// those headers still understands a newer driver and CUPTI.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <cstdint>

namespace fpprobe::inject {

inline constexpr uint32_t kModuleLoadingOverhead = 4 << 16;
inline constexpr uint32_t kFunctionLoadingOverhead = 5 << 16;
inline constexpr auto kDeviceUpdatableNode = static_cast<CUlaunchAttributeID>(13);
inline constexpr auto kCarveoutOfLaunch = static_cast<CUlaunchAttributeID>(14);
inline constexpr auto kMpsEnabled = static_cast<CUdevice_attribute>(133);
// The form of cuCtxSynchronize that takes a context.
inline constexpr CUpti_CallbackId kSynchronizeContextId = 800;

#if CUDA_VERSION >= 12040
static_assert(kModuleLoadingOverhead == CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING);
static_assert(kFunctionLoadingOverhead == CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING);
static_assert(kDeviceUpdatableNode == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);
#endif
#if CUDA_VERSION >= 13000
static_assert(kCarveoutOfLaunch == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
static_assert(kMpsEnabled == CU_DEVICE_ATTRIBUTE_MPS_ENABLED);
static_assert(kSynchronizeContextId == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2);
#endif

}  // namespace fpprobe::inject
