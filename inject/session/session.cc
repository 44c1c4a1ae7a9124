#include "inject/session/session.h"

#include <algorithm>
#include <chrono>

#include "inject/host/guarded.h"
#include "inject/host/tool_cpu.h"
#include "inject/nvtx/range_log.h"
#include "inject/probe/prober.h"
#include "inject/record/process_packets.h"
#include "inject/replay/replayer.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

constexpr std::chrono::milliseconds kFlushPeriod{250};

}  // namespace

Session::Session(const Settings& settings, const DriverApi& driver, const CuptiApi& cupti,
                 TraceWriter& writer)
    : services_(settings, driver, cupti, writer),
      router_(services_.cupti, [this](const std::string& error) { Report(error); }),
      activity_(services_) {}

void Session::Report(const std::string& error) {
  services_.writer.Notice(error + "; the trace may lack something");
}

template <typename Work>
void Session::Guarded(const Work& work) {
  RunGuarded(work, [this](const std::string& error) { Report(error); });
}

void Session::Start(uint64_t attach_ns) {
  // The threads that CUPTI starts must not take the host's signals.
  const SignalBlock block;
  attach_ns_ = attach_ns;
  const bool timing = services_.settings.TimesProgram();
  activity_.WatchEntries(router_);
  services_.captures.Watch(router_);
  hook_ = services_.settings.Replays()
              ? std::make_unique<Replayer>(services_, router_)
              : MakeProber(services_, router_, [this] { activity_.Start(); });
  if (timing) WatchMigrations();
  host_.WatchStartup(router_, attach_ns);
  clocks_.Watch(router_);
  if (services_.settings.records_callers) {
    call_sites_.Watch(router_);
    if (!services_.settings.Replays()) services_.origins.Watch(router_);
  }
  WatchDriver(router_, services_, hook_.get());
  work_.Watch(router_, services_.captures,
              {.first_work =
                   [this] {
                     host_.Write(field::Moment::MOMENT_FIRST_WORK);
                     clocks_.NoteFirstWork();
                     lacks_twins_ = services_.settings.counter == Counter::kPtx ||
                                    !AllGpusHaveTwins(services_.driver);
                   },
               .wait_begins = [this] { host_.NoteWait(); },
               .work_awaited = [this](bool took_long) { NoteWorkAwaited(took_long); }});
  if (services_.settings.pc_sampling && timing) sampler_.emplace(services_).Watch(router_);
  services_.launch_calls.WatchExits(router_);
  if (timing) pace_.Watch(router_);
  router_.Subscribe();
  if (timing) activity_.Start();
  if (sampler_) sampler_->Start();
  flusher_.Start("fpprobe", [this] {
    while (flusher_.Sleep(kFlushPeriod)) FlushPeriodically();
  });
  Guarded([&] { clocks_.Start(); });
  host_.CountHardwareEvents();
}

// Many systems can't trace migrations, which matters only to a program that has managed memory.
void Session::WatchMigrations() {
  router_.OnResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, [this](const CUpti_ResourceData&) {
    const SignalBlock block;
    RunGuarded([&] { activity_.StartMigrations(); },
               [&](const std::string& error) { migration_failure_ = error; });
  });
  router_.OnEnter({"cuMemAllocManaged"}, [this](CUpti_CallbackId, const CUpti_CallbackData&) {
    if (migration_failure_.empty()) return;
    services_.writer.Notice(migration_failure_ + "; the trace lacks migrations of managed memory");
  });
}

void Session::NoteWorkAwaited(bool took_long) {
  if (took_long) host_.NoteWait();
  rivals_.Check();
  if (may_skip_exit_) FlushEarly();
}

// Takes up to 50 ms of the host's time and a hundredth of the rest.
void Session::FlushEarly() {
  constexpr uint64_t kGraceNs = 50'000'000;
  if (early_flushes_ns_ > kGraceNs + (NowNs() - attach_ns_) / 100) return;
  const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
  activity_.Flush(/*forced=*/false);
  if (hook_ != nullptr) hook_->Poll();
  pace_.Flush();
  services_.writer.Flush();
  early_flushes_ns_ += span.ElapsedNs();
}

void Session::FlushPeriodically() {
  const ToolCpu meter;
  Guarded([&] { activity_.Flush(/*forced=*/false); });
  if (activity_.mismatched()) Guarded([&] { activity_.Stop(); });
  if (hook_ != nullptr) Guarded([&] { hook_->Poll(); });
  Guarded([&] {
    host_.Write(field::Moment::MOMENT_PERIODIC);
    pace_.Flush();
    RangeLog::OfProcess().Flush(services_.writer, /*all=*/false);
    services_.writer.Flush();
  });
  // These may be slow, so the records above don't wait for them.
  if (sampler_) Guarded([&] { sampler_->Poll(); });
  Guarded([&] {
    FlushSites(/*all=*/false);
    services_.writer.Flush();
    services_.modules.Sweep();
  });
}

void Session::FlushSites(bool all) {
  call_sites_.Flush(sites_);
  services_.origins.samples().Flush(sites_, all);
}

void Session::StopSources() {
  RangeLog::OfProcess().Flush(services_.writer, /*all=*/true);
  router_.Mute();
  flusher_.Stop();
  clocks_.Stop();
}

void Session::WriteRemainder() {
  if (hook_ != nullptr) Guarded([&] { hook_->Finish(); });
  if (sampler_) Guarded([&] { sampler_->Finish(); });
  Guarded([&] { FlushSites(/*all=*/true); });
  Guarded([&] { pace_.Flush(); });
  WriteLibraries(services_.writer);
}

void Session::Finish() {
  const uint64_t exit_ns = NowNs();
  host_.Write(field::Moment::MOMENT_EXIT);
  StopSources();
  Guarded([&] { activity_.Flush(/*forced=*/true); });
  activity_.Mute();
  if (const uint64_t missing = UndeliveredLaunches(); missing != 0) {
    services_.writer.AddLoss("undelivered_launches", missing);
    rivals_.NoteMissingRecords();
  }
  WriteRemainder();
  if (services_.writer.Finish(exit_ns) && !services_.settings.quiet) PrintClosingLine();
}

void Session::HandOver() {
  host_.Write(field::Moment::MOMENT_PERIODIC);
  StopSources();
  Guarded([&] { activity_.Stop(); });
  WriteRemainder();
  Guarded([&] { router_.Unsubscribe(); });
  services_.writer.Notice(
      "the program has started a profiler of its own, and CUPTI serves only one; the trace ends "
      "here, and the program runs on");
  services_.writer.Cut();
}

void Session::Abandon() {
  router_.Mute();
  activity_.Mute();
}

uint64_t Session::UndeliveredLaunches() {
  if (!activity_.started() || activity_.LostRecords()) return 0;
  const LaunchLog::Totals totals = services_.launches.totals();
  const uint64_t made = work_.launches();
  return made - std::min(made, totals.launches - totals.in_graphs);
}

void Session::PrintClosingLine() {
  if (services_.settings.Replays()) {
    return PrintLine("wrote " + services_.writer.path() +
                     ". The program's own timers include the replays");
  }
  const LaunchLog::Totals totals = services_.launches.totals();
  std::string line = "wrote " + services_.writer.path() + ": " + std::to_string(totals.launches) +
                     (totals.launches == 1 ? " launch" : " launches");
  if (totals.untraced != 0)
    line += ", " + std::to_string(totals.untraced) + " counted but not traced";
  if (totals.probed != 0) {
    line += ", " + std::to_string(totals.probed) + " probed";
    if (services_.settings.mode == Mode::kCount) {
      line += ". The program's own timers include the probes";
    }
  }
  if (lacks_twins_ && services_.settings.mode == Mode::kAuto && totals.launches != 0) {
    line += ". For counts and values on this GPU, use FPPROBE_MODE=count FPPROBE_COUNTER=ptx";
  }
  PrintLine(line);
}

}  // namespace fpprobe::inject
