#include "inject/record/call_site_log.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "inject/host/process.h"
#include "inject/record/api_log.h"

namespace fpprobe::inject {
namespace {

// A function's first samples are this much of its time apart, which is thirty times what one takes.
// The gap doubles every eight samples, so ten seconds in a function give about 80, and an hour 150.
constexpr uint64_t kFirstSampleGapNs = 1'000'000;
constexpr uint32_t kSamplesPerDoubling = 8;
// A site takes that much longer to read there.
constexpr uint64_t kPythonGapFactor = 3;
// Beside a call this long, taking a stack at its end is not noticed.
constexpr uint64_t kLongCallNs = 1'000'000;

// The outermost call on this thread: the runtime's functions call the driver's.
struct OpenCall {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  uint64_t start_ns;
  // Not an object with a destructor, since a thread may call CUDA after those have run.
  Site* site;
};
thread_local OpenCall open_call;

// cuDNN and cuBLAS ask for a kernel's attributes, or set them, before each of their launches.
bool IsWorthSampling(std::string_view function) {
  return !IsTrivialCall(function) && !function.starts_with("cudaFunc") &&
         !function.starts_with("cuFunc") && !function.starts_with("cuKernel") &&
         function.find("Launch") == std::string_view::npos && function != "cuInit" &&
         !function.starts_with("__") && !function.ends_with("GetFunction");
}

}  // namespace

void CallSiteLog::Watch(CallRouter& router) {
  router.AroundCalls(IsWorthSampling, [this](CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                             const CUpti_CallbackData& call) {
    if (call.callbackSite == CUPTI_API_ENTER) {
      if (open_call.start_ns == 0) BeginCall(domain, id);
    } else if (open_call.start_ns != 0 && open_call.domain == domain && open_call.id == id) {
      EndCall(domain, id);
    }
  });
}

uint64_t CallSiteLog::GapNs(const Tally& tally) const {
  return kFirstSampleGapNs * (reader_.has_python() ? kPythonGapFactor : 1)
         << std::min(tally.samples / kSamplesPerDoubling, 30U);
}

CallSiteLog::Tally& CallSiteLog::TallyOf(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return (domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_tallies_ : runtime_tallies_)[id];
}

void CallSiteLog::BeginCall(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  OpenCall& call = open_call;
  const Tally& tally = TallyOf(domain, id);
  call.domain = domain;
  call.id = id;
  if (tally.ns + 2 * tally.recent_ns >= GapNs(tally)) call.site = new Site(reader_.Read());
  call.start_ns = NowNs();
}

void CallSiteLog::EndCall(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  OpenCall& call = open_call;
  const uint64_t end_ns = std::max(NowNs(), call.start_ns);
  const uint64_t ns = end_ns - std::exchange(call.start_ns, 0);
  const std::unique_ptr<Site> early_site(std::exchange(call.site, nullptr));
  Tally& tally = TallyOf(domain, id);
  ++tally.calls;
  tally.recent_ns.store(std::max(ns < kLongCallNs ? ns : 0, tally.recent_ns / 8 * 7),
                        std::memory_order_relaxed);
  if ((tally.ns += ns) < GapNs(tally)) return;
  ++tally.samples;
  Sample sample{domain,
                id,
                end_ns,
                tally.ns.exchange(0),
                tally.calls.exchange(0),
                early_site ? std::move(*early_site) : reader_.Read()};
  const std::lock_guard lock(mutex_);
  samples_.push_back(std::move(sample));
}

void CallSiteLog::Flush(SiteTable& sites) {
  std::vector<Sample> samples;
  {
    const std::lock_guard lock(mutex_);
    samples.swap(samples_);
  }
  if (samples.empty()) return;
  std::vector<uintptr_t> addresses;
  for (const Sample& sample : samples) {
    addresses.insert(addresses.end(), sample.site.native.begin(), sample.site.native.end());
  }
  sites.Learn(addresses);
  Column ids, times, weights, calls;
  for (const Sample& sample : samples) {
    ids.Add(sites.IdOf(cupti_.FunctionName(sample.domain, sample.id), sample.site));
    times.AddDelta(sample.time_ns);
    weights.Add(sample.weight_ns);
    calls.Add(sample.weight_calls);
  }
  using F = field::CallSamples;
  writer_.Add(field::Packet::call_samples, Message<F>()
                                               .Packed(F::site_id, ids)
                                               .Packed(F::time_delta_ns, times)
                                               .Packed(F::weight_ns, weights)
                                               .Packed(F::weight_calls, calls));
}

}  // namespace fpprobe::inject
