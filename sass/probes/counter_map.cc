#include "sass/probes/counter_map.h"

#include <algorithm>
#include <bit>

#include "sass/isa/hardware.h"

namespace fpprobe::sass {

void CounterMap::LayOut() {
  // A copy for each multiprocessor, as long as reading them back stays cheap.
  constexpr uint32_t kMostCopies = 128;
  constexpr uint32_t kFewestCopies = 4;
  constexpr uint32_t kCountersInAll = (256 << 10) / sizeof(uint64_t);
  constexpr uint32_t kCountersPerLine = 128 / sizeof(uint64_t);
  // An odd number of cache lines spreads the copies over the slices of the L2.
  stride = ((counters + kCountersPerLine - 1) / kCountersPerLine | 1) * kCountersPerLine;
  copies = std::clamp(std::bit_floor(kCountersInAll / stride), kFewestCopies, kMostCopies);
}

std::vector<uint64_t> CounterMap::Totals(std::span<const uint64_t> memory) const {
  std::vector<uint64_t> totals(counters);
  for (size_t copy = 0; copy < copies; ++copy) {
    for (size_t i = 0; i < counters; ++i) totals[i] += memory[copy * stride + i];
  }
  return totals;
}

ExecutedCounts CounterMap::Interpret(std::span<const uint64_t> totals) const {
  const auto total = [&](std::optional<uint32_t> counter) {
    return counter ? totals[*counter] : 0;
  };
  const auto threads_in = [&](const Run& run) {
    return totals[run.counter] * kWarpLanes - totals[run.counter + 1];
  };
  ExecutedCounts counts{.values_checked = values_checked};
  for (const Run& run : runs) {
    if (totals[run.counter] == 0) continue;
    counts.runs.push_back({run.address, run.instructions, totals[run.counter], threads_in(run)});
  }
  for (const Guard& guard : guards) {
    const Run& run = runs[guard.run];
    if (totals[run.counter] == 0) continue;
    const uint64_t counted =
        guard.falls_into_next_run ? threads_in(runs[guard.run + 1]) : total(guard.counter);
    counts.guards.push_back({guard.address, guard.inverted ? threads_in(run) - counted : counted});
  }
  for (const Values& site : values) {
    ByEvent<uint64_t> events{};
    for (const auto& [event, index] : site.counters) events.Of(event) += totals[index];
    if (events != ByEvent<uint64_t>{})
      counts.values.push_back({site.address, events, site.kept_only});
  }
  for (const Access& access : accesses) {
    const std::span<const uint64_t> sums = totals.subspan(access.counter);
    if (sums[Access::kRequests] == 0) continue;
    counts.accesses.push_back(
        {access.address, sums[Access::kRequests], sums[Access::kThreads], sums[Access::kSpread]});
  }
  return counts;
}

}  // namespace fpprobe::sass
