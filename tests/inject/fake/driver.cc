// As much of the CUDA driver as the recorder and fake_host need. It runs no kernel, but some
// names have a meaning: "Faulty" spoils the context, "Endless" never ends, and "Waiting" ends only
// when "Releasing" is launched. The environment changes it:
//   FAKE_DRIVER_VERSION=N      it claims that version
//   FAKE_DRIVER_SMS=N          the GPU has that many SMs; otherwise the driver won't say
//   FAKE_DRIVER_STAYS_BUSY=1   after a launch, streams are busy until the host waits
//   FAKE_DRIVER_SLOW_TWINS=1   twins take twice as long as their kernels
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>

#include "sass/rewrite/twin_name.h"
#include "tests/inject/fake/events.h"
#include "tests/inject/fake/graphs.h"
#include "tests/inject/fake/handles.h"
#include "tests/inject/fake/twin_support.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
struct CUctx_st {};

namespace fpprobe::fake {
namespace {

CUctx_st the_context;
std::atomic<CUresult> sticky_error = CUDA_SUCCESS;
std::atomic<bool> kernel_is_waiting = false;
std::atomic<bool> streams_are_busy = false;
// Not a local static: threads that wait at its guard can have their errno changed.
const bool kStaysBusy = std::getenv("FAKE_DRIVER_STAYS_BUSY") != nullptr;

// The real driver would hang.
void AbortIfAKernelIsWaiting() {
  if (kernel_is_waiting) std::abort();
}

uint64_t TimeNs() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds{1};
}

ActivityRecord BlankRecord(CUpti_ActivityKind kind) {
  ActivityRecord record;
  std::memset(&record, 0, sizeof(record));
  record.any.kind = kind;
  return record;
}

// Runs `body`, which is given the call's correlation id, between the callbacks of an API call.
template <typename Body>
CUresult TracedCall(CUpti_CallbackId id, const void* parameters, const Body& body) {
  CUresult result = sticky_error;
  uint64_t subscriber_slot = 0;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .context = &the_context,
                          .correlationData = &subscriber_slot,
                          .correlationId = NextCorrelation()};
  cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &data.functionName);
  ActivityRecord record = BlankRecord(CUPTI_ACTIVITY_KIND_DRIVER);
  record.call.cbid = id;
  record.call.correlationId = data.correlationId;
  record.call.start = TimeNs();
  AnnounceCall(id, data);
  if (result == CUDA_SUCCESS) body(data.correlationId);
  data.callbackSite = CUPTI_API_EXIT;
  AnnounceCall(id, data);
  record.call.end = TimeNs();
  QueueActivity(record);
  return result;
}

// A cubin ends with its tables of sections and segments. Anything else counts as a text.
size_t SizeOfImage(const char* image) {
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return std::strlen(image);
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

ActivityRecord RecordOfLaunch(const cuLaunchKernel_params& launch, uint32_t correlation) {
  ActivityRecord record = BlankRecord(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  inject::KernelRecord& kernel = record.kernel;
  kernel.name = launch.f->name.c_str();
  kernel.correlationId = correlation;
  kernel.start = TimeNs();
  kernel.end = kernel.start + kNsPerBlock * launch.gridDimX * launch.gridDimY * launch.gridDimZ;
  if (sass::TagOfTwin(launch.f->name) && std::getenv("FAKE_DRIVER_SLOW_TWINS") != nullptr) {
    kernel.end += kernel.end - kernel.start;
  }
  if (launch.f->name == "Endless") kernel.end = 0;
  kernel.gridX = launch.gridDimX;
  kernel.gridY = launch.gridDimY;
  kernel.gridZ = launch.gridDimZ;
  kernel.blockX = launch.blockDimX;
  kernel.blockY = launch.blockDimY;
  kernel.blockZ = launch.blockDimZ;
  kernel.dynamicSharedMemory = launch.sharedMemBytes;
  return record;
}

}  // namespace

CUresult MakeTracedCall(CUpti_CallbackId id, const void* parameters,
                        const std::function<void(uint32_t)>& body) {
  return TracedCall(id, parameters, body);
}

void RunGraphNode(const cuLaunchKernel_params& launch, uint32_t correlation, uint64_t node_id) {
  RunIfTwin(launch);
  ActivityRecord record = RecordOfLaunch(launch, correlation);
  record.kernel.graphId = 1;
  record.kernel.graphNodeId = node_id;
  QueueActivity(record);
  if (kStaysBusy) streams_are_busy = true;
}

void RunUnannouncedGraph(CUfunction function) {
  ActivityRecord record = RecordOfLaunch({function, 1, 1, 1, 1, 1, 1}, NextCorrelation());
  record.kernel.graphId = 1;
  for (int node = 0; node < 1000; ++node) QueueActivity(record);
}

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  [[maybe_unused]] static const int once =
      std::atexit([] { sticky_error = CUDA_ERROR_DEINITIALIZED; });
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    void* library = dlopen(path, RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
    if (entry == nullptr || reinterpret_cast<int (*)()>(entry)() == 0) return CUDA_ERROR_UNKNOWN;
  }
  AnnounceResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, {});
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  const char* other = std::getenv("FAKE_DRIVER_VERSION");
  *version = other != nullptr ? std::atoi(other) : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::snprintf(name, size, "%s", kDeviceName);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  const char* sms = std::getenv("FAKE_DRIVER_SMS");
  if (sms != nullptr && attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) {
    *value = std::atoi(sms);
    return CUDA_SUCCESS;
  }
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return *value != 0 || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const cuDevicePrimaryCtxRetain_params parameters{context, device};
  return TracedCall(
      CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, &parameters, [&](uint32_t /*correlation*/) {
        *context = &the_context;
        AnnounceResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, {.context = &the_context});
      });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return TracedCall(
      CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2, &device, [](uint32_t /*correlation*/) {
        AnnounceResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, {.context = &the_context});
      });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream /*stream*/, CUcontext* context) {
  *context = &the_context;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice /*device*/) {
  std::snprintf(id, size, "%s", kBusId);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream /*stream*/) {
  return kernel_is_waiting || streams_are_busy ? CUDA_ERROR_NOT_READY : sticky_error.load();
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const cuModuleLoadData_params parameters{module, image};
  return TracedCall(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, &parameters, [&](uint32_t id) {
    AbortIfAKernelIsWaiting();
    const auto* bytes = static_cast<const char*>(image);
    // As with the real driver, the bytes are gone once the callback has returned.
    std::string copy(bytes, SizeOfImage(bytes));
    *module = new CUmod_st{copy};
    CUpti_ModuleResourceData loaded{
        .moduleId = id, .cubinSize = copy.size(), .pCubin = copy.data()};
    AnnounceResource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                     {.context = &the_context, .resourceDescriptor = &loaded});
    std::ranges::fill(copy, 0);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const std::lock_guard lock(module->mutex);
  *function = &module->functions.try_emplace(name, CUfunc_st{module, name}).first->second;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  *name = function->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = function->module;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  cuLaunchKernel_params launch{function, grid_x,       grid_y, grid_z,    block_x, block_y,
                               block_z,  shared_bytes, stream, arguments, extra};
  const CUresult result =
      TracedCall(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &launch, [&](uint32_t correlation) {
        // Its record says that its log can be read.
        RunIfTwin(launch);
        QueueActivity(RecordOfLaunch(launch, correlation));
        QueuePcSamples(launch.f->module->cubin, launch.f->name);
        if (kStaysBusy) streams_are_busy = true;
        if (launch.f->name == "Faulty") sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
        if (launch.f->name == "Waiting") kernel_is_waiting = true;
        if (launch.f->name == "Releasing") kernel_is_waiting = false;
      });
  // A subscriber that replaces the function or its arguments must put them back.
  if (launch.f != function || launch.kernelParams != arguments || launch.extra != extra)
    std::abort();
  return result;
}

// Long enough for the recorder to take it for a wait.
CUresult cuCtxSynchronize() {
  return TracedCall(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr,
                    [](uint32_t /*correlation*/) {
                      AbortIfAKernelIsWaiting();
                      std::this_thread::sleep_for(std::chrono::milliseconds(2));
                      streams_are_busy = false;
                    });
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  AbortIfAKernelIsWaiting();
  return sticky_error;
}

// The memory goes to the GPU and back at once.
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  const cuMemAllocManaged_params parameters{address, bytes, flags};
  return TracedCall(
      CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, &parameters, [&](uint32_t /*correlation*/) {
        for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
                                CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH}) {
          ActivityRecord record = BlankRecord(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
          record.migration.counterKind = kind;
          record.migration.value = bytes;
          record.migration.start = TimeNs();
          record.migration.end = record.migration.start + bytes;
          QueueActivity(record);
        }
      });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  const cuMemcpyHtoD_v2_params parameters{to, from, bytes};
  return TracedCall(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, &parameters,
                    [&](uint32_t correlation) {
                      ActivityRecord record = BlankRecord(CUPTI_ACTIVITY_KIND_MEMCPY);
                      record.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
                      record.copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
                      record.copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
                      record.copy.bytes = bytes;
                      record.copy.correlationId = correlation;
                      record.copy.start = TimeNs();
                      record.copy.end = record.copy.start + bytes;
                      QueueActivity(record);
                    });
}

}  // extern "C"
}  // namespace fpprobe::fake
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
