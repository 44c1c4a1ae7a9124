// The driver's launch functions, seen through one shape.
#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>
#include <span>

namespace fpprobe::inject {

struct LaunchShape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t dynamic_shared_bytes = 0;
  uint32_t blocks_per_cluster = 1;  // As the launch gives it. The kernel may require a size too.

  uint64_t Blocks() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
  uint32_t ThreadsPerBlock() const { return block[0] * block[1] * block[2]; }
  uint64_t Threads() const { return Blocks() * ThreadsPerBlock(); }
  // Never 0.
  uint64_t Hash() const;
  friend bool operator==(const LaunchShape&, const LaunchShape&) = default;
};

struct LaunchCall {
  // The argument itself, which the driver reads after the callback. It holds a CUfunction or a
  // CUkernel. Null if the call is malformed.
  CUfunction* function = nullptr;
  // Likewise the two ways of passing parameters. A cooperative launch has no `extra`.
  void*** parameters = nullptr;
  void*** extra = nullptr;
  LaunchShape shape;
  std::span<const CUlaunchAttribute> attributes;
  CUcontext context = nullptr;
  CUstream stream = nullptr;  // Never null: the default streams go by their own handles.
  uint32_t correlation = 0;
  bool cooperative = false;
};

// For cuLaunchKernel, cuLaunchKernelEx and cuLaunchCooperativeKernel.
LaunchCall ReadLaunchCall(CUpti_CallbackId id, const CUpti_CallbackData& data);

// What a null stream means depends on whether the call is one of the _ptsz variants.
CUstream ExplicitStream(CUstream stream, const CUpti_CallbackData& data);

// The arguments of a call. A _ptsz variant has those of its plain twin.
template <typename Parameters>
const Parameters& ParametersOf(const CUpti_CallbackData& data) {
  return *static_cast<const Parameters*>(data.functionParams);
}

}  // namespace fpprobe::inject
