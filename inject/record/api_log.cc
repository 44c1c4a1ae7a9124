#include "inject/record/api_log.h"

#include <algorithm>
#include <array>

#include "inject/cuda/call_kinds.h"

namespace fpprobe::inject {
namespace {

// These only read a value that the calling thread has at hand. Frameworks make ten of them for each
// launch, and recording one takes longer than making it.
constexpr auto kTrivialCalls = std::to_array<std::string_view>({
    "__cudaPopCallConfiguration",
    "__cudaPushCallConfiguration",
    "cuCtxGetCurrent",
    "cuCtxGetDevice",
    "cuCtxGetId",
    "cuCtxPopCurrent",
    "cuCtxPushCurrent",
    "cuCtxSetCurrent",
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxGetState",
    "cuFuncGetAttribute",
    "cuFuncGetName",
    "cuGetErrorName",
    "cuGetErrorString",
    "cuGetProcAddress",
    "cuKernelGetAttribute",
    "cuKernelGetName",
    "cuStreamGetCaptureInfo",
    "cuStreamGetCtx",
    "cuStreamGetPriority",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
    "cudaGetDevice",
    "cudaGetErrorName",
    "cudaGetErrorString",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaStreamGetCaptureInfo",
    "cudaStreamGetPriority",
    "cudaStreamIsCapturing",
});

}  // namespace

bool IsTrivialCall(std::string_view name) {
  return std::ranges::find(kTrivialCalls, name) != kTrivialCalls.end();
}

void ApiLog::WatchEntries(CallRouter& router) {
  LaunchCalls::WatchEntries(router);
  router.OnEnterIf([](std::string_view name) { return !IsTrivialCall(name); },
                   [this](CUpti_CallbackId id, const CUpti_CallbackData& call) {
                     recent_calls_.Note(call.correlationId, id);
                   });
}

bool ApiLog::IsOwnCall(const CUpti_ActivityAPI& record) {
  if (record.kind != CUPTI_ACTIVITY_KIND_DRIVER) return false;
  // The program made one call, so any further record of the same function is fpprobe's too.
  return recent_calls_.Find(record.correlationId) &&
         !recent_calls_.Replace(record.correlationId, record.cbid, 0);
}

void ApiLog::AskForRecords(bool on) const {
  // With a whole kind switched on, CUPTI takes time over every call, even one that it is told to
  // leave out. So the calls are asked for one by one, where CUPTI is new enough for that.
  const auto ask = [&](CUpti_ActivityKind kind, CUpti_CallbackDomain domain, auto enable,
                       std::string_view call) {
    if (enable == nullptr) {
      return on ? FPPROBE_CUPTI_CALL(cupti_, cuptiActivityEnable, kind)
                : FPPROBE_CUPTI_CALL(cupti_, cuptiActivityDisable, kind);
    }
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
      const std::string_view name = cupti_.FunctionName(domain, id);
      if (name.empty() || IsTrivialCall(name) || IsKernelLaunch(name)) continue;
      cupti_.CheckEnabled(enable(id, on ? 1 : 0), call);
    }
  };
  ask(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API, cupti_.cuptiActivityEnableDriverApi,
      "cuptiActivityEnableDriverApi");
  ask(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API,
      cupti_.cuptiActivityEnableRuntimeApi, "cuptiActivityEnableRuntimeApi");
}

const ApiLog::Function& ApiLog::FunctionOf(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const auto [found, added] = functions_.try_emplace({domain, id});
  if (added) {
    const std::string_view name = cupti_.FunctionName(domain, id);
    if (!IsTrivialCall(name)) {
      found->second = {writer_.InternName(name.empty() ? "unknown" : name), IsKernelLaunch(name)};
    }
  }
  return found->second;
}

void ApiLog::Add(const CUpti_ActivityAPI& record) {
  if (IsOwnCall(record)) return;
  const Function& function =
      FunctionOf(record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                           : CUPTI_CB_DOMAIN_RUNTIME_API,
                 record.cbid);
  // With whole kinds on, launches would come twice.
  if (function.launches) return;
  Append(function.name_id, record.start, record.end, record.threadId, record.correlationId);
}

void ApiLog::Append(uint32_t name_id, uint64_t start_ns, uint64_t end_ns, uint32_t thread,
                    uint32_t correlation) {
  // A call without an end was still in progress at exit.
  if (name_id == 0 || start_ns == 0 || end_ns < start_ns) return;
  batch_.name_ids.Add(name_id);
  batch_.starts.AddDelta(start_ns);
  batch_.durations.Add(end_ns - start_ns);
  batch_.threads.Add(writer_.NumberThread(thread));
  batch_.correlations.AddDelta(correlation);
}

void ApiLog::Flush() {
  const uint64_t lost = launch_calls_.Drain([&](const LaunchCalls::Call& call) {
    Append(FunctionOf(CUPTI_CB_DOMAIN_DRIVER_API, call.id).name_id, call.start_ns, call.end_ns,
           call.thread, call.correlation);
    const auto& [config_id, stream] = call.untraced;
    if (config_id != 0) launches_.AddUntraced(config_id, call.end_ns, stream, call.correlation);
  });
  writer_.AddLoss("overwritten_launch_calls", lost);
  launches_.Flush();
  if (batch_.name_ids.bytes().empty()) return;
  using F = field::ApiCalls;
  writer_.Add(field::Packet::api_calls, Message<F>()
                                            .Packed(F::name_id, batch_.name_ids)
                                            .Packed(F::start_delta_ns, batch_.starts)
                                            .Packed(F::duration_ns, batch_.durations)
                                            .Packed(F::thread, batch_.threads)
                                            .Packed(F::correlation_delta, batch_.correlations));
  batch_ = {};
}

}  // namespace fpprobe::inject
