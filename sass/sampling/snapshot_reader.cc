#include "sass/sampling/snapshot_reader.h"

#include <algorithm>
#include <array>
#include <bit>

#include "sass/sampling/float_events.h"

namespace fpprobe::sass {
namespace {

class SnapshotView {
 public:
  explicit SnapshotView(std::span<const uint32_t> words)
      : active(HeadOf(words, log_page::kActiveLanes)), words_(words) {}

  uint32_t Lanes(const SampleMap::Lanes& lanes) const {
    uint32_t set = 0;
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
      if (At(lanes.predicate, lane) != 0) set |= 1U << lane;
    }
    return (lanes.negated ? ~set : set) & active;
  }

  uint64_t Bits(const SampleMap::Value& value, uint32_t lane) const {
    const uint64_t high = At(value.high, lane);
    return value.type == FloatType::kFp64 ? high << 32 | At(value.low, lane) : high >> value.shift;
  }

  // How many of its operations had each event.
  ByEvent<uint32_t> Events(const SampleMap::Site& site, uint32_t lanes) const {
    ByEvent<uint32_t> events{};
    bool has_finite_factors = true;
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
      FactorClasses classes;
      for (const SampleMap::Value& factor : site.factors)
        classes.Add(factor.type, At(factor.high, lane));
      if ((lanes >> lane & 1) == 0) continue;
      events.Of(ValueEvent::kSubnormalInput) += classes.has_subnormal ? 1 : 0;
      has_finite_factors &= !classes.has_nonfinite;
    }
    for (const SampleMap::Lanes& keepers : site.keepers) lanes &= Lanes(keepers);
    for (const SampleMap::Operation& operation : site.operations) {
      for (uint32_t left = lanes; left != 0; left &= left - 1) {
        const auto lane = static_cast<uint32_t>(std::countr_zero(left));
        OperandBits bits;
        for (size_t i = 0; i < operation.inputs.size(); ++i)
          bits.inputs.at(i) = Bits(operation.inputs[i], lane);
        if (operation.result) bits.result = Bits(*operation.result, lane);
        AddEvents(site, operation, bits, has_finite_factors, events);
      }
    }
    return events;
  }

  // The distinct sectors or constants, or the ways of the worst bank conflict.
  uint32_t Spread(const SampleMap::Access& access, uint32_t lanes) const {
    const bool shared = access.bank_bytes != 0;
    const uint32_t unit = shared ? access.bank_bytes : access.is_constant ? 1 : kSectorBytes;
    // Shared memory serves 128 bytes at a time, so only some lanes of a wide access meet.
    const uint32_t together = shared ? kBanks * kBankBytes / unit : kWarpLanes;
    uint32_t worst = 0;
    for (uint32_t first = 0; first < kWarpLanes; first += together) {
      std::array<uint32_t, kWarpLanes> units{};
      std::array<uint32_t, kBanks> queues{};
      auto* end = units.begin();
      for (uint32_t lane = first; lane < first + together; ++lane) {
        const uint32_t place = (At(access.base, lane) + access.offset) / unit;
        if ((lanes >> lane & 1) == 0 || std::find(units.begin(), end, place) != end) continue;
        *end++ = place;
        worst = std::max(worst, ++queues[shared ? place % together : 0]);
      }
    }
    return worst;
  }

  const uint32_t active;

 private:
  uint32_t At(SampleMap::Word word, uint32_t lane) const {
    using enum SampleMap::Word::Place;
    if (word.place == kImmediate) return word.at;
    if (word.place == kScalar) return HeadOf(words_, word.at);
    return words_[log_page::RowOffset(word.at) / log_page::kWordBytes + lane];
  }

  std::span<const uint32_t> words_;
};

}  // namespace

uint32_t HeadOf(std::span<const uint32_t> words, uint32_t word) {
  return words[log_page::RowOffset(0) / log_page::kWordBytes + word];
}

void SnapshotSums::Add(const SampleMap::Snapshot& layout, std::span<const uint32_t> words,
                       double its_weight) {
  const SnapshotView view(words);
  const auto weighted = [&](uint32_t lanes) { return its_weight * std::popcount(lanes); };
  guards.resize(layout.guards.size());
  values.resize(layout.sites.size());
  accesses.resize(layout.accesses.size());
  ++snapshots;
  weight += its_weight;
  threads += weighted(view.active);
  for (size_t i = 0; i < guards.size(); ++i)
    guards[i] += weighted(view.Lanes(layout.guards[i].lanes));

  uint32_t subnormals = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const SampleMap::Site& site = layout.sites[i];
    const uint32_t lanes = view.Lanes(site.lanes);
    const ByEvent<uint32_t> events = view.Events(site, lanes);
    operations += std::popcount(lanes) * site.operations.size();
    subnormals += events.Of(ValueEvent::kSubnormalInput) + events.Of(ValueEvent::kSubnormalResult);
    for (size_t event = 0; event < events.size(); ++event)
      values[i][event] += its_weight * events[event];
  }
  if (subnormals != 0) ++subnormal_snapshots;

  for (size_t i = 0; i < accesses.size(); ++i) {
    const uint32_t lanes = view.Lanes(layout.accesses[i].lanes);
    if (lanes == 0) continue;
    ++accesses[i].requests;
    accesses[i].weight += its_weight;
    accesses[i].threads += weighted(lanes);
    accesses[i].spread += its_weight * view.Spread(layout.accesses[i], lanes);
  }
}

}  // namespace fpprobe::sass
