#include "inject/replay/standstill.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

namespace fpprobe::inject {
namespace {

using Call = const CUpti_CallbackData&;

// The program may be waiting for the launch that is held, and perhaps with a time limit.
constexpr std::chrono::milliseconds kLongestHoldUp(50);

// Calls nest where the driver runs a callback of the program's.
thread_local int calls_on_thread = 0;

// The others only ask or wait, and a wait may last until the held launch has run.
bool MayTouchGpu(std::string_view function) {
  constexpr auto kHarmless =
      std::to_array<std::string_view>({"Get", "Query", "Synchronize", "Current", "cuInit"});
  return std::ranges::none_of(kHarmless, [&](std::string_view word) {
    return function.find(word) != std::string_view::npos;
  });
}

}  // namespace

Standstill::Standstill(Services& services, CallRouter& router)
    : driver_(services.driver),
      captures_(services.captures),
      waiters_(driver_, [this](const StreamKey& stream) { return idle_->IsDrained(stream); }) {
  WatchSharing(router);
  WatchCalls(router);
  idle_.emplace(driver_, router);
  waiter_calls_.emplace(services, waiters_, router);
  router.OnExit(kWaitingCalls, [this](CUpti_CallbackId, Call call) {
    if (call.context != nullptr && CallRouter::Succeeded(call)) {
      waiters_.ForgetFinishedWaiters(call.context);
    }
  });
  // What a graph holds is not looked into.
  router.OnEnter({"cuGraphLaunch"}, [this](CUpti_CallbackId, Call call) {
    CUstream stream = ExplicitStream(ParametersOf<cuGraphLaunch_params>(call).hStream, call);
    waiter_calls_->BeforeLaunch(StreamKey::Of(call.context, stream));
  });
  router.OnExit({"cuGraphLaunch"}, [this](CUpti_CallbackId, Call) { waiter_calls_->AfterCall(); });
}

void Standstill::WatchCalls(CallRouter& router) {
  router.OnEnterIf(MayTouchGpu, [this](CUpti_CallbackId, Call call) {
    if (calls_on_thread++ != 0) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !gate_closed_; });
    ++threads_in_calls_;
    if (call.context != nullptr) contexts_.insert(call.context);
  });
  router.OnExitIf(MayTouchGpu, [this](CUpti_CallbackId, Call) {
    // The call may have begun before the recorder did.
    if (calls_on_thread == 0) return;
    if (--calls_on_thread != 0) return;
    const std::lock_guard lock(mutex_);
    --threads_in_calls_;
    if (gate_closed_) changed_.notify_all();
  });
}

void Standstill::WatchSharing(CallRouter& router) {
  // The last is how a network card is given the GPU's memory.
  router.OnExit(
      {"cuIpcGetMemHandle", "cuIpcOpenMemHandle", "cuIpcOpenEventHandle",
       "cuMemExportToShareableHandle", "cuMemImportFromShareableHandle", "cuMemPoolExportPointer",
       "cuMemPoolImportPointer", "cuImportExternalMemory", "cuGraphicsMapResources",
       "cuMemGetHandleForAddressRange", "cuPointerSetAttribute"},
      [this](CUpti_CallbackId, Call call) {
        if (CallRouter::Succeeded(call)) shares_memory_ = true;
      });
}

void Standstill::BeforeLaunch(const LaunchCall& call, bool may_wait) {
  if (may_wait) waiter_calls_->BeforeLaunch(StreamKey::Of(call.context, call.stream));
  idle_->Enter(call.context, call.stream);
}

void Standstill::AfterLaunch() {
  idle_->Leave();
  waiter_calls_->AfterCall();
}

void Standstill::ForgetContext(CUcontext context) {
  idle_->ForgetContext(context);
  waiters_.ForgetContext(context);
  const std::lock_guard lock(mutex_);
  contexts_.erase(context);
}

template <typename Test>
bool Standstill::InAllContexts(const Test& test) {
  std::unique_lock lock(mutex_);
  const std::set<CUcontext> contexts = contexts_;
  lock.unlock();
  return std::ranges::all_of(contexts, [&](CUcontext context) {
    const CUresult pushed = driver_.cuCtxPushCurrent(context);
    if (pushed != CUDA_SUCCESS) return pushed == CUDA_ERROR_CONTEXT_IS_DESTROYED;
    const bool holds = test(context);
    driver_.cuCtxPopCurrent(&context);
    return holds;
  });
}

const char* Standstill::Settle() {
  if (shares_memory_) return "the program shares GPU memory with another process, device or API";
  if (captures_.Any()) return "a graph was being captured";
  const auto deadline = std::chrono::steady_clock::now() + kLongestHoldUp;
  while (!InAllContexts([&](CUcontext of) { return !waiters_.HasUnfinishedWaiters(of); })) {
    if (std::chrono::steady_clock::now() > deadline) return "unfinished work may be waiting for it";
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (InAllContexts([&](CUcontext) { return driver_.cuCtxSynchronize() == CUDA_SUCCESS; })) {
    return nullptr;
  }
  return "the program's earlier work had failed";
}

Standstill::Hold::Hold(Standstill& standstill) : standstill_(standstill) {
  std::unique_lock lock(standstill.mutex_);
  closed_gate_ = !std::exchange(standstill.gate_closed_, true);
  if (!closed_gate_ || !standstill.changed_.wait_for(lock, kLongestHoldUp, [&] {
        return standstill.threads_in_calls_ == 1;
      })) {
    obstacle_ = "another thread was in the middle of a CUDA call";
    return;
  }
  lock.unlock();
  obstacle_ = standstill.Settle();
}

Standstill::Hold::~Hold() {
  if (!closed_gate_) return;
  const std::lock_guard lock(standstill_.mutex_);
  standstill_.gate_closed_ = false;
  standstill_.changed_.notify_all();
}

}  // namespace fpprobe::inject
