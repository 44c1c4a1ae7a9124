#include "inject/replay/saved_memory.h"

#include <algorithm>
#include <utility>

namespace fpprobe::inject {
namespace {

std::vector<uint64_t> OffsetsOf(const std::vector<AddressRange>& ranges) {
  constexpr uint64_t kAlignment = 256;
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (const AddressRange& range : ranges) {
    offsets.push_back(end + (range.begin - end) % kAlignment);
    end = offsets.back() + SizeOf(range);
  }
  offsets.push_back(end);
  return offsets;
}

}  // namespace

std::vector<AddressRange> WithoutOverlaps(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> apart;
  for (const AddressRange& range : ranges) {
    if (SizeOf(range) == 0) continue;
    if (!apart.empty() && range.begin < apart.back().end) {
      apart.back().end = std::max(apart.back().end, range.end);
    } else {
      apart.push_back(range);
    }
  }
  return apart;
}

Mirror::Mirror(const DriverApi& driver, std::vector<AddressRange> ranges)
    : ranges_(WithoutOverlaps(std::move(ranges))),
      offsets_(OffsetsOf(ranges_)),
      buffer_(driver, offsets_.back()) {}

CUdeviceptr Mirror::PlaceOf(CUdeviceptr address) const {
  const auto range = std::ranges::upper_bound(ranges_, address, {}, &AddressRange::begin) - 1;
  return buffer_.address() + offsets_[range - ranges_.begin()] + (address - range->begin);
}

void Mirror::Take(ReplayStream& stream) const {
  for (const AddressRange& range : ranges_) {
    stream.Copy(PlaceOf(range.begin), range.begin, SizeOf(range));
  }
}

void Mirror::PutBack(ReplayStream& stream, std::span<const AddressRange> parts) const {
  for (const AddressRange& part : parts) stream.Copy(part.begin, PlaceOf(part.begin), SizeOf(part));
}

Outputs::Outputs(ReplayStream& stream, const std::vector<AddressRange>& ranges)
    : stream_(stream), types_(stream.driver(), ranges), reference_(stream.driver(), ranges) {
  types_.Clear(stream_);
}

std::vector<ptx::FenceRegion> Outputs::RegionsOf(std::span<const AddressRange> saved) const {
  std::vector<ptx::FenceRegion> regions;
  for (AddressRange rest : saved) {
    for (const AddressRange& output : ranges()) {
      if (output.begin < rest.begin || output.end > rest.end) continue;
      regions.push_back({.allowed = {rest.begin, output.begin}});
      regions.push_back({.allowed = output, .types = types_.PlaceOf(output.begin)});
      rest.begin = output.end;
    }
    regions.push_back({.allowed = rest});
  }
  std::erase_if(regions, [](const auto& region) { return SizeOf(region.allowed) == 0; });
  return regions;
}

OutputChange Outputs::CompareWithReference() const {
  std::vector<ReplayStream::Compared> all;
  for (const AddressRange& range : ranges()) {
    all.push_back({.now = range.begin,
                   .before = reference_.PlaceOf(range.begin),
                   .types = types_.PlaceOf(range.begin),
                   .bytes = SizeOf(range)});
  }
  return stream_.Compare(all);
}

}  // namespace fpprobe::inject
