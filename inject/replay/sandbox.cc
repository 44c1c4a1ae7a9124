#include "inject/replay/sandbox.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace fpprobe::inject {
namespace {

using namespace std::chrono_literals;
using enum field::VariantFailure;

constexpr ReplayStream::Duration kSurveyPatience = 30s;

// An edit may move an index a little.
AddressRange PaddedWithin(const AddressRange& range, const AddressRange& bounds) {
  constexpr uint64_t kPadding = 64 << 10;
  return {std::max((range.begin - kPadding) / kPadding * kPadding, bounds.begin),
          std::min((range.end / kPadding + 2) * kPadding, bounds.end)};
}

// How much is saved only in case it is written.
uint64_t SpareBytes(const DriverApi& driver) {
  constexpr uint64_t kOnHost = 512 << 20;
  return std::max(SpareDeviceBytes(driver) / 4, kOnHost);
}

}  // namespace

void Sandbox::Save(std::vector<AddressRange> ranges) {
  Restore();
  saved_.reset();
  saved_.emplace(stream_.driver(), std::move(ranges)).Take(stream_);
  stream_.Finish();
}

void Sandbox::Restore() try {
  if (!std::exchange(changed_, false)) return;
  saved_.value().PutBack(stream_, saved_->ranges());
  stream_.Finish();
} catch (const DriverError& error) {
  throw RuinedContext(VARIANT_FAILURE_FAULTED, error.what());
}

void Sandbox::RestoreAfter(const std::function<void()>& work) {
  try {
    work();
  } catch (const RuinedContext&) {
    throw;
  } catch (const std::exception&) {
    stream_.Finish();
    Restore();
    throw;
  }
  Restore();
}

Sandbox::FencedRun Sandbox::RunFenced(const LoadedVariant& fenced,
                                      std::vector<ptx::FenceRegion> regions,
                                      ReplayStream::Duration patience) {
  Restore();
  FencedRun run = {.regions = std::move(regions),
                   .strays = std::vector<AddressRange>(fenced.store_sites)};
  const std::span region_table(run.regions);
  const std::span stray_table(run.strays);
  const GpuBuffer tables(stream_.driver(), region_table.size_bytes() + stray_table.size_bytes());
  ptx::FenceControl control = {.regions = tables.address(),
                               .strays = tables.address() + region_table.size_bytes(),
                               .region_count = static_cast<uint32_t>(region_table.size())};
  stream_.Write(control.regions, region_table);
  stream_.Write(control.strays, stray_table);
  stream_.Write(fenced.fence, std::span(&control, 1));
  if (SizeOf(fenced.counters) != 0) stream_.Clear(fenced.counters.begin, SizeOf(fenced.counters));

  changed_ = true;
  stream_.WriteDeadline(fenced.fence + offsetof(ptx::FenceControl, deadline_ns), patience);
  stream_.Launch(fenced.function);
  stream_.Finish(2 * patience + 5s);

  stream_.Read(region_table, control.regions);
  stream_.Read(stray_table, control.strays);
  stream_.Read(std::span(&control, 1), fenced.fence);
  run.stopped = control.stopped != 0;
  run.trapped = control.trapped != 0;
  std::erase_if(run.strays, [](const AddressRange& range) { return SizeOf(range) == 0; });
  return run;
}

Sandbox::FencedRun Sandbox::SaveUntilNoneStrays(const LoadedVariant& fenced, bool stores_vary) {
  // Each finds at least two more allocations for each store that strays.
  constexpr int kMostRounds = 32;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<AddressRange> ranges = saved_.value().ranges();
    std::vector<ptx::FenceRegion> regions;
    regions.reserve(ranges.size());
    for (const AddressRange& range : ranges) regions.push_back({.allowed = range});
    FencedRun run = RunFenced(fenced, std::move(regions), kSurveyPatience);
    if (run.strays.empty()) return run;

    // fpprobe's own copy must not be taken for a neighbour of the program's allocations.
    Restore();
    saved_.reset();
    const uint64_t spare = SpareBytes(stream_.driver());
    for (const AddressRange& stray : run.strays) {
      for (const AddressRange& whole : AllocationsUnder(stream_.driver(), stray)) {
        // Some frameworks put all their arrays in one allocation, which takes most of the GPU.
        ranges.push_back(stores_vary || SizeOf(whole) <= spare ? whole
                                                               : PaddedWithin(stray, whole));
      }
    }
    Save(std::move(ranges));
  }
  throw ReplayRefusal("it writes to too many allocations");
}

std::vector<AddressRange> Sandbox::Contain(const LoadedVariant& fenced,
                                           std::vector<AddressRange> likely, bool stores_vary) {
  likely = WithoutOverlaps(std::move(likely));
  std::ranges::sort(likely, {}, SizeOf);
  uint64_t room = SpareBytes(stream_.driver());
  std::erase_if(likely, [&](const AddressRange& range) {
    if (SizeOf(range) > room) return true;
    room -= SizeOf(range);
    return false;
  });
  Save(std::move(likely));

  const FencedRun run = SaveUntilNoneStrays(fenced, stores_vary);
  if (run.trapped) throw ReplayRefusal("it fails an assert or traps");
  if (run.stopped) throw ReplayRefusal("it took over 30 s while its stores were checked");
  std::vector<AddressRange> written;
  for (const ptx::FenceRegion& region : run.regions) {
    if (SizeOf(region.stored) == 0) continue;
    written.push_back(stores_vary ? region.allowed : PaddedWithin(region.stored, region.allowed));
  }
  return written;
}

void Sandbox::Survey(const LoadedVariant& fenced, std::vector<AddressRange> likely,
                     bool stores_vary) {
  outputs_.emplace(stream_, Contain(fenced, std::move(likely), stores_vary));
  const ReplayStream::Duration before = stream_.waited();
  if (!RunFenced(fenced, outputs_->RegionsOf(saved_->ranges()), kSurveyPatience).strays.empty()) {
    throw ReplayRefusal("it writes to other allocations each time it runs");
  }
  fenced_time_ = stream_.waited() - before;
}

std::optional<field::VariantFailure> Sandbox::Trial(const LoadedVariant& fenced) {
  const FencedRun run =
      RunFenced(fenced, outputs().RegionsOf(saved_.value().ranges()), 10 * fenced_time_ + 100ms);
  const auto has_uncompared_stores = [](const ptx::FenceRegion& region) {
    return region.types == 0 && SizeOf(region.stored) != 0;
  };
  if (run.stopped) return VARIANT_FAILURE_ENDLESS;
  if (run.trapped) return VARIANT_FAILURE_TRAPPED;
  if (!run.strays.empty() || std::ranges::any_of(run.regions, has_uncompared_stores)) {
    return VARIANT_FAILURE_STRAYED;
  }
  return std::nullopt;
}

uint64_t Sandbox::Time(CUfunction function) {
  changed_ = true;
  // A cap that spills can cost 20 times.
  return stream_.TimeNs(function, 50 * fenced_time_ + 5s);
}

uint64_t Sandbox::Run(CUfunction function) {
  Restore();
  return Time(function);
}

uint64_t Sandbox::RunAgain(CUfunction function) {
  saved_.value().PutBack(stream_, outputs().ranges());
  return Time(function);
}

}  // namespace fpprobe::inject
