#include "analyzer/compare/parts.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/load/launch_times.h"

namespace fpprobe::analyzer {
namespace {

// Whatever involves the host varies with its caches, its other work and its scheduler.
constexpr std::array<PartKind, kPartCount> kPartKinds = {{
    {Part::kGpuWork, "gpu-work", "GPU work", kGpuWorkFloor},
    {Part::kCopies, "copies", "copies", NoiseFloor{1.0, 20e3, 10e6}},
    {Part::kGpuIdle, "gpu-idle", "GPU idle", NoiseFloor{0.5, 2e3, 50e6}},
    {Part::kHost, "host", "host before and after", NoiseFloor{0.5, 0, 300e6}},
    {Part::kCodeLoading, "code-loading", "code loading", NoiseFloor{1.0, 0, 15e6}},
    {Part::kDriverStartup, "driver-startup", "driver start-up", std::nullopt},
    {Part::kTool, "tool", "fpprobe itself", std::nullopt},
    {Part::kFilteredOut, "filtered-out", "filtered out", std::nullopt},
}};

template <typename Figure>
std::vector<double> OfEachRun(const Process& process, Figure figure) {
  std::vector<double> values;
  values.reserve(process.timed.size());
  for (const Run* run : process.timed) values.push_back(figure(*run));
  return values;
}

double EventsIn(const Run& run, Part part) {
  if (part == Part::kCopies) return run.host_copies;
  double events = run.device_transfers;
  for (const KernelRun& kernel : run.kernels) events += kernel.times.launches;
  return events;
}

// A trace that ends early has less of everything, so only launch can be set against launch.
void JudgeSharedLaunchesOnly(std::span<const KernelTimes> kernels, Parts& parts) {
  for (const PartKind& kind : kPartKinds) parts[kind.part].judged = false;
  if (kernels.empty()) return;
  PartTimes& work = parts[Part::kGpuWork] = {.judged = true};
  for (const KernelTimes& kernel : kernels) work.difference.Add(kernel.difference);
}

}  // namespace

std::span<const PartKind> PartKinds() { return kPartKinds; }

double Parts::WallNs(size_t side) const {
  double ns = 0;
  for (const PartTimes& part : parts_) ns += part.difference.ns[side];
  return ns;
}

void Parts::Add(const Parts& other) {
  for (size_t i = 0; i < parts_.size(); ++i) {
    const bool is_first = parts_[i].difference.runs == 0;
    parts_[i].judged = other.parts_[i].judged && (is_first || parts_[i].judged);
    parts_[i].difference.Add(other.parts_[i].difference);
  }
}

JitTimes TypicalJit(const Process& process) {
  JitTimes typical;
  for (double JitTimes::*field : kJitFields) {
    typical.*field =
        Median(OfEachRun(process, [&](const Run& run) { return run.jit.*field; })).value_or(0);
  }
  return typical;
}

Parts MeasureParts(const Sides<Process>& processes) {
  const auto& [a, b] = processes;
  Parts parts;
  for (const PartKind& kind : kPartKinds) {
    const auto time = [&](const Run& run) { return run.part_ns[static_cast<size_t>(kind.part)]; };
    const double events = std::min(EventsIn(a.first(), kind.part), EventsIn(b.first(), kind.part));
    parts[kind.part] = {Measure({OfEachRun(a, time), OfEachRun(b, time)},
                                kind.floor.value_or(NoiseFloor{}), events),
                        kind.floor.has_value()};
  }
  return parts;
}

Parts CompareParts(const Sides<Process>& processes, std::span<const KernelTimes> kernels,
                   std::vector<std::string>& warnings) {
  const auto& [a, b] = processes;
  Parts parts = MeasureParts(processes);
  double jitter_ns = 0;
  for (const KernelTimes& kernel : kernels) {
    parts[Part::kGpuWork].difference.stray_ns += kernel.difference.stray_ns;
    jitter_ns = std::hypot(jitter_ns, kernel.jitter_ns);
  }
  parts[Part::kGpuWork].difference.floor_ns += jitter_ns;

  const Sides<JitTimes> jit = {TypicalJit(a), TypicalJit(b)};
  for (size_t cold = 0; cold < jit.size(); ++cold) {
    const JitTimes& warm = jit[1 - cold];
    if (jit[cold].compilations > warm.compilations && warm.cache_loads > jit[cold].cache_loads) {
      parts[Part::kCodeLoading].judged = false;
      warnings.push_back(absl::StrFormat(
          "%s compiled PTX that %s found in the driver's cache, so code loading was not judged",
          kSideNames[cold], kSideNames[1 - cold]));
    }
  }
  if (!a.first().complete || !b.first().complete) {
    JudgeSharedLaunchesOnly(kernels, parts);
    warnings.emplace_back(
        "a trace is incomplete, so only launches that both sides made were judged");
  }
  return parts;
}

}  // namespace fpprobe::analyzer
