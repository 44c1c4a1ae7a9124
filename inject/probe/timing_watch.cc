#include "inject/probe/timing_watch.h"

#include "inject/cuda/launch_call.h"

namespace fpprobe::inject {

TimingWatch::TimingWatch(CallRouter& router) {
  router.OnExit({"cuEventCreate"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    const auto& event = ParametersOf<cuEventCreate_params>(call);
    if (!CallRouter::Succeeded(call) || (event.Flags & CU_EVENT_DISABLE_TIMING) != 0) return;
    const std::lock_guard lock(mutex_);
    timed_events_.insert(*event.phEvent);
  });
  router.OnEnter({"cuEventDestroy"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    const std::lock_guard lock(mutex_);
    timed_events_.erase(ParametersOf<CUevent>(call));
    if (timed_events_.empty()) window_ = 0;
  });
  router.OnEnter({"cuEventRecord", "cuEventRecordWithFlags"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                   NoteRecord(ParametersOf<CUevent>(call));
                 });
  router.OnEnter({"cuEventElapsedTime"}, [this](CUpti_CallbackId, const CUpti_CallbackData&) {
    const std::lock_guard lock(mutex_);
    reads_times_ = true;
    window_ = 0;
  });
}

void TimingWatch::NoteRecord(CUevent event) {
  // A program that records this many and has never read a time uses events to order its streams.
  constexpr uint64_t kRecordsWithoutReading = 256;
  const std::lock_guard lock(mutex_);
  if (!timed_events_.contains(event)) return;
  ++records_;
  window_ = reads_times_ || records_ <= kRecordsWithoutReading ? records_ : 0;
}

}  // namespace fpprobe::inject
