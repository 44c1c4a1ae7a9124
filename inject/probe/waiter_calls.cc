#include "inject/probe/waiter_calls.h"

#include <optional>
#include <utility>

#include "inject/cuda/launch_call.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

// Between the two callbacks of a call that submits a waiter.
thread_local std::optional<CUcontext> waiter_on_thread;

}  // namespace

WaiterCalls::WaiterCalls(Services& services, WaiterWatch& watch, CallRouter& router)
    : services_(services), watch_(watch) {
  const auto follow = [&](std::initializer_list<std::string_view> calls, auto stream_of) {
    router.OnEnter(calls, [this, stream_of](CUpti_CallbackId, const CUpti_CallbackData& call) {
      const RelaxedCapture relaxed(services_.driver);
      Begin(StreamKey::Of(call.context, ExplicitStream(stream_of(call), call)));
    });
    router.OnExit(calls, [this](CUpti_CallbackId, const CUpti_CallbackData&) { AfterCall(); });
  };
  follow({"cuLaunchHostFunc", "cuStreamAddCallback", "cuStreamBatchMemOp", "cuStreamWaitValue32",
          "cuStreamWaitValue64"},
         [](const CUpti_CallbackData& call) { return ParametersOf<CUstream>(call); });
  follow({"cuWaitExternalSemaphoresAsync"}, [](const CUpti_CallbackData& call) {
    return ParametersOf<cuWaitExternalSemaphoresAsync_params>(call).stream;
  });
}

bool WaiterCalls::Begin(const StreamKey& stream) {
  if (services_.driver.IsBeingCaptured(stream.stream)) return false;
  watch_.BeginWaiter(stream);
  waiter_on_thread = stream.context;
  return true;
}

void WaiterCalls::BeforeLaunch(const StreamKey& stream) {
  const RelaxedCapture relaxed(services_.driver);
  if (!Begin(stream) || !watch_.HasTwinsBeside(stream)) return;
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  if (watch_.AwaitTwinsBeside(stream)) return;
  services_.writer.Notice(
      "a kernel that may wait was launched beside a probed one that had not ended, so probing has "
      "stopped. If the program hangs, use FPPROBE_MODE=timing");
}

void WaiterCalls::AfterCall() {
  if (const auto context = std::exchange(waiter_on_thread, std::nullopt)) {
    watch_.EndWaiter(*context);
  }
}

}  // namespace fpprobe::inject
