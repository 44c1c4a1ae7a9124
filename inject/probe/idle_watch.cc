#include "inject/probe/idle_watch.h"

#include <utility>
#include <vector>

#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {
namespace {

struct LastSubmission {
  CUcontext context;
  CUstream stream;
  uint64_t epoch;
  bool open;
};
thread_local LastSubmission last_submission;

}  // namespace

StreamKey StreamKey::Of(CUcontext context, CUstream stream) {
  return {context, stream,
          stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
}

IdleWatch::IdleWatch(const DriverApi& driver, CallRouter& router) : driver_(driver) {
  WatchSubmissions(router);
  WatchSynchronisation(router);
}

void IdleWatch::WatchSubmissions(CallRouter& router) {
  const auto watch = [&](std::initializer_list<std::string_view> calls, auto stream_of) {
    router.OnEnter(calls, [this, stream_of](CUpti_CallbackId, const CUpti_CallbackData& call) {
      Enter(call.context, ExplicitStream(stream_of(call), call));
    });
    router.OnExit(calls, [this](CUpti_CallbackId, const CUpti_CallbackData&) { Leave(); });
  };
  watch({"cuLaunchHostFunc", "cuStreamAddCallback", "cuStreamBatchMemOp", "cuStreamBeginCapture",
         "cuStreamBeginCaptureToGraph", "cuStreamWaitEvent", "cuStreamWaitValue32",
         "cuStreamWaitValue64"},
        [](const CUpti_CallbackData& call) { return ParametersOf<CUstream>(call); });
  watch({"cuGraphLaunch"}, [](const CUpti_CallbackData& call) {
    return ParametersOf<cuGraphLaunch_params>(call).hStream;
  });
  watch({"cuWaitExternalSemaphoresAsync"}, [](const CUpti_CallbackData& call) {
    return ParametersOf<cuWaitExternalSemaphoresAsync_params>(call).stream;
  });
  router.OnEnter({"cuStreamDestroy"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    NoteDestruction(ParametersOf<CUstream>(call));
  });
}

// Streams that this thread can't ask about are known to be drained only from the host's own waits.
void IdleWatch::WatchSynchronisation(CallRouter& router) {
  router.OnEnter({"cuCtxSynchronize"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    // A launch that is under way may not be among what the call waits for.
    const uint64_t epoch = ++epoch_;
    *call.correlationData = submitting_ == 0 ? epoch : 0;
  });
  router.OnExit({"cuCtxSynchronize"}, [this](CUpti_CallbackId id, const CUpti_CallbackData& call) {
    if (!CallRouter::Succeeded(call)) return;
    CUcontext context = call.context;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2 &&
        ParametersOf<CUcontext>(call) != nullptr) {
      context = ParametersOf<CUcontext>(call);
    }
    const std::lock_guard lock(mutex_);
    std::erase_if(busy_, [&](const auto& item) {
      return item.first.context == context && item.second < *call.correlationData;
    });
  });
  router.OnExit({"cuStreamSynchronize"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    CUstream stream = ExplicitStream(ParametersOf<CUstream>(call), call);
    if (stream != CU_STREAM_PER_THREAD || !CallRouter::Succeeded(call)) return;
    last_submission = {};
    const std::lock_guard lock(mutex_);
    busy_.erase(StreamKey::Of(call.context, stream));
  });
}

void IdleWatch::Enter(CUcontext context, CUstream stream) {
  for (++submitting_; gate_closed_; ++submitting_) {
    --submitting_;
    const std::lock_guard wait(gate_mutex_);
  }
  LastSubmission& last = last_submission;
  last.open = true;
  const uint64_t epoch = epoch_;
  if (last.context == context && last.stream == stream && last.epoch == epoch) return;
  last = {context, stream, epoch, true};
  const std::lock_guard lock(mutex_);
  busy_[StreamKey::Of(context, stream)] = epoch;
}

void IdleWatch::Leave() {
  if (std::exchange(last_submission.open, false)) --submitting_;
}

bool IdleWatch::IsDrained(CUstream stream) const {
  // Asking a stream that is being captured whether it is done would spoil the capture.
  return !driver_.IsBeingCaptured(stream) && driver_.cuStreamQuery(stream) == CUDA_SUCCESS;
}

void IdleWatch::NoteDestruction(CUstream stream) {
  // No Hold may ask about the stream while it goes.
  const std::lock_guard gate(gate_mutex_);
  std::vector<CUcontext> contexts;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(busy_, [&](const auto& item) {
      if (item.first.stream == stream) contexts.push_back(item.first.context);
      return item.first.stream == stream;
    });
  }
  if (contexts.empty()) return;
  const uint64_t epoch = ++epoch_;
  const RelaxedCapture relaxed(driver_);
  if (IsDrained(stream)) return;
  const std::lock_guard lock(mutex_);
  for (CUcontext context : contexts) busy_[{.context = context}] = epoch;
}

void IdleWatch::ForgetContext(CUcontext context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(busy_, [&](const auto& item) { return item.first.context == context; });
  ++epoch_;
}

bool IdleWatch::AllStreamsDrained(CUcontext context) {
  std::unique_lock lock(mutex_);
  const std::map<StreamKey, uint64_t> busy = busy_;
  lock.unlock();
  const RelaxedCapture relaxed(driver_);
  for (const auto& [key, epoch] : busy) {
    if (key.context != context) continue;
    if (key.stream == nullptr || key != StreamKey::Of(context, key.stream) ||
        !IsDrained(key.stream)) {
      return false;
    }
  }
  ForgetContext(context);
  return true;
}

IdleWatch::Hold::Hold(IdleWatch& watch, CUcontext context)
    : watch_(watch), gate_(watch.gate_mutex_) {
  watch_.gate_closed_ = true;
  try {
    idle_ = watch_.submitting_ == 0 && watch_.AllStreamsDrained(context);
  } catch (const std::bad_alloc&) {
    idle_ = false;
  }
}

IdleWatch::Hold::~Hold() { watch_.gate_closed_ = false; }

}  // namespace fpprobe::inject
