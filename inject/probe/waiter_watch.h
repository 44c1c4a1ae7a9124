// Keeps twins apart from work that may wait. A twin takes more registers than its kernel, so it
// may not fit beside a resident kernel that waits for its results, and then neither ends.
//
// A *waiter* is work that may not end by itself: a kernel that polls memory, a graph that may hold
// one, or a stream's wait for the host. A twin is admitted only while no waiter is unfinished, so
// it ends by itself. A later kernel that may wait is held back until that has happened.
#pragma once

#include <cuda.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "inject/cuda/driver_api.h"
#include "inject/probe/idle_watch.h"

namespace fpprobe::inject {

inline constexpr const char* kWaiterUnfinished =
    "unfinished work may be waiting for it, and its twin might not fit beside that";

// Thread-safe. Each call needs the stream's context current, and those around a launch need a
// RelaxedCapture.
class WaiterWatch {
 public:
  using DrainedTest = std::function<bool(const StreamKey&)>;

  WaiterWatch(const DriverApi& driver, DrainedTest is_drained)
      : driver_(driver), is_drained_(std::move(is_drained)) {}

  // Around the call that submits a waiter.
  void BeginWaiter(const StreamKey& stream);
  void EndWaiter(CUcontext context);
  // After the host has waited. A stream may not be found drained again before its next work.
  void ForgetFinishedWaiters(CUcontext context);
  bool HasUnfinishedWaiters(CUcontext context);

  // Whether a twin is unfinished that a kernel in this stream could keep from running.
  bool HasTwinsBeside(const StreamKey& stream);
  // Waits until there is none. False if it gave up, after which the context admits no more twins.
  bool AwaitTwinsBeside(const StreamKey& stream);

  // Before the call that launches a twin. If true, EndTwin must follow that call.
  bool AdmitTwin(const StreamKey& stream);
  void EndTwin(const StreamKey& stream);

  // Makes no driver call.
  void ForgetContext(CUcontext context);

 private:
  // The twins of one stream.
  struct Twins {
    StreamKey stream;
    CUevent after_last = nullptr;
    int being_launched = 0;
  };

  struct Context {
    std::vector<StreamKey> waiting_streams;  // Those not seen drained since their last waiter.
    int being_submitted = 0;
    bool gave_up = false;
    std::vector<Twins> twins;
  };

  bool HasUnfinishedWaiters(Context& context) const;
  bool IsFinished(const Twins& twins) const;
  Twins* PlaceFor(Context& context, const StreamKey& stream) const;

  const DriverApi& driver_;
  const DrainedTest is_drained_;
  std::atomic<bool> has_had_waiters_ = false;
  // Held during driver calls, so never taken by a callback from inside the driver.
  std::mutex mutex_;
  std::map<CUcontext, Context> contexts_;
};

}  // namespace fpprobe::inject
