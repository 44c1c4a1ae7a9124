// A kernel's stores can only be undone if their memory was saved first, and an edited kernel may
// never end. A fenced kernel is slow, but it stores only where it is allowed to, tells where it
// stored which type, and ends at a deadline.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ptx/kernel.h"

namespace fpprobe::ptx {

// What a store wrote. Each element of a vector or a packed pair is a value of its own.
enum class StoredType : uint8_t {
  kNothing,
  kInteger8,
  kInteger16,
  kInteger32,
  kInteger64,
  kHalf,
  kBfloat16,
  kFloat,
  kDouble,
};

// The structures below are shared with the GPU.

// Empty until it is widened.
struct AddressRange {
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;
};

struct FenceRegion {
  AddressRange allowed;
  // 0, or the address of a StoredType for each byte of `allowed`. A store sets those at the first
  // byte of each of its values.
  uint64_t types = 0;
  // The kernel widens it to cover its stores to this region.
  AddressRange stored;
};

struct FenceControl {
  // The address of the FenceRegions, which are sorted and don't overlap.
  uint64_t regions = 0;
  // The address of an AddressRange for each of the kernel's store sites. A store that lies in no
  // region is left out, and widens its site's range. Such an atomic gives what is in memory.
  uint64_t strays = 0;
  // In the time of %globaltimer. Once it has passed, each thread that is in a loop soon exits.
  uint64_t deadline_ns = 0;
  uint32_t region_count = 0;
  // The kernel sets it when a thread exits for the deadline.
  uint32_t stopped = 0;
  // The kernel sets it, and the thread exits, in place of a trap or a failed assert.
  uint32_t trapped = 0;
};

// The fenced module's global variable that holds its FenceControl.
inline constexpr const char* kFenceVariable = "fpprobe_fence";

struct FencedKernel {
  std::string text;
  size_t store_sites = 0;
};

// It has the kernel's name and parameters, and fits a block of `threads_per_block`. The kernel must
// be reversible: see WhyIrreversible.
FencedKernel Fence(const Kernel& kernel, uint32_t threads_per_block);

}  // namespace fpprobe::ptx
