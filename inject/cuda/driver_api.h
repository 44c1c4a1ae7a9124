// The CUDA driver that loaded the library, which therefore needs no link to it.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#if CUDA_VERSION < 12040
// So that a build against older headers can use them in a newer driver.
extern "C" CUresult cuFuncGetName(const char**, CUfunction);
extern "C" CUresult cuFuncGetParamInfo(CUfunction, size_t, size_t*, size_t*);
extern "C" CUresult cuFuncLoad(CUfunction);
#endif

#ifdef cuEventElapsedTime
// Newer headers rename it to a version that drivers before 570 lack.
#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);
#endif

namespace fpprobe::inject {

// cuda.h renames some of these by macro, to the versions whose types it declares.
#define FPPROBE_DRIVER_FUNCTIONS(X)              \
  FPPROBE_DRIVER_12_4_FUNCTIONS(X)               \
  X(cuCtxGetDevice)                              \
  X(cuCtxGetLimit)                               \
  X(cuCtxPopCurrent)                             \
  X(cuCtxPushCurrent)                            \
  X(cuCtxSetLimit)                               \
  X(cuCtxSynchronize)                            \
  X(cuDeviceGetAttribute)                        \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGetName)                             \
  X(cuDeviceGetPCIBusId)                         \
  X(cuDeviceGetUuid)                             \
  X(cuDriverGetVersion)                          \
  X(cuEventCreate)                               \
  X(cuEventDestroy)                              \
  X(cuEventElapsedTime)                          \
  X(cuEventQuery)                                \
  X(cuEventRecord)                               \
  X(cuFuncGetAttribute)                          \
  X(cuFuncGetModule)                             \
  X(cuFuncGetName)                               \
  X(cuFuncGetParamInfo)                          \
  X(cuFuncLoad)                                  \
  X(cuFuncSetAttribute)                          \
  X(cuFuncSetCacheConfig)                        \
  X(cuGetErrorName)                              \
  X(cuGraphClone)                                \
  X(cuGraphDestroy)                              \
  X(cuGraphExecDestroy)                          \
  X(cuGraphExecKernelNodeSetParams)              \
  X(cuGraphExecUpdate)                           \
  X(cuGraphGetNodes)                             \
  X(cuGraphInstantiateWithFlags)                 \
  X(cuGraphKernelNodeGetAttribute)               \
  X(cuGraphKernelNodeGetParams)                  \
  X(cuGraphKernelNodeSetParams)                  \
  X(cuGraphNodeFindInClone)                      \
  X(cuGraphNodeGetType)                          \
  X(cuGraphUpload)                               \
  X(cuKernelGetFunction)                         \
  X(cuLaunchKernelEx)                            \
  X(cuMemAlloc)                                  \
  X(cuMemFree)                                   \
  X(cuMemFreeHost)                               \
  X(cuMemGetAddressRange)                        \
  X(cuMemGetInfo)                                \
  X(cuMemHostAlloc)                              \
  X(cuMemHostGetDevicePointer)                   \
  X(cuMemHostRegister)                           \
  X(cuMemcpyAsync)                               \
  X(cuMemcpyDtoDAsync)                           \
  X(cuMemcpyDtoHAsync)                           \
  X(cuMemsetD8Async)                             \
  X(cuModuleGetFunction)                         \
  X(cuModuleGetGlobal)                           \
  X(cuModuleLoadData)                            \
  X(cuModuleLoadDataEx)                          \
  X(cuModuleUnload)                              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuPointerGetAttributes)                      \
  X(cuStreamCreate)                              \
  X(cuStreamDestroy)                             \
  X(cuStreamGetCtx)                              \
  X(cuStreamIsCapturing)                         \
  X(cuStreamQuery)                               \
  X(cuStreamSynchronize)                         \
  X(cuStreamWaitEvent)                           \
  X(cuStreamWriteValue32)                        \
  X(cuThreadExchangeStreamCaptureMode)

// This takes a structure that older headers lack, so a build against those does without it.
#if CUDA_VERSION >= 12040
#define FPPROBE_DRIVER_12_4_FUNCTIONS(X) X(cuCtxGetDevResource)
#else
#define FPPROBE_DRIVER_12_4_FUNCTIONS(X)
#endif

class DriverError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A function that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED.
struct DriverApi {
  // Throws std::runtime_error if the process has no driver.
  static DriverApi Load();

  // Throws DriverError unless `result` is success.
  void Check(CUresult result, std::string_view call) const;
  std::string NameOf(CUresult result) const;

  std::optional<uint32_t> DeviceAttribute(CUdevice device, CUdevice_attribute attribute) const;
  // 90 for Hopper.
  std::optional<uint32_t> ComputeCapability(CUdevice device) const;
  std::optional<uint32_t> FunctionAttribute(CUfunction function,
                                            CUfunction_attribute attribute) const;

  // Before CUDA 12.4 (driver 550) a launch's handle can't be tied to its code, nor a twin be loaded
  // ahead of its launch. Records still name each kernel.
  bool ResolvesKernels() const { return version >= 12040; }

  // True too if the driver won't say.
  bool IsBeingCaptured(CUstream stream) const;
  bool IsStreamOf(CUstream stream, CUcontext context) const;
  // Those of the stream's context. The device's attribute doesn't know of green contexts.
  std::optional<uint32_t> SmCountOf(CUstream stream) const;

  uint32_t version = 0;

#define FPPROBE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT
  FPPROBE_DRIVER_FUNCTIONS(FPPROBE_DECLARE)
#undef FPPROBE_DECLARE
};

// While any thread captures a graph, the driver takes many harmless calls as a reason to spoil
// the capture. This lifts that rule for the calls that fpprobe makes.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const DriverApi& driver) : driver_(driver) {
    exchanged_ = driver_.cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS;
  }
  ~RelaxedCapture() {
    if (exchanged_) driver_.cuThreadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const DriverApi& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_ = false;
};

}  // namespace fpprobe::inject
