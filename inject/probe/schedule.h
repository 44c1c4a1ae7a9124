// Which launches of one kernel are sampled. It goes by launch number, so that two builds of a
// program sample the same launches.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {

// What the host saw of a launch that it watched for a moment.
struct alignas(uint64_t) Watched {
  uint32_t ns = 0;                 // Its stream was still busy so long after the call.
  bool behind_other_work = false;  // If so, that says nothing of its own length.
};

// The first launch of each shape is the program's own, so that there is a clean time for it. The
// second is due. So are launches 4, 8, 16 and so on, since values may decay late in a run. A launch
// that is due and isn't sampled passes its turn to a later one.
//
// Takes no lock. Threads that race may shift a sample by a launch, and nothing worse.
class Schedule {
 public:
  struct Turn {
    uint64_t number = 0;  // From 1.
    bool due = false;
    bool first_of_shape = false;
    size_t shape_slot = 0;
  };

  // Numbers a launch. Next does that too, and says whether it is due.
  uint64_t Count() { return ++launches_; }
  Turn Next(const LaunchShape& shape);
  void MarkProbed(const Turn& turn);
  // After a launch that was due and couldn't be sampled, the next few are let through quickly.
  void BackOff(const Turn& turn);

  void NoteWatched(const Turn& turn, const LaunchShape& shape, Watched watched);
  // Of its own shape, or else the longest of those with no more threads.
  Watched WatchedFor(const Turn& turn, const LaunchShape& shape) const;

  uint64_t probes() const { return probes_; }

 private:
  static constexpr size_t kShapes = 32;

  struct Slot {
    std::atomic<uint64_t> hash = 0;
    std::atomic<uint64_t> threads = 0;
    std::atomic<Watched> watched = Watched();
  };

  std::atomic<uint64_t> launches_ = 0;
  std::atomic<uint64_t> next_due_ = 2;
  std::atomic<uint64_t> next_attempt_ = 0;
  std::atomic<uint64_t> probes_ = 0;
  std::array<Slot, kShapes> shapes_;
  std::atomic<uint64_t> probed_shapes_ = 0;  // A bit for each slot.
};

}  // namespace fpprobe::inject
