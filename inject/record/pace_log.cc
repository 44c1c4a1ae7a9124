#include "inject/record/pace_log.h"

#include <array>

#include "inject/cuda/call_kinds.h"
#include "inject/host/process.h"
#include "inject/record/launch_calls.h"

namespace fpprobe::inject {
namespace {

// A sample takes about 4 µs. The gaps grow, so that an hour has some 60,000 samples.
constexpr uint64_t kFirstGapNs = 1'000'000;
constexpr uint64_t kGapGrowthNs = 2'000;
// Room for the samples between two flushes, so that a launch allocates nothing.
constexpr size_t kBatchSamples = 1024;

// These two are as the schema defines them. In assembly, so that no compiler changes them.
void RunChain() {
  uint64_t value = 3;
  uint64_t rounds = 512;
  asm volatile("1: .rept 4; imul %0, %0; .endr; dec %1; jnz 1b" : "+r"(value), "+r"(rounds)::"cc");
}

void RunWide() {
  std::array<uint64_t, 5> series = {};
  uint64_t rounds = 512;
  asm volatile(
      ".p2align 6; 1: .rept 8; xor %5, %0; xor %5, %1; xor %5, %2; xor %5, %3; xor %5, %4; .endr;"
      "dec %5; jnz 1b"
      : "+r"(series[0]), "+r"(series[1]), "+r"(series[2]), "+r"(series[3]), "+r"(series[4]),
        "+r"(rounds)::"cc");
}

}  // namespace

PaceLog::PaceLog(TraceWriter& writer) : writer_(writer) { batch_.reserve(kBatchSamples); }

void PaceLog::Watch(CallRouter& router) {
  using Call = const CUpti_CallbackData&;
  // The call's start will do, and saves a reading of the clock.
  router.OnExitIf(IsKernelLaunch,
                  [this](CUpti_CallbackId, Call) { SampleIfDue(LaunchCalls::StartNs()); });
  router.OnExit({"cuGraphLaunch"}, [this](CUpti_CallbackId, Call) { SampleIfDue(NowNs()); });
}

void PaceLog::SampleIfDue(uint64_t now_ns) {
  if (now_ns < due_ns_.load(std::memory_order_relaxed)) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  // Another thread may have taken the sample since the check above.
  if (!lock || NowNs() < due_ns_) return;
  const uint64_t start_ns = NowNs();
  RunChain();
  const uint64_t middle_ns = NowNs();
  RunWide();
  const uint64_t end_ns = NowNs();
  batch_.push_back({start_ns, middle_ns - start_ns, end_ns - middle_ns});
  due_ns_ = end_ns + kFirstGapNs + kGapGrowthNs * samples_++;
}

void PaceLog::Flush() {
  const std::lock_guard lock(mutex_);
  if (batch_.empty()) return;
  Column times;
  Column chains;
  Column wides;
  for (const Sample& sample : batch_) {
    times.AddDelta(sample.time_ns);
    chains.Add(sample.chain_ns);
    wides.Add(sample.wide_ns);
  }
  using F = field::HostPace;
  writer_.Add(field::Packet::host_pace, Message<F>()
                                            .Packed(F::time_delta_ns, times)
                                            .Packed(F::chain_ns, chains)
                                            .Packed(F::wide_ns, wides));
  batch_.clear();
}

}  // namespace fpprobe::inject
