// Deals a process's events out to its tests, or to an NVTX range, in a few passes however many
// there are, and keeps no copy of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "analyzer/load/event_log.h"

namespace fpprobe::analyzer {

// A stretch of host time, which lasts until the next begins.
struct Segment {
  int64_t start_ns = 0;
  std::optional<size_t> slice;
};

struct Slice {
  std::vector<Interval> launching;  // Its segments, in order.
  // The same, each stretched to the end of the GPU work that was launched in it, and merged.
  std::vector<Interval> windows;
};

// GPU work belongs to the segment in which the host launched it, whenever it ran.
class Slicer {
 public:
  using Receiver = std::function<void(size_t slice, const Event&)>;

  // `segments` is in order and not empty, and the last one ends at `end_ns`. Each slice's own
  // launches go to `take_launch` on the way, in order.
  Slicer(const EventLog& events, std::vector<Segment> segments, int64_t end_ns, size_t slice_count,
         const Receiver& take_launch);

  const std::vector<Slice>& slices() const { return slices_; }
  // Gives each slice, in order, its own events and what others have in its windows.
  void Deal(const Receiver& take) const;

 private:
  // Correlation ids rise with the host's calls, so each segment has a range of them.
  struct IdRange {
    uint32_t first = 0;
    uint32_t last = 0;
    size_t segment = 0;
  };

  void FindIdRanges();
  size_t SegmentAt(int64_t time_ns) const;
  size_t SegmentOf(const Event& event) const;

  const EventLog& events_;
  std::vector<Segment> segments_;
  std::vector<IdRange> ranges_;
  std::vector<Slice> slices_;
  // Where the last searches ended, as the next ones mostly do.
  mutable size_t segment_hint_ = 0;
  mutable size_t range_hint_ = 0;
};

// Adds an interval that starts no earlier than those there, and keeps them more than `gap_ns`
// apart.
inline void AppendMerged(const Interval& interval, std::vector<Interval>& intervals,
                         int64_t gap_ns = 0) {
  if (intervals.empty() || interval.start_ns - intervals.back().end_ns() > gap_ns) {
    intervals.push_back(interval);
    return;
  }
  Interval& last = intervals.back();
  last.duration_ns = std::max(last.duration_ns, interval.end_ns() - last.start_ns);
}

}  // namespace fpprobe::analyzer
