// A copy of the memory that a launch may write, from before the launch, and of the outputs that
// others are compared with.
#pragma once

#include <span>
#include <vector>

#include "inject/replay/gpu_objects.h"
#include "inject/replay/program_memory.h"
#include "inject/replay/replay_stream.h"

namespace fpprobe::inject {

// Sorted, and with no byte twice. Ranges that touch stay apart, since one copy can't span two
// allocations.
std::vector<AddressRange> WithoutOverlaps(std::vector<AddressRange> ranges);

// Ranges of the program's memory, laid out one after another in a buffer of fpprobe's.
class Mirror {
 public:
  Mirror(const DriverApi& driver, std::vector<AddressRange> ranges);

  const std::vector<AddressRange>& ranges() const { return ranges_; }
  // Where the buffer has that byte of one of the ranges. It is aligned as the original.
  CUdeviceptr PlaceOf(CUdeviceptr address) const;

  // These queue copies. Each of `parts` is within one of the ranges.
  void Take(ReplayStream& stream) const;
  void PutBack(ReplayStream& stream, std::span<const AddressRange> parts) const;
  void Clear(ReplayStream& stream) const { stream.Clear(buffer_.address(), offsets_.back()); }

 private:
  const std::vector<AddressRange> ranges_;
  const std::vector<uint64_t> offsets_;  // Of each range, and then of the end.
  const GpuBuffer buffer_;
};

// The parts of the saved memory in which the launch was seen to store.
class Outputs {
 public:
  Outputs(ReplayStream& stream, const std::vector<AddressRange>& ranges);

  const std::vector<AddressRange>& ranges() const { return types_.ranges(); }
  // The saved ranges, cut so that the outputs are regions of their own, with types.
  std::vector<ptx::FenceRegion> RegionsOf(std::span<const AddressRange> saved) const;

  void TakeAsReference() const { reference_.Take(stream_); }
  OutputChange CompareWithReference() const;

 private:
  ReplayStream& stream_;
  const Mirror types_;
  const Mirror reference_;
};

}  // namespace fpprobe::inject
