#include "inject/replay/program_memory.h"

#include <array>
#include <cstring>
#include <span>

#include "inject/replay/outcome.h"

namespace fpprobe::inject {
namespace {

// Null if the memory is this GPU's alone.
const char* WhyNotPrivate(const DriverApi& driver, CUdeviceptr address) {
  unsigned type = 0;
  unsigned managed = 0;
  int owner = -1;
  unsigned access = 0;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
  std::array<void*, 4> values = {&type, &managed, &owner, &access};
  driver.cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  CUdevice device = 0;
  driver.cuCtxGetDevice(&device);
  if (managed != 0) return "it writes managed memory, which the host can see meanwhile";
  if (type == CU_MEMORYTYPE_HOST) return "it writes mapped host memory";
  if (type != CU_MEMORYTYPE_DEVICE) return "it writes memory that is in no allocation of the GPU's";
  if (access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ) return "it writes read-only memory";
  return owner == device ? nullptr : "it writes another GPU's memory";
}

// Each parameter, or all in one.
std::vector<std::span<const char>> ArgumentsOf(const DriverApi& driver, const LaunchCall& call,
                                               CUfunction function) {
  std::vector<std::span<const char>> arguments;
  size_t offset = 0;
  size_t size = 0;
  while (*call.parameters != nullptr &&
         driver.cuFuncGetParamInfo(function, arguments.size(), &offset, &size) == CUDA_SUCCESS) {
    arguments.emplace_back(static_cast<const char*>((*call.parameters)[arguments.size()]), size);
  }
  const char* buffer = nullptr;
  size = 0;
  for (void** item = *call.extra; item != nullptr && *item != CU_LAUNCH_PARAM_END; item += 2) {
    if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(item[1]);
    if (*item == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(item[1]);
  }
  if (buffer != nullptr) arguments.emplace_back(buffer, size);
  return arguments;
}

}  // namespace

std::optional<AddressRange> PrivateAllocationAt(const DriverApi& driver, CUdeviceptr address) {
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (WhyNotPrivate(driver, address) != nullptr ||
      driver.cuMemGetAddressRange(&base, &bytes, address) != CUDA_SUCCESS ||
      address - base >= bytes) {
    return std::nullopt;
  }
  return AddressRange{base, base + bytes};
}

std::vector<AddressRange> AllocationsInArguments(const DriverApi& driver, const LaunchCall& call,
                                                 CUfunction function) {
  std::vector<AddressRange> allocations;
  for (const std::span<const char> argument : ArgumentsOf(driver, call, function)) {
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= argument.size(); at += sizeof(CUdeviceptr)) {
      CUdeviceptr word = 0;
      std::memcpy(&word, &argument[at], sizeof(word));
      if (const auto found = PrivateAllocationAt(driver, word)) allocations.push_back(*found);
    }
  }
  return allocations;
}

std::vector<AddressRange> AllocationsUnder(const DriverApi& driver, const AddressRange& stores) {
  const auto at_end = [&](CUdeviceptr address) {
    if (const auto found = PrivateAllocationAt(driver, address)) return *found;
    const char* reason = WhyNotPrivate(driver, address);
    throw ReplayRefusal(reason != nullptr ? reason : "it writes outside its allocations");
  };
  std::vector allocations = {at_end(stores.end - 1), at_end(stores.begin)};
  // One array can be many mappings, as in PyTorch's expandable segments.
  while (allocations.back().end < allocations.front().begin) {
    const auto next = PrivateAllocationAt(driver, allocations.back().end);
    if (!next) break;
    allocations.push_back(*next);
  }
  return allocations;
}

}  // namespace fpprobe::inject
