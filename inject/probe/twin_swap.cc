#include "inject/probe/twin_swap.h"

#include <bit>
#include <memory>
#include <utility>

#include "inject/host/process.h"

namespace fpprobe::inject {
namespace {

// Between the two callbacks of a launch. Plain data, since thread-local destructors run too early.
struct SwapOnThread {
  CUfunction original;
  std::shared_ptr<LoadedTwin>* twin;
  uint64_t number;
};
thread_local SwapOnThread swap_on_thread;

}  // namespace

void TwinSwap::BeginLaunch() { swap_on_thread = {}; }

std::string TwinSwap::ReadyTwin(Kernel& kernel, const LaunchShape& shape,
                                std::shared_ptr<LoadedTwin>& twin) {
  std::shared_ptr<LoadedTwin> found;
  std::string refusal = cache_.FindTwin(kernel, shape, found);
  if (found != nullptr) refusal = found->Prepare(services_.driver, kernel.function, shape);
  if (!refusal.empty()) return refusal;
  twin = found;
  if (!twin->code.why_values_unchecked.empty()) {
    log_.AddRefusal(kernel.function_id, twin->code.why_values_unchecked, /*values_only=*/true);
  }
  return "";
}

std::string TwinSwap::Try(const LaunchCall& call, Kernel& kernel, uint64_t number) {
  std::shared_ptr<LoadedTwin> twin;
  if (std::string refusal = ReadyTwin(kernel, call.shape, twin); twin == nullptr) return refusal;

  const StreamKey stream = StreamKey::Of(call.context, call.stream);
  const bool in_other_stream = twin->last_stream != stream;
  if (twin->readings_queued != 0 && in_other_stream) cache_.TwinsOf(call.context).Harvest();
  const bool overlaps =
      twin->being_launched != 0 ||
      (in_other_stream && (twin->unread.launches != 0 || twin->readings_queued != 0));
  twin->CopyConstants(services_, call.stream, call.correlation);
  if (!waiters_.AdmitTwin(stream)) return kWaiterUnfinished;

  swap_on_thread = {*call.function, new std::shared_ptr(twin), number};
  *call.function = twin->function;
  twin->overlapped |= overlaps;
  twin->last_stream = stream;
  ++twin->being_launched;
  return "";
}

void TwinSwap::EndLaunch(const LaunchCall& call, bool succeeded) {
  const SwapOnThread swap = std::exchange(swap_on_thread, {});
  if (swap.twin == nullptr) return idle_.Leave();
  const std::unique_ptr<std::shared_ptr<LoadedTwin>> owner(swap.twin);
  *call.function = swap.original;
  const RelaxedCapture relaxed(services_.driver);
  waiters_.EndTwin(StreamKey::Of(call.context, call.stream));
  const auto lock = cache_.Lock();
  idle_.Leave();
  LoadedTwin& twin = **owner;
  --twin.being_launched;
  if (!succeeded) return;
  twin.unread.Add({1, swap.number, NowNs(), call.shape});
  // Readings thin out, and still show when values began to change.
  if (!twin.overlapped && std::has_single_bit(swap.number)) {
    cache_.TwinsOf(call.context).readback().Queue(*owner, call.stream, call.correlation);
  }
  if (twin.unread.launches != 0) cache_.NoteUnreadLaunches();
}

}  // namespace fpprobe::inject
