// Notices when the program gives the GPU work and when it has waited for it, and counts its
// launches, so that those of which CUPTI gives no record don't go missing unsaid.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "inject/cuda/call_router.h"
#include "inject/record/capture_watch.h"

namespace fpprobe::inject {

// Thread-safe. A launch takes no lock.
class WorkWatch {
 public:
  // They run on the host's threads.
  struct Events {
    std::function<void()> first_work;
    // The GPU may have work left, behind which a few microseconds of the host's are hidden.
    std::function<void()> wait_begins;
    // The program may be about to read its clock, so only a long wait hides anything.
    std::function<void(bool took_long)> work_awaited;
  };

  void Watch(CallRouter& router, const CaptureWatch& captures, Events events);

  // Outside graphs. Too low if the program launches while it captures a graph.
  uint64_t launches() const { return launches_; }

 private:
  void NoteWork();
  void BeginWait();
  void EndWait(bool is_explicit);

  Events events_;
  std::atomic<bool> began_ = false;
  std::atomic<bool> unawaited_ = false;
  std::atomic<uint64_t> launches_ = 0;
};

}  // namespace fpprobe::inject
