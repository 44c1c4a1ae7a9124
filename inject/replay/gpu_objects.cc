#include "inject/replay/gpu_objects.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "inject/code/module_registry.h"
#include "inject/host/proc_files.h"
#include "inject/replay/outcome.h"

namespace fpprobe::inject {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

uint64_t NumberAfter(const char* path, std::string_view label, uint64_t otherwise) {
  const std::string text = ReadStartOf(path, 4096);
  const size_t found = text.find(label);
  if (found == std::string::npos) return otherwise;
  const char* start = text.c_str() + found + label.size();
  char* end = nullptr;
  const uint64_t number = std::strtoull(start, &end, 10);
  return end != start ? number : otherwise;
}

// Pinned memory can't be paged out, and a process that takes too much is killed.
uint64_t SpareHostBytes() {
  const uint64_t limit = NumberAfter("/sys/fs/cgroup/memory.max", "", UINT64_MAX);
  const uint64_t used = NumberAfter("/sys/fs/cgroup/memory.stat", "anon ", 0) +
                        NumberAfter("/sys/fs/cgroup/memory.stat", "shmem ", 0);
  const uint64_t available = NumberAfter("/proc/meminfo", "MemAvailable:", 0) * 1024;
  return std::min(available, limit - std::min(limit, used)) / 2;
}

}  // namespace

Owned<CUstream> NewStream(const DriverApi& driver) {
  CUstream stream = nullptr;
  driver.Check(driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  return {stream, driver.cuStreamDestroy};
}

Owned<CUevent> NewEvent(const DriverApi& driver) {
  CUevent event = nullptr;
  driver.Check(driver.cuEventCreate(&event, CU_EVENT_DEFAULT), "cuEventCreate");
  return {event, driver.cuEventDestroy};
}

Owned<CUmodule> CompilePtx(const DriverApi& driver, const std::string& text) {
  std::array<char, 512> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  ModuleRegistry::SetLoadingOwnModule(true);
  const CUresult result = driver.cuModuleLoadDataEx(&module, text.c_str(), options.size(),
                                                    options.data(), values.data());
  ModuleRegistry::SetLoadingOwnModule(false);
  if (result != CUDA_SUCCESS && log[0] != '\0') throw DriverError(SplitAt(log.data(), '\n')[0]);
  driver.Check(result, "cuModuleLoadDataEx");
  return {module, driver.cuModuleUnload};
}

CUfunction FunctionIn(const DriverApi& driver, CUmodule module, const std::string& name) {
  CUfunction function = nullptr;
  driver.Check(driver.cuModuleGetFunction(&function, module, name.c_str()), "cuModuleGetFunction");
  driver.Check(driver.cuFuncLoad(function), "cuFuncLoad");
  return function;
}

uint64_t SpareDeviceBytes(const DriverApi& driver) {
  // For the variants' code and local memory, and the smallest buffers.
  constexpr uint64_t kReserve = 512 * kMebibyte;
  size_t free = 0;
  size_t total = 0;
  driver.Check(driver.cuMemGetInfo(&free, &total), "cuMemGetInfo");
  return free - std::min(free, kReserve);
}

GpuBuffer::GpuBuffer(const DriverApi& driver, uint64_t bytes) {
  // Less would share a page with the program's allocations, and its next one might then not be
  // zero, as many programs wrongly count on.
  constexpr uint64_t kPage = 2 * kMebibyte;
  const uint64_t whole_pages = (bytes / kPage + 1) * kPage;
  if (CUdeviceptr address = 0; whole_pages <= std::max(SpareDeviceBytes(driver), kPage) &&
                               driver.cuMemAlloc(&address, whole_pages) == CUDA_SUCCESS) {
    memory_ = {reinterpret_cast<void*>(address), [&driver](void* memory) {
                 return driver.cuMemFree(reinterpret_cast<CUdeviceptr>(memory));
               }};
    return;
  }
  void* memory = nullptr;
  if (whole_pages > SpareHostBytes() ||
      driver.cuMemHostAlloc(&memory, whole_pages, CU_MEMHOSTALLOC_DEVICEMAP) != CUDA_SUCCESS) {
    throw ReplayRefusal("neither the GPU nor the host has room for a copy of what it writes");
  }
  memory_ = {memory, driver.cuMemFreeHost};
}

}  // namespace fpprobe::inject
