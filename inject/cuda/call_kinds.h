// What an API function does, by the name that CallRouter gives it.
#pragma once

#include <string_view>

namespace fpprobe::inject {

// Whether the function, of the driver or the runtime, launches one kernel.
inline bool IsKernelLaunch(std::string_view function) {
  return function == "cuLaunchKernel" || function == "cuLaunchKernelEx" ||
         function == "cuLaunchCooperativeKernel" || function == "cudaLaunchKernel" ||
         function == "cudaLaunchKernelExC" || function == "cudaLaunchCooperativeKernel" ||
         function == "__cudaLaunchKernel";
}

// The rest are about the driver's functions.

inline bool IsGraphOrTransfer(std::string_view function) {
  return function == "cuGraphLaunch" || function.starts_with("cuMemcpy") ||
         function.starts_with("cuMemset");
}

inline bool IsSynchronization(std::string_view function) {
  return function == "cuCtxSynchronize" || function == "cuStreamSynchronize" ||
         function == "cuEventSynchronize";
}

inline bool IsBlockingCopy(std::string_view function) {
  return function.starts_with("cuMemcpy") && !function.ends_with("Async");
}

}  // namespace fpprobe::inject
