// libcupti, found at run time: the host may have brought its own copy.
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#if CUDA_VERSION >= 12020
#include <cupti_sass_metrics.h>
#endif

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#if CUDA_VERSION < 12060
// So that a build against older headers can use them in a newer library.
extern "C" CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId, uint8_t);
extern "C" CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, uint8_t);
#endif

namespace fpprobe::inject {

#define FPPROBE_CUPTI_FUNCTIONS(X)     \
  X(cuptiGetVersion)                   \
  X(cuptiGetTimestamp)                 \
  X(cuptiGetResultString)              \
  X(cuptiGetCallbackName)              \
  X(cuptiSubscribe)                    \
  X(cuptiUnsubscribe)                  \
  X(cuptiEnableCallback)               \
  X(cuptiActivityRegisterCallbacks)    \
  X(cuptiActivityEnable)               \
  X(cuptiActivityDisable)              \
  X(cuptiActivityGetNextRecord)        \
  X(cuptiActivityGetNumDroppedRecords) \
  X(cuptiActivityFlushAll)

// Null where the library lacks them.
#define FPPROBE_OPTIONAL_CUPTI_FUNCTIONS(X)     \
  FPPROBE_CUPTI_12_2_FUNCTIONS(X)               \
  FPPROBE_CUPTI_13_0_FUNCTIONS(X)               \
  X(cuptiActivityEnableDriverApi)               \
  X(cuptiActivityEnableRuntimeApi)              \
  X(cuptiActivityConfigureUnifiedMemoryCounter) \
  X(cuptiActivityRegisterTimestampCallback)     \
  X(cuptiGetDeviceId)                           \
  X(cuptiGetGraphNodeId)                        \
  X(cuptiPCSamplingDisable)                     \
  X(cuptiPCSamplingEnable)                      \
  X(cuptiPCSamplingGetConfigurationAttribute)   \
  X(cuptiPCSamplingGetData)                     \
  X(cuptiPCSamplingGetNumStallReasons)          \
  X(cuptiPCSamplingGetStallReasons)             \
  X(cuptiPCSamplingSetConfigurationAttribute)   \
  X(cuptiRegisterComputeCrcCallback)            \
  X(cuptiProfilerInitialize)                    \
  X(cuptiDeviceGetChipName)

// These take structures that older headers lack, so a build against those does without them.
#if CUDA_VERSION >= 12020
#define FPPROBE_CUPTI_12_2_FUNCTIONS(X) \
  X(cuptiSassMetricsGetProperties)      \
  X(cuptiSassMetricsSetConfig)          \
  X(cuptiSassMetricsDisable)            \
  X(cuptiSassMetricsEnable)             \
  X(cuptiSassMetricsGetDataProperties)  \
  X(cuptiSassMetricsFlushData)
#else
#define FPPROBE_CUPTI_12_2_FUNCTIONS(X)
#endif
#if CUDA_VERSION >= 13000
#define FPPROBE_CUPTI_13_0_FUNCTIONS(X) X(cuptiSubscribe_v2)
#else
#define FPPROBE_CUPTI_13_0_FUNCTIONS(X)
#endif

struct CuptiApi {
  // `path` is FPPROBE_CUPTI. Throws std::runtime_error, worded for the user, unless it finds a
  // library whose records it can read.
  static CuptiApi Load(const std::string& path, uint32_t driver_version);

  // For a feature in which CUPTI fills the caller's arrays, and so would write past their ends if
  // its structures had grown. Throws std::runtime_error for an older release, or an unchecked one.
  void RequireRelease(uint32_t oldest, std::string_view feature) const;

  // Throws std::runtime_error unless `result` is success.
  void Check(CUptiResult result, std::string_view call) const;

  // The same, for the result of asking to hear of one API function. A CUPTI that is newer than the
  // driver refuses those that the driver lacks, which no program can call.
  void CheckEnabled(CUptiResult result, std::string_view call) const {
    if (!is_ahead_of_driver || result != CUPTI_ERROR_INVALID_PARAMETER) Check(result, call);
  }

  // Calls one of the functions below. Throws std::runtime_error if it fails or is missing.
  template <typename... Parameters, typename... Arguments>
  void Call(std::string_view name, CUptiResult (*function)(Parameters...),
            Arguments... arguments) const {
    Check(function != nullptr ? function(arguments...) : CUPTI_ERROR_API_NOT_IMPLEMENTED, name);
  }

  // Throws std::runtime_error, with the rival's name if CUPTI gives it. After a rival's refusal
  // CUPTI takes no more calls.
  CUpti_SubscriberHandle Subscribe(CUpti_CallbackFunc callback, void* data) const;

  // After Subscribe: whether it is known that no other client has used the library.
  bool WasUnused() const;

  // The API function's name less any _v2 or _ptsz, or empty if there is no such function.
  std::string_view FunctionName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;

  void* library = nullptr;  // From dlopen.
  uint32_t version = 0;
  // The host had loaded it, and so may be using it.
  bool is_hosts = false;
  bool is_ahead_of_driver = false;
  std::optional<uint64_t> threads_before_use;  // Of the process.

#define FPPROBE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT
  FPPROBE_CUPTI_FUNCTIONS(FPPROBE_DECLARE)
  FPPROBE_OPTIONAL_CUPTI_FUNCTIONS(FPPROBE_DECLARE)
#undef FPPROBE_DECLARE
};

#define FPPROBE_CUPTI_CALL(api, name, ...) (api).Call(#name, (api).name, __VA_ARGS__)

// Above every callback id of the driver and runtime domains, with room for newer libraries.
inline constexpr CUpti_CallbackId kCallbackIdLimit = 1280;

}  // namespace fpprobe::inject
