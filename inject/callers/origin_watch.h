// Gives each launch and copy an origin, as the schema describes under OriginSamples, and reads the
// site of a few. That is done as the call returns, while the GPU has its work.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "inject/callers/graph_origins.h"
#include "inject/callers/origin_policy.h"
#include "inject/callers/origin_samples.h"
#include "inject/callers/origin_table.h"
#include "inject/callers/site_reader.h"
#include "inject/cuda/call_router.h"
#include "inject/cuda/launch_call.h"
#include "inject/host/correlation_ring.h"

namespace fpprobe::inject {

// Thread-safe. A launch that is not sampled takes no lock.
class OriginWatch {
 public:
  OriginWatch(const CuptiApi& cupti, SiteReader& reader, TraceWriter& writer)
      : cupti_(cupti), reader_(reader), writer_(writer) {}

  // Without it, all origins are 0.
  void Watch(CallRouter& router);

  // Around a kernel's launch, and around whatever may replace the kernel.
  void BeginLaunch(const LaunchCall& call, bool loads_kernel);
  void EndCall(CUpti_CallbackId id, bool succeeded, uint64_t start_ns);

  // 0 if it is unknown. A node that was made unseen has the origin of its graph's launch.
  uint32_t Of(uint32_t correlation, uint64_t graph_node = 0);

  OriginSamples& samples() { return samples_; }

 private:
  // `work` is what the call asks of the GPU, and `size` its rough amount.
  void Begin(uint32_t correlation, uint64_t work, uint64_t size);
  void NoteTimingMark();
  std::atomic<CUevent>& SlotOf(CUevent event);
  void WatchTimingMarks(CallRouter& router);
  void WatchGraphs(CallRouter& router);

  const CuptiApi& cupti_;
  SiteReader& reader_;
  TraceWriter& writer_;
  OriginTable table_;
  OriginPolicy policy_;
  std::unique_ptr<CorrelationRing> recent_calls_;  // Null until Watch.
  // Events that can't be timed. One that loses its slot to another is taken for a timed one.
  std::array<std::atomic<CUevent>, 4093> untimed_events_{};
  GraphOrigins graphs_{cupti_};
  OriginSamples samples_{writer_};
};

}  // namespace fpprobe::inject
