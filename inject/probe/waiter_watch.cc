#include "inject/probe/waiter_watch.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace fpprobe::inject {
namespace {

// A twin ends by itself, unless an event ties its stream to a waiter in another context.
constexpr std::chrono::seconds kPatience(60);
constexpr std::chrono::microseconds kPollingPeriod(50);

}  // namespace

void WaiterWatch::BeginWaiter(const StreamKey& stream) {
  const std::lock_guard lock(mutex_);
  Context& context = contexts_[stream.context];
  has_had_waiters_ = true;
  ++context.being_submitted;
  if (std::ranges::count(context.waiting_streams, stream) != 0) return;
  // A program that makes a stream for each piece of work must not make the list grow.
  if (context.being_submitted == 1) std::erase_if(context.waiting_streams, is_drained_);
  context.waiting_streams.push_back(stream);
}

void WaiterWatch::EndWaiter(CUcontext context) {
  const std::lock_guard lock(mutex_);
  --contexts_[context].being_submitted;
}

void WaiterWatch::ForgetFinishedWaiters(CUcontext context) {
  if (!has_had_waiters_) return;
  const std::lock_guard lock(mutex_);
  Context& known = contexts_[context];
  if (known.being_submitted != 0 || known.waiting_streams.empty()) return;
  const RelaxedCapture relaxed(driver_);
  std::erase_if(known.waiting_streams, is_drained_);
}

bool WaiterWatch::HasUnfinishedWaiters(Context& context) const {
  if (context.being_submitted != 0) return true;
  std::erase_if(context.waiting_streams, is_drained_);
  return !context.waiting_streams.empty();
}

bool WaiterWatch::HasUnfinishedWaiters(CUcontext context) {
  const std::lock_guard lock(mutex_);
  return HasUnfinishedWaiters(contexts_[context]);
}

bool WaiterWatch::IsFinished(const Twins& twins) const {
  return twins.being_launched == 0 &&
         driver_.cuEventQuery(twins.after_last) != CUDA_ERROR_NOT_READY;
}

bool WaiterWatch::HasTwinsBeside(const StreamKey& stream) {
  const std::lock_guard lock(mutex_);
  const Context& context = contexts_[stream.context];
  return !context.gave_up && std::ranges::any_of(context.twins, [&](const Twins& twins) {
    // In its own stream they come first, unless another thread has yet to put one there.
    return twins.stream == stream ? twins.being_launched != 0 : !IsFinished(twins);
  });
}

bool WaiterWatch::AwaitTwinsBeside(const StreamKey& stream) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (HasTwinsBeside(stream)) {
    if (std::chrono::steady_clock::now() > deadline) {
      const std::lock_guard lock(mutex_);
      contexts_[stream.context].gave_up = true;
      return false;
    }
    std::this_thread::sleep_for(kPollingPeriod);
  }
  return true;
}

WaiterWatch::Twins* WaiterWatch::PlaceFor(Context& context, const StreamKey& stream) const {
  std::vector<Twins>& all = context.twins;
  auto place = std::ranges::find(all, stream, &Twins::stream);
  if (place == all.end()) {
    place = std::ranges::find_if(all, [&](const Twins& twins) { return IsFinished(twins); });
  }
  if (place != all.end()) return &*place;
  CUevent event = nullptr;
  if (driver_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return nullptr;
  return &all.emplace_back(Twins{.after_last = event});
}

bool WaiterWatch::AdmitTwin(const StreamKey& stream) {
  const std::lock_guard lock(mutex_);
  Context& context = contexts_[stream.context];
  if (context.gave_up || HasUnfinishedWaiters(context)) return false;
  Twins* twins = PlaceFor(context, stream);
  if (twins == nullptr) return false;
  twins->stream = stream;
  ++twins->being_launched;
  return true;
}

void WaiterWatch::EndTwin(const StreamKey& stream) {
  const std::lock_guard lock(mutex_);
  for (Twins& twins : contexts_[stream.context].twins) {
    if (twins.stream != stream) continue;
    driver_.cuEventRecord(twins.after_last, stream.stream);
    --twins.being_launched;
  }
}

void WaiterWatch::ForgetContext(CUcontext context) {
  const std::lock_guard lock(mutex_);
  contexts_.erase(context);
}

}  // namespace fpprobe::inject
