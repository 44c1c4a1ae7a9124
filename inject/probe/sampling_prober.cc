#include "inject/probe/sampling_prober.h"

#include <memory>
#include <utility>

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

  // If it is too short for one. That is noted once the GPU has its work.
  const Kernel* too_short;

  // If it is to be watched.
  Kernel* watched;
  Schedule::Turn turn;
  bool stream_was_busy;
};
thread_local SampleOnThread sample_on_thread;
// An event alone makes a stream busy, and hides nothing.
thread_local uint64_t launches_since_wait = 0;

}  // namespace

SamplingProber::SamplingProber(Services& services, CallRouter& router)
    : TwinProber(services, router),
      samples_(services, log_),
      fitter_(services, cache_, router),
      graphs_(services, log_, router, cache_, fitter_, samples_,
              [this](Kernel& kernel, const LaunchShape& shape) -> KernelProbes& {
                OpenLog(kernel.context);
                return Introduce(kernel, shape);
              }) {
  router.OnExit(kWaitingCalls,
                [](CUpti_CallbackId, const CUpti_CallbackData&) { launches_since_wait = 0; });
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

Kernel* SamplingProber::PrepareKernel(const LaunchCall& call) {
  Kernel* kernel = nullptr;
  Guarded([&] { Meet(call, kernel); });
  return kernel;
}

void SamplingProber::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  sample_on_thread = {};
  if (kernel != nullptr) Guarded([&] { Consider(call, kernel); });
  idle_.Enter(call.context, call.stream);
}

void SamplingProber::Consider(const LaunchCall& call, Kernel* kernel) {
  if (!Meet(call, kernel)) return;
  const DriverApi& driver = services_.driver;
  Schedule& schedule = kernel->probes.load()->schedule;
  Schedule::Turn turn = schedule.Next(call.shape);
  turn.due |= services_.settings.stress_twins;
  if (!turn.due && !turn.first_of_shape) return;
  LengthEvidence evidence = {
      .known_ns = services_.launches.feedback().ShortestNs(kernel->function_id, call.shape),
      .watched = schedule.WatchedFor(turn, call.shape),
      .stream_is_busy = launches_since_wait != 0,
      .launches_in_row = launches_since_wait,
      .was_sampled = schedule.probes() != 0};
  // Only a launch that had its stream to itself shows how long it is.
  const bool length_unknown =
      !evidence.known_ns && (turn.first_of_shape || evidence.watched.behind_other_work);
  // Even asking the driver would show in a short launch's time.
  if (!length_unknown && !MayBeLongEnough(call, evidence)) {
    sample_on_thread.too_short = kernel;
    return schedule.BackOff(turn);
  }
  if (driver.IsBeingCaptured(call.stream)) return;

  const RelaxedCapture relaxed(driver);
  if (const char* obstacle = WhyNotThisLaunch(call)) return Refuse(*kernel, turn, obstacle);
  if (turn.first_of_shape) OpenLog(call.context);
  const bool busy =
      turn.number == 1 ? StaysBusy(call.stream)
                       : (evidence.stream_is_busy || length_unknown) && IsBusy(driver, call.stream);
  evidence.stream_is_busy &= busy;
  if (turn.due) {
    const std::string refusal =
        MayBeLongEnough(call, evidence) ? TrySwap(call, *kernel, turn, evidence) : kTooShort;
    if (refusal.empty()) return schedule.MarkProbed(turn);
    Refuse(*kernel, turn, refusal);
  }
  if (length_unknown && (turn.first_of_shape || !busy)) {
    sample_on_thread = {.watched = kernel, .turn = turn, .stream_was_busy = busy};
  }
}

bool SamplingProber::MayBeLongEnough(const LaunchCall& call, const LengthEvidence& evidence) const {
  return MayHideTwin(call.shape, evidence) || services_.settings.stress_twins;
}

void SamplingProber::Refuse(Kernel& kernel, const Schedule::Turn& turn, const std::string& reason) {
  kernel.probes.load()->schedule.BackOff(turn);
  log_.AddRefusal(kernel.function_id, reason);
}

bool SamplingProber::StaysBusy(CUstream stream) {
  if (!IsBusy(services_.driver, stream)) return false;
  const auto lock = cache_.Lock(/*wait=*/false);
  if (!lock || !policy_.HasBudget(NowNs())) return true;
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  const uint64_t patience_ns = policy_.PatienceNs();
  bool busy = true;
  while (busy && span.ElapsedNs() < patience_ns) {
    PauseBetweenQuestions(span.ElapsedNs(), patience_ns);
    busy = IsBusy(services_.driver, stream);
  }
  policy_.NoteWaitForIdle(span.ElapsedNs(), /*came=*/!busy);
  return busy;
}

std::string SamplingProber::TrySwap(const LaunchCall& call, Kernel& kernel,
                                    const Schedule::Turn& turn, const LengthEvidence& evidence) {
  const auto lock = cache_.Lock(/*wait=*/policy_.counting());
  if (!lock) return "fpprobe was busy on another thread";
  const auto [refusal, twin, facts] = fitter_.For(kernel, *call.function, call.shape);
  if (!facts) return refusal;
  if (!HidesTwin(*facts, evidence) && !services_.settings.stress_twins) return kTooShort;

  KernelProbes& probes = *kernel.probes;
  const auto samples = services_.settings.stress_twins
                           ? ChooseStressSamples(*facts, turn.number)
                           : ChooseSamples(*facts, LeastNs(call.shape, evidence), turn.number,
                                           probes.schedule.probes());
  auto place = samples_.Reserve(call.context, samples, !evidence.was_sampled);
  if (!place) return samples_.WhyNoPlace(call.context);
  auto parameters = std::make_unique<TwinParameters>(facts->map, place->sample.request,
                                                     *call.parameters, *call.extra);
  if (!parameters->IsWhole())
    return "its launch passes parameters in a way that fpprobe doesn't know";
  // Its record tells when its log can be read.
  services_.stretches.TraceThisLaunch();
  twin->CopyConstants(services_, call.stream, call.correlation);
  samples_.Expect(call.correlation,
                  {std::move(*place), twin, &probes, {1, turn.number, NowNs(), call.shape}});

  sample_on_thread = {.function = std::exchange(*call.function, twin->function),
                      .pointers = std::exchange(*call.parameters, parameters->pointers()),
                      .extra = std::exchange(*call.extra, parameters->extra())};
  sample_on_thread.parameters = parameters.release();
  return "";
}

void SamplingProber::AfterLaunch(const LaunchCall& call, bool succeeded) {
  const SampleOnThread sample = std::exchange(sample_on_thread, {});
  idle_.Leave();
  ++launches_since_wait;
  if (sample.parameters != nullptr) {
    *call.function = sample.function;
    *call.parameters = sample.pointers;
    *call.extra = sample.extra;
    delete sample.parameters;
    if (!succeeded) samples_.Cancel(call.correlation);
  } else if (sample.too_short != nullptr) {
    log_.AddRefusal(sample.too_short->function_id, kTooShort);
  } else if (sample.watched != nullptr && succeeded) {
    Watch(call, *sample.watched, sample.turn, sample.stream_was_busy);
  }
}

void SamplingProber::Watch(const LaunchCall& call, Kernel& kernel, const Schedule::Turn& turn,
                           bool was_busy) {
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  const RelaxedCapture relaxed(services_.driver);
  const TwinFitter::Fit fit = [&] {
    const auto lock = cache_.Lock(/*wait=*/false);
    return lock ? fitter_.For(kernel, *call.function, call.shape) : TwinFitter::Fit();
  }();
  // A twin may be loaded yet.
  const uint64_t watch_ns = fit.facts ? WatchNs(*fit.facts) : WatchNsToSee(0);
  kernel.probes.load()->schedule.NoteWatched(
      turn, call.shape, WatchStream(services_.driver, call.stream, watch_ns, was_busy));
  if (fit.facts && !rehearsed_.exchange(true)) Rehearse(call, *fit.facts);
}

// The first swap of a process would take three times as long as the others, for its page faults.
void SamplingProber::Rehearse(const LaunchCall& call, const SampleFacts& facts) {
  const auto samples = ChooseSamples(facts, WatchNsToSee(0), 1, 0);
  if (const auto place = samples_.Reserve(call.context, samples, /*is_first=*/true)) {
    const TwinParameters unused(facts.map, place->sample.request, *call.parameters, *call.extra);
  }
}

void SamplingProber::Poll() {
  samples_.Harvest();
  graphs_.ExplainUnprobed();
  log_.Flush();
}

void SamplingProber::Finish() {
  samples_.Harvest();
  services_.writer.AddLoss("unread_probed_launches", samples_.UnreadLaunches());
  graphs_.ExplainUnprobed();
  log_.Flush();
}

}  // namespace fpprobe::inject
