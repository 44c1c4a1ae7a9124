#include "inject/probe/sampling_prober.h"

#include <memory>
#include <utility>

#include "inject/host/guarded.h"
#include "inject/probe/stream_watch.h"
#include "inject/probe/twin_parameters.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

// Between the two callbacks of a launch. Plain data, since thread-local destructors run too early.
struct SampleOnThread {
  // If the launch has a twin: its parameters, and the host's arguments.
  TwinParameters* parameters;
  CUfunction function;
  void** pointers;
  void** extra;

  // If it is to be watched.
  Kernel* watched;
  Schedule::Turn turn;
  bool stream_was_busy;
};
thread_local SampleOnThread sample_on_thread;

}  // namespace

SamplingProber::SamplingProber(Services& services, CallRouter& router)
    : TwinProber(services, router), samples_(services, log_), fitter_(services, cache_, router),
      graphs_(services, log_, router, cache_, fitter_, samples_,
              [this](Kernel& kernel, const LaunchShape& shape) -> KernelProbes& {
                OpenLog(kernel.context);
                return Introduce(kernel, shape);
              }) {
  // A program times its first launch more often than its first allocation.
  router.OnExit({"cuMemAlloc", "cuMemAllocManaged"},
                [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                  if (CallRouter::Succeeded(call)) OpenLog(call.context);
                });
}

void SamplingProber::OpenLog(CUcontext context) {
  const DriverApi& driver = services_.driver;
  CUdevice device = 0;
  if (samples_.IsOpen(context) || services_.settings.probe_budget_percent == 0 ||
      driver.cuCtxGetDevice(&device) != CUDA_SUCCESS ||
      !sass::CanMakeTwins(driver.ComputeCapability(device).value_or(0))) {
    return;
  }
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  const RelaxedCapture relaxed(driver);
  samples_.Open(context);
}

void SamplingProber::ForgetContext(CUcontext context) {
  TwinProber::ForgetContext(context);
  samples_.ForgetContext(context);
}

void SamplingProber::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  sample_on_thread = {};
  RunGuarded([&] { Consider(call, kernel); },
             [&](const std::string& error) {
               services_.writer.Notice(error + "; a launch went unprobed");
             });
  idle_.Enter(call.context, call.stream);
}

void SamplingProber::Consider(const LaunchCall& call, Kernel*& kernel) {
  if (!Meet(call, kernel)) return;
  const DriverApi& driver = services_.driver;
  Schedule& schedule = kernel->probes.load()->schedule;
  Schedule::Turn turn = schedule.Next(call.shape);
  turn.due |= services_.settings.stress_twins;
  if ((!turn.due && !turn.first_of_shape) || driver.IsBeingCaptured(call.stream)) return;

  const RelaxedCapture relaxed(driver);
  if (const char* obstacle = WhyNotThisLaunch(call)) {
    schedule.BackOff(turn);
    return log_.AddRefusal(kernel->function_id, obstacle);
  }
  if (turn.first_of_shape) OpenLog(call.context);
  if (turn.due) {
    const std::string refusal = TrySwap(call, *kernel, turn);
    if (refusal.empty()) return schedule.MarkProbed(turn);
    schedule.BackOff(turn);
    log_.AddRefusal(kernel->function_id, refusal);
  }
  if (turn.first_of_shape) {
    sample_on_thread = {
        .watched = kernel, .turn = turn, .stream_was_busy = IsBusy(driver, call.stream)};
  }
}

std::string SamplingProber::TrySwap(const LaunchCall& call, Kernel& kernel,
                                    const Schedule::Turn& turn) {
  auto lock = cache_.Lock(/*wait=*/policy_.counting());
  if (!lock) return "fpprobe was busy on another thread";
  const auto [refusal, twin, facts] = fitter_.For(kernel, *call.function, call.shape);
  if (!facts) return refusal;
  KernelProbes& probes = *kernel.probes;
  const LengthEvidence evidence = {
      .known_ns = services_.launches.feedback().ShortestNs(kernel.function_id, call.shape),
      .watched = probes.schedule.WatchedFor(turn, call.shape),
      .stream_is_busy = IsBusy(services_.driver, call.stream),
      .was_sampled = probes.schedule.probes() != 0};
  const uint64_t least_ns = LeastNs(*facts, evidence);
  const bool stress = services_.settings.stress_twins;
  if (least_ns < ShortestNs(*facts, evidence.stream_is_busy) && !stress) return kTooShort;

  sass::SampledLaunch sample =
      stress ? ChooseStressSample(*facts, turn.number) : ChooseSample(*facts, least_ns, turn.number, probes.schedule.probes());
  auto pages = samples_.Reserve(call.context, facts->map, sample, !evidence.was_sampled);
  if (pages == nullptr) return kLogFull;
  auto parameters = std::make_unique<TwinParameters>(
      facts->map, sample.request, *call.parameters, *call.extra);
  if (!parameters->IsWhole()) return "its launch passes parameters in a way that fpprobe doesn't know";
  services_.stretches.TraceThisLaunch();
  twin->CopyConstants(services_, call.stream, call.correlation);
  samples_.Expect(call.correlation,
                  {std::move(pages), twin, &probes, sample, {1, turn.number, NowNs(), call.shape}});

  sample_on_thread = {.function = std::exchange(*call.function, twin->function),
                      .pointers = std::exchange(*call.parameters, parameters->pointers()),
                      .extra = std::exchange(*call.extra, parameters->extra())};
  sample_on_thread.parameters = parameters.release();
  return "";
}

void SamplingProber::AfterLaunch(const LaunchCall& call, bool succeeded) {
  const SampleOnThread sample = std::exchange(sample_on_thread, {});
  idle_.Leave();
  if (sample.parameters != nullptr) {
    *call.function = sample.function;
    *call.parameters = sample.pointers;
    *call.extra = sample.extra;
    delete sample.parameters;
    if (!succeeded) samples_.Cancel(call.correlation);
  } else if (sample.watched != nullptr && succeeded) {
    Watch(call, *sample.watched, sample.turn, sample.stream_was_busy);
  }
}

void SamplingProber::Watch(const LaunchCall& call, Kernel& kernel, const Schedule::Turn& turn,
                           bool was_busy) {
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  const RelaxedCapture relaxed(services_.driver);
  uint64_t watch_ns = 0;
  if (const auto lock = cache_.Lock(/*wait=*/false)) {
    const TwinFitter::Fit fit = fitter_.For(kernel, *call.function, call.shape);
    // A twin may be loaded yet.
    watch_ns = fit.facts ? WatchNs(*fit.facts) : WatchNsToSee(0);
  }
  kernel.probes.load()->schedule.NoteWatched(
      turn, call.shape, WatchStream(services_.driver, call.stream, watch_ns, was_busy));
}

void SamplingProber::Poll() {
  samples_.Harvest();
  graphs_.ExplainUnprobed();
}

void SamplingProber::Finish() {
  samples_.Harvest();
  services_.writer.AddLoss("unread_probed_launches", samples_.UnreadLaunches());
  graphs_.ExplainUnprobed();
}

}  // namespace fpprobe::inject
