// A launch, transfer, API call or span.
#pragma once

#include <cstdint>

#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

struct Event {
  // Wide enough to leave an Event no padding, which would make its copies slow.
  enum class Kind : uint16_t {
    kLaunch,
    kTransfer,
    kCall,
    kSpan,
  };
  static constexpr int kBytesBits = 42;

  Interval time;                  // All 0 for a launch without a time.
  uint64_t bytes_and_origin = 0;  // They share a word, which keeps an Event at 40 bytes.
  // An index into Recording::configs or ::call_names; a Route; or a SpanKind.
  uint32_t subject = 0;
  uint32_t lane = 0;  // The stream or thread.
  uint32_t correlation = 0;
  Kind kind = Kind::kLaunch;
  bool pageable = false;
  bool foreign = false;  // It takes time within a slice's windows, but isn't the slice's own.

  uint64_t bytes() const { return bytes_and_origin & ((uint64_t{1} << kBytesBits) - 1); }
  // 1 plus an index into Recording::origins, or 0.
  uint32_t origin() const { return bytes_and_origin >> kBytesBits; }
  bool OnGpu() const { return kind == Kind::kLaunch || kind == Kind::kTransfer; }
};

bool PrecedesAtSameStart(const Event& x, const Event& y);

// A total order, so that nothing depends on the order of records.
inline bool Precedes(const Event& x, const Event& y) {
  if (x.time.start_ns == y.time.start_ns) [[unlikely]]
    return PrecedesAtSameStart(x, y);
  return x.time.start_ns < y.time.start_ns;
}

}  // namespace fpprobe::analyzer
