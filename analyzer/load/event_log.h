// Replays a process's millions of events in order. It keeps only where each packet is and when its
// earliest event starts, and decodes a packet when its time has come.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/input/packet_store.h"
#include "analyzer/load/event_batch.h"
#include "analyzer/model/event.h"

namespace fpprobe::analyzer {

class EventLog {
 public:
  // Each is merged within itself in long stretches, and with the others event by event.
  enum Track : uint8_t { kLaunches, kCalls, kOthers };

  class Cursor;

  explicit EventLog(std::string trace_path = "") : store_(std::move(trace_path)) {}

  Subjects& subjects() { return subjects_; }
  // `offset` is where the packet stands in the trace's contents, if it does.
  void Add(std::string_view packet, const BatchSurvey& survey, std::optional<uint64_t> offset);
  // Must come between an Add and the next replay.
  void Seal();

  // `watch` is told of the bytes that replays decode, and may throw to stop them.
  void Watch(std::function<void(size_t)> watch) { watch_ = std::move(watch); }

  // Launches without a time come first, and the rest follow in the order of Precedes. These throw
  // InvalidTrace if the file has changed.
  template <typename Visit>
  void Replay(Visit visit) const;
  template <typename Visit>
  void Replay(Track track, Visit visit) const;

 private:
  struct Chunk {
    PacketStore::Place place;
    int64_t first_start_ns = BatchSurvey::kNever;
    bool has_untimed_launches = false;
  };

  // Small packets are joined, so that a chunk is always worth its entry.
  struct Gathering {
    Chunk chunk;
    std::string packets;
  };

  void SealGathering(Track track);
  void Decode(const Chunk& chunk, std::string& buffer, std::vector<Event>& events) const;
  void ReplayUntimed(const std::function<void(const Event&)>& visit) const;

  PacketStore store_;
  Subjects subjects_;
  std::array<std::vector<Chunk>, kOthers + 1> chunks_;  // In order of first start, once sealed.
  std::array<Gathering, kOthers + 1> gatherings_;
  std::function<void(size_t)> watch_;
};

// Merges the chunks of one track.
class EventLog::Cursor {
 public:
  Cursor(const EventLog& log, Track track) : log_(log), unopened_(log.chunks_[track]) {}

  // The next events, good until the next call. At the end, one event that starts at kNever.
  std::span<const Event> NextStretch();

 private:
  struct OpenChunk {
    const Chunk* chunk = nullptr;
    std::vector<Event> events;
    size_t next = 0;
    std::optional<size_t> resume_at;  // Where it goes on, if `events` is only a part of it.
  };

  static bool IsLater(const OpenChunk& x, const OpenChunk& y);
  void Open(const Chunk& chunk, size_t from);

  const EventLog& log_;
  std::span<const Chunk> unopened_;
  std::vector<OpenChunk> open_;  // A heap, with the earliest next event in front.
  OpenChunk current_;
  std::vector<Event> spare_;
  std::string buffer_;
};

template <typename Visit>
void EventLog::Replay(Visit visit) const {
  ReplayUntimed(std::ref(visit));
  std::array cursors = {Cursor(*this, kLaunches), Cursor(*this, kCalls), Cursor(*this, kOthers)};
  std::span<const Event> launches = cursors[kLaunches].NextStretch();
  std::span<const Event> calls = cursors[kCalls].NextStretch();
  std::span<const Event> others = cursors[kOthers].NextStretch();
  const auto take = [&](std::span<const Event>& events, Track track) {
    visit(events[0]);
    events = events.size() > 1 ? events.subspan(1) : cursors[track].NextStretch();
  };
  while (true) {
    const bool launch_first = Precedes(launches[0], calls[0]);
    if (launch_first && Precedes(launches[0], others[0])) {
      take(launches, kLaunches);
    } else if (!launch_first && Precedes(calls[0], others[0])) {
      take(calls, kCalls);
    } else if (others[0].time.start_ns != BatchSurvey::kNever) {
      take(others, kOthers);
    } else {
      return;
    }
  }
}

template <typename Visit>
void EventLog::Replay(Track track, Visit visit) const {
  if (track == kLaunches) ReplayUntimed(std::ref(visit));
  Cursor cursor(*this, track);
  for (auto events = cursor.NextStretch(); events[0].time.start_ns != BatchSurvey::kNever;
       events = cursor.NextStretch()) {
    for (const Event& event : events) visit(event);
  }
}

}  // namespace fpprobe::analyzer
