#include "inject/cuda/launch_call.h"

#include <string_view>

namespace fpprobe::inject {
namespace {

template <typename Launch>
void ReadShapeAndStream(const Launch& launch, const CUpti_CallbackData& data, LaunchCall& call) {
  call.shape = {.grid = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                .block = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                .dynamic_shared_bytes = launch.sharedMemBytes};
  call.stream = ExplicitStream(launch.hStream, data);
}

}  // namespace

uint64_t LaunchShape::Hash() const {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = dynamic_shared_bytes;
  for (size_t axis = 0; axis < 3; ++axis) {
    hash = (hash * kOddMultiplier + grid[axis]) * kOddMultiplier + block[axis];
  }
  return hash * kOddMultiplier | 1;
}

CUstream ExplicitStream(CUstream stream, const CUpti_CallbackData& data) {
  if (stream != nullptr) return stream;
  const std::string_view name = data.functionName;
  return name.ends_with("_ptsz") || name.ends_with("_ptds") ? CU_STREAM_PER_THREAD
                                                            : CU_STREAM_LEGACY;
}

LaunchCall ReadLaunchCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  LaunchCall call{.context = data.context, .correlation = data.correlationId};
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx ||
      id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz) {
    const auto& launch = ParametersOf<cuLaunchKernelEx_params>(data);
    if (launch.config == nullptr) return call;
    call.function = const_cast<CUfunction*>(&launch.f);
    call.parameters = const_cast<void***>(&launch.kernelParams);
    call.extra = const_cast<void***>(&launch.extra);
    ReadShapeAndStream(*launch.config, data, call);
    if (launch.config->attrs == nullptr) return call;
    call.attributes = {launch.config->attrs, launch.config->numAttrs};
    for (const auto& attribute : call.attributes) {
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
        const auto& cluster = attribute.value.clusterDim;
        call.shape.blocks_per_cluster = cluster.x * cluster.y * cluster.z;
      }
      call.cooperative |=
          attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0;
    }
    return call;
  }
  // cuLaunchKernel's arguments begin with all of these.
  const auto& launch = ParametersOf<cuLaunchCooperativeKernel_params>(data);
  call.function = const_cast<CUfunction*>(&launch.f);
  call.parameters = const_cast<void***>(&launch.kernelParams);
  ReadShapeAndStream(launch, data, call);
  call.cooperative = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel ||
                     id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz;
  if (!call.cooperative) {
    call.extra = const_cast<void***>(&ParametersOf<cuLaunchKernel_params>(data).extra);
  }
  return call;
}

}  // namespace fpprobe::inject
