// The made-up driver's captures, green contexts and conditional nodes. The toolkit may be too old
// to declare these calls, so a program makes them by name, and their ids are invented.
#include <algorithm>
#include <array>
#include <atomic>

#include "tests/inject/fake/events.h"
#include "tests/inject/fake/graphs.h"

namespace fpprobe::fake {
namespace {

constexpr CUpti_CallbackId kFirstRareId = 1200;
constexpr std::array kRareCalls = {
    "cuStreamBeginCaptureToCig", "cuStreamEndCaptureToCig", "cuStreamBeginRecaptureToGraph",
    "cuStreamEndCapture",        "cuGreenCtxCreate",        "cuGraphConditionalHandleCreate"};

std::atomic<bool> capturing = false;
std::atomic<bool> in_green_context = false;

}  // namespace

const char* NameOfRareCall(CUpti_CallbackId id) {
  return id - kFirstRareId < kRareCalls.size() ? kRareCalls[id - kFirstRareId] : nullptr;
}

bool IsCapturing() { return capturing; }

void MakeRareCall(std::string_view name) {
  const size_t index = std::ranges::find(kRareCalls, name) - kRareCalls.begin();
  CUstream stream = nullptr;
  CUresult result = CUDA_SUCCESS;
  uint64_t subscriber_slot = 0;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = kRareCalls.at(index),
                          .functionParams = &stream,
                          .functionReturnValue = &result,
                          .correlationData = &subscriber_slot,
                          .correlationId = NextCorrelation()};
  AnnounceCall(kFirstRareId + index, data);
  if (name.starts_with("cuStream")) capturing = name.starts_with("cuStreamBegin");
  if (name == "cuGreenCtxCreate") in_green_context = true;
  data.callbackSite = CUPTI_API_EXIT;
  AnnounceCall(kFirstRareId + index, data);
}

void RecordNewEvent(unsigned flags) {
  auto* event = reinterpret_cast<CUevent>(&capturing);
  const cuEventCreate_params creation{&event, flags};
  MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuEventCreate, &creation, [](uint32_t) {});
  const cuEventRecord_params record{event, nullptr};
  MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, &record, [](uint32_t) {});
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" CUresult cuCtxGetDevResource(CUcontext /*context*/, CUdevResource* resource,
                                        CUdevResourceType type) {
  if (!in_green_context || type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_VALUE;
  resource->sm.smCount = kGreenSms;
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace fpprobe::fake
