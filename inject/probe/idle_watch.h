// Tells when a context has nothing running or queued. Loading a module waits for all its work,
// and that work may itself be waiting for the host's next call. So twins load only when it's idle.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

#include "inject/cuda/call_router.h"
#include "inject/cuda/driver_api.h"
#include "inject/host/growing_map.h"

namespace fpprobe::inject {

// After these the GPU may be idle.
inline const std::initializer_list<std::string_view> kWaitingCalls = {
    "cuCtxSynchronize",   "cuStreamSynchronize", "cuEventSynchronize",
    "cuEventElapsedTime", "cuMemcpyDtoH",        "cuMemcpy",
    "cuMemFree"};

// A stream. The per-thread default streams share one handle, so they go by their thread too.
struct StreamKey {
  static StreamKey Of(CUcontext context, CUstream stream);

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::thread::id thread;

  bool operator==(const StreamKey&) const = default;
  uint64_t Hash() const { return reinterpret_cast<uintptr_t>(stream); }
};

// Follows the streams that were given work that can wait for ever: kernels, graphs, host functions
// and waits. Copies end by themselves. Thread-safe.
class IdleWatch {
 public:
  IdleWatch(const DriverApi& driver, CallRouter& router);

  // Around a launch. Other calls are followed through the router. These take no lock, except for
  // a stream's first work, and while a Hold exists.
  void Enter(CUcontext context, CUstream stream);
  void Leave();

  // Whether all the work that the stream has been given is known to have ended. Its context must be
  // current. Never waits for the GPU.
  bool IsDrained(const StreamKey& stream);

  void ForgetContext(CUcontext context);

  // If it converts to true, the context, which must be current, is idle, and other threads wait
  // with their launches until the Hold is gone. Never waits for the GPU.
  class Hold {
   public:
    Hold(IdleWatch& watch, CUcontext context);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    explicit operator bool() const { return idle_; }

   private:
    IdleWatch& watch_;
    std::unique_lock<std::mutex> gate_;
    bool idle_ = false;
  };

 private:
  bool SaysItIsDone(CUstream stream) const;
  bool SaysItIsDone(const StreamKey& stream) const;
  bool AllStreamsDrained(CUcontext context);
  void NoteDestruction(CUstream stream);
  void WatchSubmissions(CallRouter& router);
  void WatchSynchronisation(CallRouter& router);

  const DriverApi& driver_;

  std::atomic<int> submitting_ = 0;
  std::atomic<bool> gate_closed_ = false;
  std::mutex gate_mutex_;

  // Rises when the host begins to wait, which tells the work before the wait from that after it.
  std::atomic<uint64_t> epoch_ = 1;
  // The epoch of each stream's last work, or 0 if it is known to be drained. A null stream stands
  // for destroyed ones that had work left.
  GrowingMap<StreamKey, uint64_t> busy_;
};

}  // namespace fpprobe::inject
