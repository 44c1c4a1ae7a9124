// Asks the driver what lies behind the addresses that a launch uses.
#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

#include "inject/cuda/driver_api.h"
#include "inject/cuda/launch_call.h"
#include "ptx/fence.h"

namespace fpprobe::inject {

using ptx::AddressRange;

inline uint64_t SizeOf(const AddressRange& range) {
  return range.end > range.begin ? range.end - range.begin : 0;
}

// The allocation, or the mapping, that holds the address. Only if nothing but this GPU can see it.
std::optional<AddressRange> PrivateAllocationAt(const DriverApi& driver, CUdeviceptr address);

// Those that the words of the launch's arguments point into.
std::vector<AddressRange> AllocationsInArguments(const DriverApi& driver, const LaunchCall& call,
                                                 CUfunction function);

// Those at both ends of a range of stores, and their neighbours as far as they touch. Throws
// ReplayRefusal if a store to either end can't be undone.
std::vector<AddressRange> AllocationsUnder(const DriverApi& driver, const AddressRange& stores);

}  // namespace fpprobe::inject
