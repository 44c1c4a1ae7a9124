#include "analyzer/load/slices.h"

#include <queue>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// How many of the items, which are in order of `key`, have one of at most `value`.
template <typename Item, typename Key>
size_t CountUpTo(const std::vector<Item>& items, Key Item::*key, Key value, size_t& hint) {
  if ((hint > 0 && items[hint - 1].*key > value) ||
      (hint < items.size() && items[hint].*key <= value)) {
    hint = std::ranges::upper_bound(items, value, {}, key) - items.begin();
  }
  return hint;
}

// The part of another's event that lies in a slice's window.
struct Loan {
  Event event;
  size_t slice = 0;

  bool operator<(const Loan& other) const { return Precedes(other.event, event); }
};

Loan LoanOf(Event event, const Interval& window, size_t slice) {
  const int64_t start_ns = std::max(window.start_ns, event.time.start_ns);
  event.time = {start_ns, std::min(window.end_ns(), event.time.end_ns()) - start_ns};
  event.foreign = true;
  return {event, slice};
}

}  // namespace

Slicer::Slicer(const EventLog& events, std::vector<Segment> segments, int64_t end_ns,
               size_t slice_count, const Receiver& take_launch)
    : events_(events), segments_(std::move(segments)), slices_(slice_count) {
  FindIdRanges();
  std::vector<int64_t> work_end_ns(segments_.size());
  for (const EventLog::Track track : {EventLog::kLaunches, EventLog::kOthers}) {
    events.Replay(track, [&](const Event& event) {
      const size_t segment = SegmentOf(event);
      if (!event.OnGpu() || !segments_[segment].slice) return;
      work_end_ns[segment] = std::max(work_end_ns[segment], event.time.end_ns());
      if (track == EventLog::kLaunches) take_launch(*segments_[segment].slice, event);
    });
  }
  for (size_t i = 0; i < segments_.size(); ++i) {
    const auto& [start_ns, slice] = segments_[i];
    const int64_t stop_ns = i + 1 < segments_.size() ? segments_[i + 1].start_ns : end_ns;
    if (!slice || stop_ns <= start_ns) continue;
    AppendMerged({start_ns, stop_ns - start_ns}, slices_[*slice].launching);
    AppendMerged({start_ns, std::max(stop_ns, work_end_ns[i]) - start_ns}, slices_[*slice].windows);
  }
}

void Slicer::FindIdRanges() {
  events_.Replay(EventLog::kCalls, [&](const Event& event) {
    if (event.correlation == 0) return;
    const size_t segment = SegmentAt(event.time.start_ns);
    if (ranges_.empty() || ranges_.back().segment != segment) {
      ranges_.push_back({event.correlation, event.correlation, segment});
    }
    ranges_.back().first = std::min(ranges_.back().first, event.correlation);
    ranges_.back().last = std::max(ranges_.back().last, event.correlation);
  });
  std::ranges::stable_sort(ranges_, {}, &IdRange::first);
}

size_t Slicer::SegmentAt(int64_t time_ns) const {
  return std::max<size_t>(CountUpTo(segments_, &Segment::start_ns, time_ns, segment_hint_), 1) - 1;
}

size_t Slicer::SegmentOf(const Event& event) const {
  if (event.OnGpu()) {
    const size_t begun = CountUpTo(ranges_, &IdRange::first, event.correlation, range_hint_);
    if (begun > 0 && event.correlation <= ranges_[begun - 1].last)
      return ranges_[begun - 1].segment;
  }
  return SegmentAt(event.time.start_ns);
}

void Slicer::Deal(const Receiver& take) const {
  std::vector<std::pair<Interval, size_t>> windows;
  for (size_t slice = 0; slice < slices_.size(); ++slice) {
    for (const Interval& window : slices_[slice].windows) windows.emplace_back(window, slice);
  }
  std::ranges::sort(windows);
  auto unopened = windows.begin();
  std::vector<std::pair<Interval, size_t>> open;
  // A loan may start later than its event, and waits here for its turn.
  std::priority_queue<Loan> loans;
  const auto take_loan = [&] {
    take(loans.top().slice, loans.top().event);
    loans.pop();
  };
  events_.Replay([&](const Event& event) {
    while (!loans.empty() && Precedes(loans.top().event, event)) take_loan();
    const std::optional<size_t> owner = segments_[SegmentOf(event)].slice;
    if (owner) take(*owner, event);
    if (event.time.duration_ns == 0) return;
    for (; unopened != windows.end() && unopened->first.start_ns <= event.time.start_ns;
         ++unopened) {
      open.push_back(*unopened);
    }
    std::erase_if(open,
                  [&](const auto& entry) { return entry.first.end_ns() <= event.time.start_ns; });
    const auto lend = [&](const Interval& window, size_t slice) {
      if (slice != owner) loans.push(LoanOf(event, window, slice));
    };
    for (const auto& [window, slice] : open) lend(window, slice);
    for (auto next = unopened; next != windows.end() && next->first.start_ns < event.time.end_ns();
         ++next) {
      lend(next->first, next->second);
    }
  });
  while (!loans.empty()) take_loan();
}

}  // namespace fpprobe::analyzer
