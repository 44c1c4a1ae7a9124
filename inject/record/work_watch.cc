#include "inject/record/work_watch.h"

#include <string_view>
#include <utility>

#include "inject/cuda/call_kinds.h"
#include "inject/host/process.h"

namespace fpprobe::inject {
namespace {

// A synchronisation that takes this long was waiting for work, even if another came before it.
constexpr uint64_t kLongWaitNs = 1'000'000;
thread_local uint64_t wait_start_ns = 0;

bool GivesWork(std::string_view function) {
  return IsKernelLaunch(function) || IsGraphOrTransfer(function) ||
         function.starts_with("cuMemPrefetch");
}

bool WaitsImplicitly(std::string_view function) {
  return function == "cuMemFree" || IsBlockingCopy(function);
}

}  // namespace

void WorkWatch::Watch(CallRouter& router, const CaptureWatch& captures, Events events) {
  using Call = const CUpti_CallbackData&;
  events_ = std::move(events);
  router.OnEnterIf(GivesWork, [this](CUpti_CallbackId, Call) { NoteWork(); });
  const auto begin = [this](CUpti_CallbackId, Call) { BeginWait(); };
  router.OnEnterIf(IsSynchronization, begin);
  router.OnEnterIf(WaitsImplicitly, begin);
  router.OnExitIf(IsSynchronization,
                  [this](CUpti_CallbackId, Call) { EndWait(/*is_explicit=*/true); });
  router.OnExitIf(WaitsImplicitly,
                  [this](CUpti_CallbackId, Call) { EndWait(/*is_explicit=*/false); });

  // A captured launch runs nothing. Asking about each launch's stream would cost more than this.
  router.OnExitIf(IsKernelLaunch, [this, &captures](CUpti_CallbackId, Call call) {
    if (!captures.Any() && CallRouter::Succeeded(call)) {
      launches_.fetch_add(1, std::memory_order_relaxed);
    }
  });
}

void WorkWatch::NoteWork() {
  if (unawaited_.load(std::memory_order_relaxed)) return;
  unawaited_ = true;
  if (!began_.exchange(true)) events_.first_work();
}

void WorkWatch::BeginWait() {
  wait_start_ns = NowNs();
  if (unawaited_) events_.wait_begins();
}

void WorkWatch::EndWait(bool is_explicit) {
  const bool took_long = NowNs() - wait_start_ns >= kLongWaitNs;
  if (unawaited_.exchange(false) || (is_explicit && took_long && began_)) {
    events_.work_awaited(took_long);
  }
}

}  // namespace fpprobe::inject
