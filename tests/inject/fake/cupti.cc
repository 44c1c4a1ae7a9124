// As much of CUPTI as the recorder needs. The environment makes it misbehave:
//   FAKE_CUPTI_FAILS=FUNCTION   that function fails
//   FAKE_CUPTI_ERROR=NUMBER     with that error
//   FAKE_CUPTI_VERSION=NUMBER   it claims that version
//   FAKE_CUPTI_RIVAL=1          another tool has subscribed
//   FAKE_CUPTI_LACKS=NUMBER     the driver lacks the function with that callback id
//   FAKE_CUPTI_DROPS=NUMBER     it drops that many records
//   FAKE_CUPTI_INSERTS=OFFSET   its kernel records have eight new bytes there
//   FAKE_CUPTI_REGRIDS=KERNEL   that kernel's records have another grid than its launches
//   FAKE_CUPTI_THREAD=1         its first client makes it start a thread
//   FAKE_CUPTI_WSL=1            its clock is CLOCK_MONOTONIC_RAW, unless it is given another
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>
#include <utility>

#include "inject/cuda/cupti_api.h"
#include "tests/inject/fake/events.h"

namespace fpprobe::fake {
namespace {

struct CuptiState {
  const pid_t owner = getpid();
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::array<std::atomic<bool>, CUPTI_ACTIVITY_KIND_COUNT> kinds{};
  std::atomic<uint64_t> kernel_switch_offs = 0;
  std::array<std::atomic<bool>, inject::kCallbackIdLimit> recorded_driver_calls{};
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = nullptr;
  bool subscribed_by_v2 = false;
  std::atomic<int> deliveries = 0;  // Under way.
  std::mutex mutex;
  std::deque<ActivityRecord> records;
};

// Never destroyed, because the recorder flushes at exit.
CuptiState& Cupti() {
  static auto* const state = new CuptiState;
  return *state;
}

uint32_t NumberIn(const char* variable, uint32_t otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::strtoul(value, nullptr, 10) : otherwise;
}

uint64_t ReadingOf(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

uint64_t CuptiNs() {
  if (Cupti().clock != nullptr) return Cupti().clock();
  return ReadingOf(NumberIn("FAKE_CUPTI_WSL", 0) != 0 ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME);
}

const bool kOnWsl = NumberIn("FAKE_CUPTI_WSL", 0) != 0;
const uint32_t kInsertedAt = NumberIn("FAKE_CUPTI_INSERTS", 0);
const char* const kRegridded = std::getenv("FAKE_CUPTI_REGRIDS");

void Distort(inject::KernelRecord& kernel) {
  if (kOnWsl) {
    const uint64_t offset_ns = CuptiNs() - ReadingOf(CLOCK_REALTIME);
    kernel.start += offset_ns;
    kernel.end += offset_ns;
  }
  if (kRegridded != nullptr && std::strcmp(kernel.name, kRegridded) == 0) ++kernel.gridX;
  if (kInsertedAt == 0) return;
  constexpr uint64_t kNewField = 0x1234;
  char* place = reinterpret_cast<char*>(&kernel) + kInsertedAt;
  std::memmove(place + sizeof(kNewField), place, sizeof(kernel) - kInsertedAt - sizeof(kNewField));
  std::memcpy(place, &kNewField, sizeof(kNewField));
}

void DeliverRecords() {
  ++Cupti().deliveries;
  std::deque<ActivityRecord> records;
  {
    const std::lock_guard lock(Cupti().mutex);
    records.swap(Cupti().records);
  }
  while (!records.empty()) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    Cupti().request(&buffer, &size, &most_records);
    size_t used = 0;
    for (; !records.empty() && used + sizeof(ActivityRecord) <= size; records.pop_front()) {
      if (records.front().any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        Distort(records.front().kernel);
      std::memcpy(buffer + used, &records.front(), sizeof(ActivityRecord));
      used += sizeof(ActivityRecord);
    }
    Cupti().complete(nullptr, 0, buffer, size, used);
  }
  --Cupti().deliveries;
}

void NoteClient() {
  static std::atomic<bool> had_client = false;
  if (!had_client.exchange(true) && NumberIn("FAKE_CUPTI_THREAD", 0) != 0)
    std::thread(pause).detach();
}

void Announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CuptiState& cupti = Cupti();
  if (cupti.subscriber != nullptr && cupti.callbacks.contains({domain, id})) {
    cupti.subscriber(cupti.subscriber_data, domain, id, data);
  }
}

}  // namespace

CUptiResult OutcomeOf(std::string_view function) {
  const char* failing = std::getenv("FAKE_CUPTI_FAILS");
  if (failing == nullptr || function != failing) return CUPTI_SUCCESS;
  return static_cast<CUptiResult>(NumberIn("FAKE_CUPTI_ERROR", CUPTI_ERROR_UNKNOWN));
}

uint64_t KernelSwitchOffs() { return Cupti().kernel_switch_offs; }

uint32_t NextCorrelation() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

void AnnounceResource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  Announce(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void AnnounceCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  Announce(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void QueueActivity(const ActivityRecord& record) {
  if (record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && IsCapturing()) return;
  const bool singled_out = record.any.kind == CUPTI_ACTIVITY_KIND_DRIVER &&
                           Cupti().recorded_driver_calls.at(record.call.cbid);
  if (getpid() != Cupti().owner || !(singled_out || Cupti().kinds.at(record.any.kind))) return;
  std::unique_lock lock(Cupti().mutex);
  Cupti().records.push_back(record);
  // Full buffers are delivered without a flush.
  constexpr size_t kRecordsInABuffer = 4096;
  if (Cupti().records.size() < kRecordsInABuffer) return;
  lock.unlock();
  DeliverRecords();
}

void AwaitRecords() {
  DeliverRecords();
  while (Cupti().deliveries != 0) std::this_thread::yield();
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = NumberIn("FAKE_CUPTI_VERSION", CUPTI_API_VERSION);
  return OutcomeOf("cuptiGetVersion");
}

CUptiResult cuptiGetTimestamp(uint64_t* time_ns) {
  *time_ns = CuptiNs();
  return OutcomeOf("cuptiGetTimestamp");
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  Cupti().clock = clock;
  return OutcomeOf("cuptiActivityRegisterTimestampCallback");
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  if (result != CUPTI_ERROR_UNKNOWN) return CUPTI_ERROR_INVALID_PARAMETER;
  *text = "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define FPPROBE_NAMED(function) \
  { CUPTI_DRIVER_TRACE_CBID_##function, #function }
  static const auto& names =
      *new std::map<uint32_t, const char*>{FPPROBE_NAMED(cuCtxGetCurrent),
                                           FPPROBE_NAMED(cuCtxSynchronize),
                                           FPPROBE_NAMED(cuDevicePrimaryCtxReset_v2),
                                           FPPROBE_NAMED(cuDevicePrimaryCtxRetain),
                                           FPPROBE_NAMED(cuEventCreate),
                                           FPPROBE_NAMED(cuEventRecord),
                                           FPPROBE_NAMED(cuGraphAddKernelNode_v2),
                                           FPPROBE_NAMED(cuGraphExecDestroy),
                                           FPPROBE_NAMED(cuGraphExecKernelNodeSetParams_v2),
                                           FPPROBE_NAMED(cuGraphInstantiateWithFlags),
                                           FPPROBE_NAMED(cuGraphLaunch),
                                           FPPROBE_NAMED(cuLaunchKernel),
                                           FPPROBE_NAMED(cuMemAllocManaged),
                                           FPPROBE_NAMED(cuMemcpyHtoD_v2),
                                           FPPROBE_NAMED(cuModuleLoadData)};
#undef FPPROBE_NAMED
  *name = nullptr;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) *name = NameOfRareCall(id);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && names.contains(id)) *name = names.at(id);
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020) {
    *name = "cudaMalloc_v3020";
  }
  return *name != nullptr ? OutcomeOf("cuptiGetCallbackName") : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback,
                           void* data) {
  NoteClient();
  if (NumberIn("FAKE_CUPTI_RIVAL", 0) != 0 || Cupti().subscriber != nullptr) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  Cupti().subscriber = callback;
  Cupti().subscriber_data = data;
  return OutcomeOf("cuptiSubscribe");
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                              void* data, CUpti_SubscriberParams* parameters) {
  std::snprintf(parameters->oldSubscriberName, parameters->oldSubscriberSize, "Made-up Profiler");
  Cupti().subscribed_by_v2 = true;
  return cuptiSubscribe(handle, callback, data);
}

CUptiResult cuptiGetDeviceId(CUcontext /*context*/, uint32_t* device) {
  *device = 0;
  return OutcomeOf("cuptiGetDeviceId");
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
  Cupti().recorded_driver_calls.at(id) = enable != 0;
  return OutcomeOf("cuptiActivityEnableDriverApi");
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId /*id*/, uint8_t /*enable*/) {
  return OutcomeOf("cuptiActivityEnableRuntimeApi");
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/, uint32_t /*count*/) {
  return OutcomeOf("cuptiActivityConfigureUnifiedMemoryCounter");
}

CUptiResult cuptiEnableCallback(uint32_t /*enable*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (id == NumberIn("FAKE_CUPTI_LACKS", 0)) return CUPTI_ERROR_INVALID_PARAMETER;
  Cupti().callbacks.emplace(domain, id);
  return OutcomeOf("cuptiEnableCallback");
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  Cupti().request = request;
  Cupti().complete = complete;
  return OutcomeOf("cuptiActivityRegisterCallbacks");
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  NoteClient();
  if (Cupti().subscribed_by_v2 && NumberIn("FAKE_CUPTI_VERSION", 0) >= 130300)
    return CUPTI_ERROR_NOT_COMPATIBLE;
  const auto is_on = [](CUpti_ActivityKind other) { return Cupti().kinds.at(other).load(); };
  if ((kind == CUPTI_ACTIVITY_KIND_KERNEL && is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) ||
      (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && is_on(CUPTI_ACTIVITY_KIND_KERNEL))) {
    return CUPTI_ERROR_NOT_COMPATIBLE;
  }
  Cupti().kinds.at(kind) = true;
  return OutcomeOf("cuptiActivityEnable");
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (const CUptiResult result = OutcomeOf("cuptiActivityDisable"); result != CUPTI_SUCCESS) {
    return result;
  }
  Cupti().kinds.at(kind) = false;
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ++Cupti().kernel_switch_offs;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  Cupti().subscriber = nullptr;
  Cupti().callbacks.clear();
  return OutcomeOf("cuptiUnsubscribe");
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(ActivityRecord);
  if (next == buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return OutcomeOf("cuptiActivityGetNextRecord");
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* dropped) {
  static std::atomic<uint32_t> unreported = NumberIn("FAKE_CUPTI_DROPS", 0);
  *dropped = unreported.exchange(0);
  return OutcomeOf("cuptiActivityGetNumDroppedRecords");
}

CUptiResult cuptiActivityFlushAll(uint32_t /*flags*/) {
  // The real one hangs in a forked child.
  if (getpid() != Cupti().owner) std::abort();
  DeliverRecords();
  return OutcomeOf("cuptiActivityFlushAll");
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace fpprobe::fake
