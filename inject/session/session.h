// A recording in progress: its sources of evidence, and the thread that keeps the file up to date.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "inject/cuda/call_router.h"
#include "inject/host/process.h"
#include "inject/host/worker.h"
#include "inject/record/activity_reader.h"
#include "inject/record/call_site_log.h"
#include "inject/record/clock_log.h"
#include "inject/record/driver_watch.h"
#include "inject/record/host_log.h"
#include "inject/record/pace_log.h"
#include "inject/record/pc_sampler.h"
#include "inject/record/rival_watch.h"
#include "inject/record/services.h"
#include "inject/record/work_watch.h"

namespace fpprobe::inject {

// Never destroyed: the host's other threads may be inside a callback until the process is gone.
class Session {
 public:
  Session(const Settings& settings, const DriverApi& driver, const CuptiApi& cupti,
          TraceWriter& writer);

  // Throws std::runtime_error.
  void Start(uint64_t attach_ns);

  const CuptiApi& cupti() const { return services_.cupti; }

  // Stops the threads and ends the trace.
  void Finish();

  // Stops the threads and leaves CUPTI to another client. The program goes on unrecorded, so the
  // trace gets no end marker.
  void HandOver();

  // Stops all activity without taking a lock, as a forked child must.
  void Abandon();

 private:
  template <typename Work>
  void Guarded(const Work& work);
  void Report(const std::string& error);
  void WatchMigrations();
  void NoteWorkAwaited(bool took_long);
  void FlushEarly();
  void FlushPeriodically();
  void FlushSites(bool all);
  void StopSources();
  void WriteRemainder();
  uint64_t UndeliveredLaunches();
  void PrintClosingLine();

  Services services_;
  CallRouter router_;
  ActivityReader activity_;
  HostLog host_{services_.writer};
  PaceLog pace_{services_.writer};
  ClockLog clocks_{services_};
  SiteTable sites_{services_.writer};
  CallSiteLog call_sites_{services_.cupti, services_.site_reader, services_.writer};
  RivalWatch rivals_{services_.writer};
  WorkWatch work_;
  std::optional<PcSampler> sampler_;
  std::unique_ptr<LaunchHook> hook_;
  Worker flusher_;
  // Why there will be no migrations in the trace, if that is so.
  std::string migration_failure_;
  // A child that was forked and never called exec usually leaves by _exit, as Python's workers do.
  const bool may_skip_exit_ = ForkedWithoutExec();
  std::atomic<bool> lacks_twins_ = false;
  uint64_t attach_ns_ = 0;
  std::atomic<uint64_t> early_flushes_ns_ = 0;
};

}  // namespace fpprobe::inject
