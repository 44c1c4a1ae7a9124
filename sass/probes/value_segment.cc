#include "sass/probes/value_segment.h"

namespace fpprobe::sass {
namespace {

class EventLister {
 public:
  EventLister(const ValueSegment& segment, std::vector<EventMasks>& table, CounterMap& counters)
      : segment_(segment), table_(table), counters_(counters) {}

  // Here a class's upper bit means subnormal.
  void AddFiniteEvents(const ValueSegment::Site& site, CounterMap::Values& row) {
    using enum ValueEvent;
    const uint32_t discarded = Top(site.discards);
    Add(row, kSubnormalInput, Top(site.factors), 0);
    for (const ValueSegment::Operation& operation : site.operations) {
      Add(row, kSubnormalInput, Top(operation.inputs), discarded);
      Add(row, kSubnormalResult, Top(operation.result), discarded);
      Add(row, kFlushedResult, Top(operation.unflushed), discarded | Top(operation.inputs));
      Add(row, kUnderflow, Top(operation.underflow), discarded);
      Add(row, kSaturation, Top(operation.saturation), discarded);
    }
  }

  // Here its upper bit means infinite, and its lower one NaN.
  void AddNonfiniteEvents(const ValueSegment::Site& site, CounterMap::Values& row) {
    using enum ValueEvent;
    for (const ValueSegment::Operation& operation : site.operations) {
      const uint32_t result = Top(operation.result);
      const uint32_t inputs = Top(operation.inputs);
      const uint32_t no_new_nan = Top(site.discards) | Top(site.factors) >> 1 | inputs >> 1;
      Add(row, kNewNan, result >> 1, no_new_nan);
      Add(row, kNewInfinity, result, no_new_nan | inputs);
      Add(row, kNewNegativeInfinity, result >> 2, no_new_nan | inputs);
    }
  }

  uint32_t Top(std::optional<uint32_t> check) const {
    return check ? static_cast<uint32_t>(uint64_t{1} << segment_.BitsFrom(*check) >> 1) : 0;
  }

 private:
  uint32_t Top(const std::vector<uint32_t>& checks) const {
    uint32_t bits = 0;
    for (const uint32_t check : checks) bits |= Top(check);
    return bits;
  }

  void Add(CounterMap::Values& row, ValueEvent event, uint32_t any, uint32_t none) {
    if (any == 0) return;
    table_.push_back({any, none});
    row.counters.push_back({event, counters_.Allocate(1)});
  }

  const ValueSegment& segment_;
  std::vector<EventMasks>& table_;
  CounterMap& counters_;
};

}  // namespace

uint32_t ValueSegment::BitsFrom(size_t check) const {
  uint32_t bits = 0;
  for (; check < checks.size(); ++check) bits += checks[check].what.Bits();
  return bits;
}

uint32_t ValueSegment::DiscardBits() const {
  uint32_t bits = 0;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (checks[i].what.kind == ValueCheck::Kind::kDiscarded) bits |= 1U << BitsFrom(i + 1);
  }
  return bits;
}

EventRange ValueSegment::ListEvents(std::vector<EventMasks>& table, CounterMap& counters) const {
  EventRange range{.first_event = static_cast<uint32_t>(table.size()),
                   .first_counter = counters.counters};
  EventLister lister(*this, table, counters);
  for (uint32_t i = 0; i < checks.size(); ++i) {
    if (checks[i].what.HasClass()) range.upper_bits |= lister.Top(i);
  }
  const size_t first_row = counters.values.size();
  for (const Site& site : sites) {
    counters.values.push_back(
        {.address = site.address, .kept_only = site.unread.empty() && !site.may_be_dropped});
    lister.AddFiniteEvents(site, counters.values.back());
  }
  range.finite_events = table.size() - range.first_event;
  for (size_t i = 0; i < sites.size(); ++i) {
    lister.AddNonfiniteEvents(sites[i], counters.values[first_row + i]);
  }
  range.events = table.size() - range.first_event;
  return range;
}

}  // namespace fpprobe::sass
