#include "inject/cuda/driver_api.h"

#include <dlfcn.h>

#include <string>

namespace fpprobe::inject {
namespace {

template <typename... Arguments>
void BindDriverFunction(void* library, const char* name, CUresult (*&function)(Arguments...)) {
  function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(library, name));
  if (function == nullptr) function = [](Arguments...) { return CUDA_ERROR_NOT_SUPPORTED; };
}

}  // namespace

DriverApi DriverApi::Load() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) throw std::runtime_error("libcuda.so.1 is not in the process");
  DriverApi api;
#define FPPROBE_QUOTE(name) #name
#define FPPROBE_BIND(name) BindDriverFunction(library, FPPROBE_QUOTE(name), api.name);
  FPPROBE_DRIVER_FUNCTIONS(FPPROBE_BIND)
#undef FPPROBE_BIND
#undef FPPROBE_QUOTE
  int version = 0;
  api.Check(api.cuDriverGetVersion(&version), "cuDriverGetVersion");
  api.version = version;
  return api;
}

void DriverApi::Check(CUresult result, std::string_view call) const {
  if (result == CUDA_SUCCESS) return;
  throw DriverError(std::string(call) + " failed with " + NameOf(result));
}

std::string DriverApi::NameOf(CUresult result) const {
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  return name != nullptr ? name : "error " + std::to_string(result);
}

std::optional<uint32_t> DriverApi::DeviceAttribute(CUdevice device,
                                                   CUdevice_attribute attribute) const {
  int value = 0;
  if (cuDeviceGetAttribute(&value, attribute, device) != CUDA_SUCCESS) return std::nullopt;
  return value;
}

std::optional<uint32_t> DriverApi::ComputeCapability(CUdevice device) const {
  const auto major = DeviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const auto minor = DeviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (!major || !minor) return std::nullopt;
  return *major * 10 + *minor;
}

std::optional<uint32_t> DriverApi::FunctionAttribute(CUfunction function,
                                                     CUfunction_attribute attribute) const {
  int value = 0;
  if (cuFuncGetAttribute(&value, attribute, function) != CUDA_SUCCESS) return std::nullopt;
  return value;
}

bool DriverApi::IsBeingCaptured(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::optional<uint32_t> DriverApi::SmCountOf(CUstream stream) const {
  CUcontext context = nullptr;
  if (cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) return std::nullopt;
#if CUDA_VERSION >= 12040
  CUdevResource resource{};
  if (cuCtxGetDevResource(context, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    return resource.sm.smCount;
  }
#endif
  return std::nullopt;
}

bool DriverApi::IsStreamOf(CUstream stream, CUcontext context) const {
  if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) return true;
  CUcontext owner = nullptr;
  return cuStreamGetCtx(stream, &owner) == CUDA_SUCCESS && owner == context;
}

}  // namespace fpprobe::inject
