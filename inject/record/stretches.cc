#include "inject/record/stretches.h"

#include <string_view>
#include <utility>

#include "inject/cuda/cupti_version.h"
#include "inject/host/phase.h"

namespace fpprobe::inject {
namespace {

constexpr uint32_t kUntraced = UINT32_MAX;
// Switching on and off again costs as much as tracing 10 to 30 launches.
constexpr int kLingeringLaunches = 32;

struct OpenLaunch {
  uint32_t correlation;
  uint32_t kind;
  enum State : uint8_t { kNone, kTraced, kLeftOut } state;
};
thread_local OpenLaunch open_launch;

// Only CUPTI 13.0 has been seen to switch at once, without waiting for the GPU.
bool SwitchesAtOnce(uint32_t cupti_version) {
  return ReleaseOfCupti(cupti_version) >= 13000 && !IsUncheckedCupti(cupti_version);
}

// After these, a launch call may run nothing, or a kernel may run without one.
bool MakesCallsNoCount(std::string_view function) {
  return function.starts_with("cuStreamBeginCapture") ||
         function.starts_with("cuStreamBeginRecapture") ||
         function.starts_with("cuGraphInstantiate") || function == "cuGraphLaunch" ||
         function == "cuLaunch" || function.starts_with("cuLaunchGrid") ||
         function == "cuLaunchCooperativeKernelMultiDevice";
}

}  // namespace

Stretches::Stretches(const Settings& settings, const DriverApi& driver, const CuptiApi& cupti,
                     LaunchCalls& calls)
    : enabled_(!settings.traces_all && settings.TimesProgram() && !settings.pc_sampling &&
               driver.ResolvesKernels() && SwitchesAtOnce(cupti.version)),
      calls_(calls),
      switch_(cupti) {}

void Stretches::Watch(CallRouter& router) {
  if (!enabled_) return;
  router.OnEnterIf(MakesCallsNoCount, [this](CUpti_CallbackId, const CUpti_CallbackData&) {
    has_unannounced_work_ = true;
    switch_.Hold();  // For good.
  });
  // So that CUPTI sets every context up as it does the first.
  const std::initializer_list<std::string_view> making_contexts = {
      "cuCtxCreate", "cuDevicePrimaryCtxRetain", "cuGreenCtxCreate"};
  router.OnEnter(making_contexts,
                 [this](CUpti_CallbackId, const CUpti_CallbackData&) { switch_.Hold(); });
  router.OnExit(making_contexts,
                [this](CUpti_CallbackId, const CUpti_CallbackData&) { switch_.Release(); });
}

bool Stretches::MayGoUntraced(uint64_t now_ns) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  // A client that fpprobe can't see may have taken the records over, and must get them all.
  constexpr uint64_t kLongestSilenceNs = 1'000'000'000;
  if (lingering_launches_.load(kRelaxed) > 0) {
    --lingering_launches_;
    return false;
  }
  return !has_unannounced_work_.load(kRelaxed) && calls_.HasRoom() &&
         now_ns < last_record_ns_.load(kRelaxed) + kLongestSilenceNs && switch_.TryOff();
}

void Stretches::BeginLaunch(const LaunchCall& call, const Kernel* kernel) {
  if (!enabled_) return;
  const uint64_t now_ns = LaunchCalls::StartNs();
  const uint32_t phase = Phase::Number();
  const uint32_t number = kernel != nullptr ? kinds_.NumberOf(call, *kernel) : 0;
  const bool needs_tracing = number == 0 || kinds_[number].NextNeedsTracing(phase);
  const bool in_stretch = plan_.Next(now_ns, number == 0 ? 0 : kinds_[number].recent_ns(), phase);
  if (needs_tracing && !in_stretch) lingering_launches_ = kLingeringLaunches;
  const bool traced = needs_tracing || in_stretch || !MayGoUntraced(now_ns);
  open_launch = {call.correlation, number, traced ? OpenLaunch::kTraced : OpenLaunch::kLeftOut};
  recent_launches_.Note(call.correlation, traced ? number : kUntraced);
  if (traced) switch_.Hold();
}

void Stretches::Expect(const LaunchCall& call, const Kernel& kernel) {
  if (enabled_) kinds_.NumberOf(call, kernel);
}

void Stretches::TraceThisLaunch() {
  OpenLaunch& launch = open_launch;
  if (launch.state != OpenLaunch::kLeftOut) return;
  launch.state = OpenLaunch::kTraced;
  recent_launches_.Note(launch.correlation, launch.kind);
  lingering_launches_ = kLingeringLaunches;
  switch_.Hold();
}

void Stretches::EndLaunch(bool succeeded) {
  const OpenLaunch launch = std::exchange(open_launch, {});
  if (launch.state == OpenLaunch::kTraced) switch_.Release();
  if (launch.state == OpenLaunch::kLeftOut && succeeded) {
    const LaunchKind& kind = kinds_[launch.kind];
    LaunchCalls::MarkUntraced({kind.config_id(), kind.stream()});
  }
}

bool Stretches::IsUntraced(uint32_t correlation) {
  return recent_launches_.Find(correlation) == kUntraced;
}

void Stretches::Learn(const LaunchConfig& config, uint32_t config_id, const Execution& execution) {
  if (!enabled_) return;
  const std::optional<uint32_t> number = recent_launches_.Find(execution.correlation);
  // OptiX's launches pass no callback, and so couldn't be counted.
  if (!number) has_unannounced_work_ = true;
  if (execution.end_ns > last_record_ns_) last_record_ns_ = execution.end_ns;
  if (number.value_or(0) != 0 && number != kUntraced && !config.probed) {
    kinds_[*number].Learn(config_id, execution);
  }
}

}  // namespace fpprobe::inject
