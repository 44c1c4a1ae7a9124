#include "inject/probe/twin_prober.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "inject/cuda/later_constants.h"
#include "inject/probe/library_kernels.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

constexpr auto kToolTime = field::SpanKind::SPAN_KIND_TOOL;
constexpr const char* kOverBudget =
    "the probe budget was spent (FPPROBE_PROBE_BUDGET; FPPROBE_MODE=count has none)";

// Between the two callbacks of a launch. Plain data, since thread-local destructors run too early.
struct SwapOnThread {
  CUfunction original;
  std::shared_ptr<LoadedTwin>* twin;
  uint64_t number;
};
thread_local SwapOnThread swap_on_thread;

}  // namespace

TwinProber::TwinProber(Services& services, CountLog& log, IdleWatch& idle, CallRouter& router)
    : services_(services),
      log_(log),
      counting_(services.settings.mode == Mode::kCount),
      filter_(services.settings.kernels),
      idle_(idle),
      timing_(router),
      waiters_(services.driver,
               [&idle](const StreamKey& stream) { return idle.IsDrained(stream); }),
      waiter_calls_(services, waiters_, router),
      budget_(services.settings.probe_budget_percent, NowNs()),
      graphs_(services, log, router, *this, waiters_, waiter_calls_) {
  router.OnExit(
      {"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize", "cuEventElapsedTime",
       "cuMemcpyDtoH", "cuMemcpy", "cuMemFree"},
      [this](CUpti_CallbackId, const CUpti_CallbackData& call) { AfterHostWaited(call); });
  router.OnEnter({"cuCtxDestroy", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                   const auto lock = Lock();
                   ReadAllContexts(call.correlationId);
                 });
}

std::unique_lock<std::mutex> TwinProber::Lock(bool wait) {
  std::unique_lock lock =
      wait ? std::unique_lock(mutex_) : std::unique_lock(mutex_, std::try_to_lock);
  if (!lock) return lock;
  std::unique_lock gone_lock(gone_mutex_);
  const std::vector<CUmodule> modules = std::exchange(gone_modules_, {});
  const std::vector<CUcontext> contexts = std::exchange(gone_contexts_, {});
  gone_lock.unlock();
  for (CUmodule module : modules) {
    for (auto& [context, twins] : contexts_) twins.Retire(module);
    std::erase_if(awaiting_twin_,
                  [&](const auto& item) { return item.first->module_handle == module; });
    wants_idle_ = true;
  }
  for (CUcontext context : contexts) {
    TwinsOf(context).Harvest();
    services_.writer.AddLoss("unread_probed_launches", TwinsOf(context).UnreadLaunches());
    contexts_.erase(context);
    waiters_.ForgetContext(context);
    graphs_.ForgetContext(context);
    std::erase_if(awaiting_twin_, [&](const auto& item) { return item.first->context == context; });
  }
  return lock;
}

ContextTwins& TwinProber::TwinsOf(CUcontext context) {
  return contexts_.try_emplace(context, services_, log_, filter_).first->second;
}

void TwinProber::ForgetModule(CUmodule module) {
  const std::lock_guard lock(gone_mutex_);
  gone_modules_.push_back(module);
}

void TwinProber::ForgetContext(CUcontext context) {
  idle_.ForgetContext(context);
  const std::lock_guard lock(gone_mutex_);
  gone_contexts_.push_back(context);
}

std::string TwinProber::WhyRuledOut(const Kernel& kernel, bool may_wait) const {
  const std::shared_ptr<const Module> module = kernel.module.lock();
  if (!filter_.Matches(kernel.name)) return kLeftOut;
  if (module == nullptr || !kernel.module_is_certain) return kModuleUnknown;
  if (!sass::CanMakeTwins(module->cubin().architecture())) {
    return "there are no probes for sm_" + std::to_string(module->cubin().architecture()) +
           "; FPPROBE_MODE=count gets counts from CUPTI";
  }
  if (kernel.name.find("nccl") != std::string::npos) return "NCCL's kernels wait for other GPUs";
  if (may_wait) return "it may wait for another kernel, which might not fit beside its twin";
  CUdevice device = 0;
  services_.driver.cuCtxGetDevice(&device);
  if (services_.driver.DeviceAttribute(device, kMpsEnabled).value_or(0) != 0) {
    return "under MPS, another process's kernel may be waiting for it";
  }
  return "";
}

// With `mutex_` held.
KernelProbes& TwinProber::ProbesOf(Kernel& kernel) {
  if (kernel.probes == nullptr) {
    KernelProbes& probes = probes_.emplace_back();
    if (const std::shared_ptr<const Module> module = kernel.module.lock()) {
      // Where there are no twins, nothing needs to know.
      probes.may_wait = sass::CanMakeTwins(module->cubin().architecture()) &&
                        module->MayWait(kernel.name) && !IsLibraryLaunch(kernel.name);
    }
    if (const std::string reason = WhyRuledOut(kernel, probes.may_wait); !reason.empty()) {
      probes.ruled_out = true;
      log_.AddRefusal(kernel.function_id, reason);
    }
    kernel.probes = &probes;
  }
  return *kernel.probes;
}

void TwinProber::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  swap_on_thread = {};
  RunGuarded([&] { Consider(call, kernel); },
             [&](const std::string& error) {
               services_.writer.Notice(error + "; a launch went unprobed");
             });
  const KernelProbes* probes = kernel != nullptr ? kernel->probes.load() : nullptr;
  if (probes == nullptr || probes->may_wait) {
    waiter_calls_.BeforeLaunch(StreamKey::Of(call.context, call.stream));
  }
  idle_.Enter(call.context, call.stream);
}

void TwinProber::Consider(const LaunchCall& call, Kernel*& kernel) {
  if (kernel == nullptr || kernel->probes == nullptr) {
    if (services_.driver.IsBeingCaptured(call.stream)) return;
    // The launch is about to load the kernel in any case.
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_CODE_LOAD);
    kernel = services_.kernels.Resolve(call);
    if (kernel == nullptr) return;
  }
  if (kernel->probes == nullptr) {
    const TimedSpan span(services_.writer, kToolTime);
    const auto lock = Lock();
    // Loading is no more than the host has just paid for itself, if its module came with this call.
    if (!ProbesOf(*kernel).ruled_out) {
      awaiting_twin_[kernel] = call.shape.ThreadsPerBlock();
      wants_idle_ = true;
      if (counting_ || timing_.Window() == 0 || ModuleRegistry::LoadedDuringCall()) {
        LoadIfIdle(*kernel, call.shape.ThreadsPerBlock());
      }
    }
  }
  KernelProbes& probes = *kernel->probes;
  if (probes.ruled_out) return;
  const Schedule::Turn turn = probes.schedule.Next(call.shape, timing_.Window());
  if (!counting_ && (!turn.due || turn.number < probes.next_attempt)) return;
  if (!counting_ && turn.host_is_timing) {
    // Taking a lock here would be in the host's time too, so it is done once.
    if (!probes.timed_by_host.exchange(true)) {
      log_.AddRefusal(kernel->function_id, "the program was timing it with events");
    }
    return;
  }
  if (services_.driver.IsBeingCaptured(call.stream)) return;

  auto lock = Lock(/*wait=*/counting_);
  // The recorder's own thread is soon done, and must not decide which launches are probed.
  if (!lock) lock = Lock(/*wait=*/polling_);
  if (!lock) return log_.AddRefusal(kernel->function_id, "fpprobe was busy on another thread");
  const RelaxedCapture relaxed(services_.driver);
  const std::string refusal = TrySwap(call, *kernel, turn);
  if (refusal.empty()) return;
  constexpr uint64_t kBackOff = 16;
  probes.next_attempt = turn.number + 1 + turn.number / kBackOff;
  log_.AddRefusal(kernel->function_id, refusal);
}

bool TwinProber::WithinBudget(uint64_t cost_ns) {
  return counting_ || budget_.Allows(cost_ns, services_.launches.ProbedNs(), NowNs());
}

void TwinProber::LoadIfIdle(Kernel& kernel, uint32_t threads_per_block) {
  if (!WithinBudget(0)) return;
  if (const IdleWatch::Hold idle(idle_, kernel.context); idle)
    LoadWhileIdle(kernel, threads_per_block);
}

size_t TwinProber::MostNeighbours() const {
  constexpr size_t kInAutoMode = 32;
  constexpr size_t kInCountMode = 256;
  if (counting_) return kInCountMode;
  // A program with many modules is made of libraries, and has many moments at which to load.
  return budget_.IsFresh() ? kInAutoMode : 0;
}

void TwinProber::ModuleLoaded(CUcontext context, CUmodule handle,
                              const std::shared_ptr<const Module>& module) {
  if (!sass::CanMakeTwins(module->cubin().architecture())) return;
  const auto lock = Lock();
  if (module->cubin().kernels().size() > MostNeighbours() || !WithinBudget(0)) return;
  const IdleWatch::Hold idle(idle_, context);
  if (!idle) return;
  const TimedSpan span(services_.writer, kToolTime);
  const RelaxedCapture relaxed(services_.driver);
  TwinsOf(context).LoadAll(handle, module, MostNeighbours());
  budget_.SpendOnHost(span.ElapsedNs());
}

void TwinProber::LoadWhileIdle(Kernel& kernel, uint32_t threads_per_block) {
  const TimedSpan span(services_.writer, kToolTime);
  const RelaxedCapture relaxed(services_.driver);
  ContextTwins& twins = TwinsOf(kernel.context);
  twins.Load(kernel, threads_per_block);
  twins.LoadAll(kernel.module_handle, kernel.module.lock(), MostNeighbours());
  awaiting_twin_.erase(&kernel);
  budget_.SpendOnHost(span.ElapsedNs());
}

std::string TwinProber::FindTwin(Kernel& kernel, const LaunchShape& shape,
                                 std::shared_ptr<LoadedTwin>& twin) {
  const uint32_t threads = shape.ThreadsPerBlock();
  ContextTwins& twins = TwinsOf(kernel.context);
  ContextTwins::Lookup found = twins.Find(kernel, threads);
  if (found.twin == nullptr && found.refusal.empty()) {
    awaiting_twin_[&kernel] = threads;
    wants_idle_ = true;
    if (!WithinBudget(0)) return kOverBudget;
    LoadIfIdle(kernel, threads);
    found = twins.Find(kernel, threads);
  }
  if (!found.refusal.empty()) return found.refusal;
  if (found.twin == nullptr)
    return "the GPU was busy, and its twin can only be loaded when it is idle";
  // A launch that the kernel's bounds forbid must fail as it would have.
  if (threads > found.twin->most_threads) return "its block is too large";
  std::string refusal = found.twin->Prepare(services_.driver, kernel.function, shape);
  if (!refusal.empty()) return refusal;
  twin = found.twin;
  if (!twin->code.why_values_unchecked.empty()) {
    log_.AddRefusal(kernel.function_id, twin->code.why_values_unchecked, /*values_only=*/true);
  }
  return "";
}

std::string TwinProber::TrySwap(const LaunchCall& call, Kernel& kernel,
                                const Schedule::Turn& turn) {
  if (call.cooperative) return "it is a cooperative launch";
  if (!services_.driver.IsStreamOf(call.stream, call.context))
    return "its stream is in another context";
  Schedule& schedule = kernel.probes.load()->schedule;
  const std::optional<uint64_t> usual_ns = services_.launches.UsualNs(kernel.function_id);
  const uint64_t cost_ns = ProbeBudget::CostOfLaunch(usual_ns);
  // A kernel gets one probe however long it is, as long as any of the budget is left.
  if (!WithinBudget(schedule.probes() == 0 ? 0 : cost_ns)) return kOverBudget;
  std::shared_ptr<LoadedTwin> twin;
  if (std::string refusal = FindTwin(kernel, call.shape, twin); twin == nullptr) return refusal;

  const StreamKey stream = StreamKey::Of(call.context, call.stream);
  if (twin->readings_queued != 0 && twin->last_stream != stream) TwinsOf(call.context).Harvest();
  const bool unfinished = twin->being_launched != 0 || twin->unread.launches != 0;
  const bool overlaps = twin->being_launched != 0 ||
                        ((unfinished || twin->readings_queued != 0) && twin->last_stream != stream);
  // In auto mode each launch has counts of its own, so this one waits for a later turn.
  if (!counting_ && (unfinished || overlaps)) return "";
  twin->CopyConstants(services_, call.stream, call.correlation);
  if (!waiters_.AdmitTwin(stream)) return kWaiterUnfinished;

  swap_on_thread = {*call.function, new std::shared_ptr(twin), turn.number};
  *call.function = twin->function;
  twin->overlapped |= overlaps;
  twin->last_stream = stream;
  ++twin->being_launched;
  schedule.MarkProbed(turn);
  budget_.SpendOnGpu(cost_ns);
  return "";
}

void TwinProber::AfterLaunch(const LaunchCall& call, bool succeeded) {
  const SwapOnThread swap = std::exchange(swap_on_thread, {});
  waiter_calls_.AfterCall();
  if (swap.twin == nullptr) return idle_.Leave();
  const std::unique_ptr<std::shared_ptr<LoadedTwin>> owner(swap.twin);
  *call.function = swap.original;
  const RelaxedCapture relaxed(services_.driver);
  waiters_.EndTwin(StreamKey::Of(call.context, call.stream));
  const auto lock = Lock();
  idle_.Leave();
  LoadedTwin& twin = **owner;
  --twin.being_launched;
  if (!succeeded) return;
  twin.unread.Add({1, swap.number, NowNs(), call.shape});
  if (!twin.overlapped && (!counting_ || std::has_single_bit(swap.number))) {
    TwinsOf(call.context).readback().Queue(*owner, call.stream, call.correlation);
  }
  if (twin.unread.launches != 0) wants_idle_ = true;
}

void TwinProber::AfterHostWaited(const CUpti_CallbackData& call) {
  constexpr uint64_t kTidyPeriodNs = 100'000'000;
  constexpr uint64_t kRunTimePerTidyTime = 10;
  if (call.context == nullptr || !CallRouter::Succeeded(call)) return;
  waiters_.ForgetFinishedWaiters(call.context);
  if (!wants_idle_) return;
  const auto lock = Lock(/*wait=*/false);
  if (!lock) return;
  ContextTwins& twins = TwinsOf(call.context);
  const uint64_t window = counting_ ? 0 : timing_.Window();
  std::vector<std::pair<Kernel*, uint32_t>> loads;
  for (const auto& [kernel, threads] : awaiting_twin_) {
    if (kernel->context == call.context && !kernel->probes.load()->schedule.IsSpared(window)) {
      loads.emplace_back(kernel, threads);
    }
  }
  const bool untidy = twins.NeedsTidying();
  const bool tidy = untidy && window == 0 && (!counting_ || NowNs() > next_tidy_ns_);
  if (awaiting_twin_.empty() && !untidy && contexts_.size() == 1) wants_idle_ = false;
  if (!tidy && (loads.empty() || !WithinBudget(0))) return;

  const IdleWatch::Hold idle(idle_, call.context);
  if (!idle) return;
  for (const auto& [kernel, threads] : loads) {
    if (WithinBudget(0)) LoadWhileIdle(*kernel, threads);
  }
  if (tidy) {
    const TimedSpan span(services_.writer, kToolTime);
    const RelaxedCapture relaxed(services_.driver);
    twins.Tidy(call.correlationId);
    next_tidy_ns_ = NowNs() + std::max(kTidyPeriodNs, kRunTimePerTidyTime * span.ElapsedNs());
  }
}

void TwinProber::ReadAllContexts(uint32_t correlation) {
  const DriverApi& driver = services_.driver;
  for (auto& [context, twins] : contexts_) {
    twins.Harvest();
    if (!twins.NeedsTidying() || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) continue;
    RunGuarded(
        [&, &context = context, &twins = twins] {
          const RelaxedCapture relaxed(driver);
          if (const IdleWatch::Hold idle(idle_, context); idle) twins.Tidy(correlation);
        },
        [&](const std::string& error) { services_.writer.Notice(error); });
    CUcontext popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
  }
}

void TwinProber::Poll() {
  graphs_.ExplainUnprobed();
  polling_ = true;
  if (const auto lock = Lock(/*wait=*/false)) {
    for (auto& [context, twins] : contexts_) twins.Harvest();
  }
  polling_ = false;
}

void TwinProber::Finish() {
  graphs_.ExplainUnprobed();
  const auto lock = Lock();
  ReadAllContexts(0);
  for (auto& [context, twins] : contexts_) {
    services_.writer.AddLoss("unread_probed_launches", twins.UnreadLaunches());
  }
}

std::shared_ptr<LoadedTwin> TwinProber::TwinForNode(Kernel& kernel, const LaunchShape& shape) {
  std::shared_ptr<LoadedTwin> twin;
  if (ProbesOf(kernel).ruled_out) return twin;
  const std::string refusal = FindTwin(kernel, shape, twin);
  if (twin == nullptr) log_.AddRefusal(kernel.function_id, refusal);
  return twin;
}

}  // namespace fpprobe::inject
