#include "analyzer/load/event_log.h"

#include <algorithm>

namespace fpprobe::analyzer {
namespace {

constexpr size_t kSmallestChunkBytes = 8 << 10;

// Where this many chunks overlap in time, further ones are decoded several times over, and only a
// part of each is held. No recorder writes such a trace, but shuffling its records makes one.
constexpr size_t kMostWholeChunks = 64;
constexpr size_t kPartsOfAChunk = 8;

bool IsUntimed(const Event& event) {
  return event.kind == Event::Kind::kLaunch && event.time.duration_ns == 0;
}

// Records come in order of completion, so few are more than a few places from their own.
void SortNearlySorted(std::vector<Event>& events) {
  constexpr size_t kMostMovesAnEvent = 16;
  size_t moves = 0;
  Event* const first = events.data();
  for (size_t i = 1, size = events.size(); i < size; ++i) {
    if (!Precedes(first[i], first[i - 1])) continue;
    const Event event = first[i];
    Event* place = first + i;
    for (; place != first && Precedes(event, place[-1]); --place) *place = place[-1];
    *place = event;
    moves += first + i - place;
    if (moves > kMostMovesAnEvent * size) {
      return std::sort(first, first + size, [](auto& x, auto& y) { return Precedes(x, y); });
    }
  }
}

}  // namespace

void EventLog::Add(std::string_view packet, const BatchSurvey& survey,
                   std::optional<uint64_t> offset) {
  Track track = kOthers;
  if (KindOfBatch(packet) == Event::Kind::kLaunch) track = kLaunches;
  if (KindOfBatch(packet) == Event::Kind::kCall) track = kCalls;
  if (packet.size() >= kSmallestChunkBytes) {
    chunks_[track].push_back(
        {store_.Put(packet, offset), survey.first_start_ns, survey.has_untimed_launches});
    return;
  }
  auto& [chunk, packets] = gatherings_[track];
  packets += packet;
  chunk.first_start_ns = std::min(chunk.first_start_ns, survey.first_start_ns);
  chunk.has_untimed_launches |= survey.has_untimed_launches;
  if (packets.size() >= kSmallestChunkBytes) SealGathering(track);
}

void EventLog::SealGathering(Track track) {
  Gathering gathering = std::exchange(gatherings_[track], {});
  if (gathering.packets.empty()) return;
  gathering.chunk.place = store_.Put(gathering.packets, std::nullopt);
  chunks_[track].push_back(gathering.chunk);
}

void EventLog::Seal() {
  for (const Track track : {kLaunches, kCalls, kOthers}) {
    SealGathering(track);
    std::ranges::sort(chunks_[track], {}, &Chunk::first_start_ns);
  }
}

void EventLog::Decode(const Chunk& chunk, std::string& buffer, std::vector<Event>& events) const {
  DecodeBatches(store_.Get(chunk.place, buffer), subjects_, events);
  if (watch_) watch_(chunk.place.size);
}

void EventLog::ReplayUntimed(const std::function<void(const Event&)>& visit) const {
  std::string buffer;
  std::vector<Event> events;
  for (const Chunk& chunk : chunks_[kLaunches]) {
    if (!chunk.has_untimed_launches) continue;
    Decode(chunk, buffer, events);
    for (const Event& event : events) {
      if (IsUntimed(event)) visit(event);
    }
  }
}

bool EventLog::Cursor::IsLater(const OpenChunk& x, const OpenChunk& y) {
  return Precedes(y.events[y.next], x.events[x.next]);
}

void EventLog::Cursor::Open(const Chunk& chunk, size_t from) {
  log_.Decode(chunk, buffer_, spare_);
  if (chunk.has_untimed_launches) std::erase_if(spare_, IsUntimed);
  if (from >= spare_.size()) return;
  SortNearlySorted(spare_);
  OpenChunk& opened = open_.emplace_back(OpenChunk{&chunk});
  if (open_.size() <= kMostWholeChunks) {
    opened.events.swap(spare_);
    opened.next = from;
  } else {
    const size_t until = std::min(spare_.size(), from + spare_.size() / kPartsOfAChunk + 1);
    opened.events.assign(spare_.data() + from, spare_.data() + until);
    if (until < spare_.size()) opened.resume_at = until;
  }
  std::push_heap(open_.begin(), open_.end(), IsLater);
}

std::span<const Event> EventLog::Cursor::NextStretch() {
  static constexpr Event kEnd = {.time = {BatchSurvey::kNever, 0}};
  if (current_.next < current_.events.size()) {
    open_.push_back(std::move(current_));
    std::push_heap(open_.begin(), open_.end(), IsLater);
  } else {
    if (current_.events.capacity() > spare_.capacity()) spare_.swap(current_.events);
    if (current_.resume_at) Open(*current_.chunk, *current_.resume_at);
  }
  current_ = {};
  const auto front = [&]() -> const Event& {
    return open_.empty() ? kEnd : open_[0].events[open_[0].next];
  };
  const auto unopened_ns = [&] {
    return unopened_.empty() ? BatchSurvey::kNever : unopened_[0].first_start_ns;
  };
  while (unopened_ns() != BatchSurvey::kNever && unopened_ns() <= front().time.start_ns) {
    Open(unopened_[0], 0);
    unopened_ = unopened_.subspan(1);
  }
  if (open_.empty()) return {&kEnd, 1};

  std::pop_heap(open_.begin(), open_.end(), IsLater);
  current_ = std::move(open_.back());
  open_.pop_back();
  // It leads until another chunk, open or not, has an earlier event.
  const auto leads = [&rival = front(), until_ns = unopened_ns()](const Event& event) {
    return event.time.start_ns < until_ns && !Precedes(rival, event);
  };
  const std::span<const Event> rest = std::span(current_.events).subspan(current_.next);
  ptrdiff_t reach = 1;
  while (reach < std::ssize(rest) && leads(rest[reach])) reach *= 2;
  const auto last = rest.begin() + std::min(reach, std::ssize(rest));
  const size_t count = std::partition_point(rest.begin() + 1, last, leads) - rest.begin();
  current_.next += count;
  return rest.first(count);
}

}  // namespace fpprobe::analyzer
