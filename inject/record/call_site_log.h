// Samples the places from which the program makes API calls, in proportion to the time that the
// calls take. So it finds slow calls and frequent ones alike. Launches are OriginWatch's.
//
// A stack takes 10 µs or more, and the program may be timing the call. At the call's start the GPU
// usually has work that hides this, and at its end it may have none. So a call that is likely to be
// sampled has its stack taken at the start, in case it is.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "inject/callers/site_table.h"
#include "inject/cuda/call_router.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

class CallSiteLog {
 public:
  CallSiteLog(const CuptiApi& cupti, SiteReader& reader, TraceWriter& writer)
      : cupti_(cupti), reader_(reader), writer_(writer) {}

  void Watch(CallRouter& router);
  // Names the frames of the samples so far, and writes them. For one thread at a time.
  void Flush(SiteTable& sites);

 private:
  // One API function's calls since its last sample.
  struct Tally {
    std::atomic<uint64_t> ns;
    std::atomic<uint64_t> calls;
    std::atomic<uint32_t> samples;
    std::atomic<uint64_t> recent_ns;  // The longest of its recent short calls, fading.
  };
  struct Sample {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    uint64_t time_ns;
    uint64_t weight_ns;
    uint64_t weight_calls;
    Site site;
  };

  Tally& TallyOf(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  void BeginCall(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  void EndCall(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  uint64_t GapNs(const Tally& tally) const;

  const CuptiApi& cupti_;
  SiteReader& reader_;
  TraceWriter& writer_;
  std::vector<Tally> driver_tallies_{kCallbackIdLimit};
  std::vector<Tally> runtime_tallies_{kCallbackIdLimit};

  std::mutex mutex_;
  std::vector<Sample> samples_;
};

}  // namespace fpprobe::inject
