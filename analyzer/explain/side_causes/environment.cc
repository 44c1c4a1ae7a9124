// environment: not the build, but another GPU or CPU, a lower clock, or another program.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kSameMachineAdvice =
    "record both builds on one otherwise idle machine, taking turns (fpprobe compare does)";

// The bits of nvmlClocksEventReasons that hold a clock down against the user's wish.
std::string ThrottleReasons(uint64_t bits) {
  static constexpr std::array<std::pair<uint64_t, const char*>, 4> kReasons = {
      {{0x4, "its power cap"},
       {0x8, "a hardware slowdown"},
       {0x60, "heat"},
       {0x80, "a power brake"}}};
  std::vector<std::string> names;
  for (const auto& [mask, name] : kReasons) {
    if ((bits & mask) != 0) names.emplace_back(name);
  }
  return absl::StrJoin(names, " and ");
}

// "NAME unset → 50", if that variable differs.
std::optional<std::string> ChangedVariable(const Loss& loss, const std::string& name) {
  const auto value = [&](const ProcessView& view) {
    const auto found = view.run->environment.find(name);
    return found == view.run->environment.end() ? "unset" : found->second;
  };
  if (value(loss.slow) == value(loss.fast)) return std::nullopt;
  return name + ": " + loss.FromTo(value);
}

Bid BidOfEnvironment(const std::string& title, const std::string& evidence, double at_most_ns,
                     Confidence confidence) {
  return {{.title = title, .evidence = {evidence}, .advice = kSameMachineAdvice},
          0,
          at_most_ns,
          confidence};
}

std::optional<Bid> BidForOtherGpu(const Loss& loss) {
  if (loss.slow.kernels.empty() || loss.fast.kernels.empty()) return std::nullopt;
  const KernelRun& slow = loss.slow.kernels[0].profile->run;
  const KernelRun& fast = loss.fast.kernels[0].profile->run;
  const bool same_code = slow.kernel->code && slow.kernel->code_hash == fast.kernel->code_hash;
  if (!slow.gpu.name.empty() && !fast.gpu.name.empty() &&
      (slow.gpu.name != fast.gpu.name || slow.gpu.sm_count != fast.gpu.sm_count)) {
    const std::string gpus = loss.FromTo([](const ProcessView& view) {
      const Gpu& gpu = view.kernels[0].profile->run.gpu;
      return absl::StrFormat("%s with %d SMs", gpu.name, gpu.sm_count);
    });
    return BidOfEnvironment(
        "another GPU",
        gpus + (same_code ? "; the machine code is the same"
                          : "; the code differs too, and the two can't be told apart"),
        loss.ns, same_code ? Confidence::kHigh : Confidence::kLow);
  }
  if (const auto variable = ChangedVariable(loss, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
      variable && same_code) {
    return BidOfEnvironment("another share of the GPU", *variable, loss.ns, Confidence::kMedium);
  }

  constexpr double kLowerClock = 0.97;
  // The clock is sampled only now and then.
  constexpr double kSamplingError = 1.5;
  const std::optional<double>& slow_mhz = loss.slow.activity.sm_clock_mhz;
  const std::optional<double>& fast_mhz = loss.fast.activity.sm_clock_mhz;
  // Other code may draw more power, and then the lower clock is its own effect.
  if (!same_code || loss.where != Where::kKernel || !slow_mhz || !fast_mhz ||
      *slow_mhz > kLowerClock * *fast_mhz) {
    return std::nullopt;
  }
  const std::string reasons = ThrottleReasons(loss.slow.activity.throttle_reasons);
  Bid bid = BidOfEnvironment(
      "a lower GPU clock",
      absl::StrFormat("the same machine code, at a sampled SM clock of %s MHz%s",
                      loss.FromTo([](const ProcessView& view) {
                        return FormatCount(*view.activity.sm_clock_mhz);
                      }),
                      reasons.empty()
                          ? ""
                          : absl::StrFormat("; %s was throttled by %s", loss.slow.side, reasons)),
      kSamplingError * loss.slow.kernels[0].ns * (1 - *slow_mhz / *fast_mhz), Confidence::kHigh);
  bid.account.advice += ", or lock the clock (nvidia-smi -lgc)";
  return bid;
}

// The driver's part of a launch is the same code in both builds, and so gauges the host's speed.
std::optional<Bid> BidForSlowerHost(const Loss& loss) {
  constexpr double kManyLaunches = 500;
  constexpr double kClearlySlower = 1.3;
  constexpr double kInStep = 1.25;
  const auto launch_ns = [](const ProcessView& view) {
    const CallTotals launches = view.activity.Calls(CallKind::kLaunch);
    return launches.time.Behind(Part::kGpuIdle) / std::max(1.0, launches.calls);
  };
  const auto code_ns = [](const ProcessView& view) {
    return view.activity.code.Behind(Part::kGpuIdle);
  };
  if (loss.part != Part::kGpuIdle || loss.habits.Any() ||
      loss.slow.activity.Calls(CallKind::kLaunch).calls < kManyLaunches)
    return std::nullopt;
  const auto [lower, higher] =
      std::minmax({launch_ns(loss.slow) / std::max(1.0, launch_ns(loss.fast)),
                   code_ns(loss.slow) / std::max(1.0, code_ns(loss.fast))});
  if (lower < kClearlySlower || higher > kInStep * lower) return std::nullopt;
  return BidOfEnvironment(
      "the whole host ran slower",
      absl::StrFormat(
          "the program's code took %s and, in step with it, the driver's part of a launch %s",
          loss.FromTo([&](const ProcessView& view) { return FormatTime(code_ns(view)); }),
          loss.FromTo([&](const ProcessView& view) { return FormatTime(launch_ns(view)); })),
      loss.ns, Confidence::kMedium);
}

std::optional<Bid> BidForOtherHost(const Loss& loss) {
  const std::string& slow_cpu = loss.slow.activity.platform->cpu_model;
  const std::string& fast_cpu = loss.fast.activity.platform->cpu_model;
  if (!slow_cpu.empty() && !fast_cpu.empty() && slow_cpu != fast_cpu) {
    const bool same_build =
        !loss.slow.run->build_id.empty() && loss.slow.run->build_id == loss.fast.run->build_id;
    return BidOfEnvironment("another CPU", loss.FromTo([](const ProcessView& view) {
      return view.activity.platform->cpu_model;
    }),
                            loss.ns, same_build ? Confidence::kMedium : Confidence::kLow);
  }

  // A thread that is preempted loses a time slice, of a few milliseconds.
  constexpr double kLongestSliceNs = 10e6;
  const HostUsage& slow = UsageAround(loss.slow, loss.part);
  const HostUsage& fast = UsageAround(loss.fast, loss.part);
  const auto more = [&](Counter counter) { return *slow[counter] - *fast[counter]; };
  if (slow[Counter::kPreemptions] && fast[Counter::kPreemptions] && slow[Counter::kCpuNs] &&
      fast[Counter::kCpuNs] && *slow[Counter::kPreemptions] > 3 * *fast[Counter::kPreemptions] &&
      more(Counter::kCpuNs) < loss.ns / 3 &&
      more(Counter::kPreemptions) * kLongestSliceNs > loss.ns) {
    return BidOfEnvironment(
        "other programs on the CPU",
        absl::StrFormat(
            "the process was preempted %s times, and its CPU time changed by %s",
            loss.FromTo([&](const ProcessView& view) {
              return FormatCount(*UsageAround(view, loss.part)[Counter::kPreemptions]);
            }),
            FormatTimeChange(more(Counter::kCpuNs) * (loss.slow.side[0] == 'b' ? 1 : -1))),
        loss.ns, Confidence::kMedium);
  }

  const double queued_ns =
      loss.MoreExposedNs(CallKind::kWait) + loss.MoreExposedNs(CallKind::kReadBack);
  if (loss.habits.Any() || queued_ns < loss.ns / 2) return BidForSlowerHost(loss);
  return BidOfEnvironment(
      "another program on the GPU",
      absl::StrFormat("%s waits as often, but for %s longer while none of its own work runs",
                      loss.slow.side, FormatTime(queued_ns)),
      loss.ns, Confidence::kMedium);
}

std::optional<Bid> BidForUnchangedKernels(const Loss& loss) {
  constexpr double kSameCounts = 0.01;
  constexpr double kMediansShare = 0.25;
  const KernelProfile& slow = *loss.slow.kernels[0].profile;
  const KernelProfile& fast =
      *std::ranges::find(loss.fast.kernels, loss.slow.kernels[0].entry, &KernelShare::entry)
           ->profile;
  const bool counted = slow.run.counts && fast.run.counts && slow.code && fast.code;
  const bool same_counts =
      counted &&
      std::abs(slow.code->mix().all.total / fast.code->mix().all.total - 1) <= kSameCounts;
  const Run& run = *loss.slow.run;
  const bool same_command = !run.build_id.empty() && run.build_id == loss.fast.run->build_id &&
                            run.command == loss.fast.run->command;
  // The GPU takes turns between programs every few milliseconds, which stretches only the launches
  // that are running then.
  const double more_by_median_ns =
      loss.slow.kernels[0].launches *
      (slow.run.times.median_ns.value_or(0) - fast.run.times.median_ns.value_or(0));
  const bool interrupted = more_by_median_ns < kMediansShare * loss.ns;
  // Counts are of a few launches, and say nothing of one that was not among them.
  if (loss.habits.Any() || slow.run.times.outlier_ns > loss.ns / 2 ||
      !(counted ? same_counts : same_command || interrupted))
    return std::nullopt;
  Bid bid = BidOfEnvironment(
      interrupted ? "another program on the GPU" : "the same code in more time",
      absl::StrFormat("the same machine code%s in %s",
                      counted ? ", shapes and executed instructions" : " and shapes",
                      FormatKernelShares(loss.slow)),
      loss.ns, interrupted && counted ? Confidence::kMedium : Confidence::kLow);
  bid.account.evidence.emplace_back(
      interrupted ? "the median launch takes as long, and some take far longer"
                  : "so another program shared the GPU, its clock fell, or the data fell "
                    "differently in the caches");
  if (!counted)
    bid.account.evidence.emplace_back(
        "without executed counts (FPPROBE_MODE=auto), other data can't be ruled out");
  return bid;
}

std::optional<Bid> BidForEnvironment(const Loss& loss) {
  switch (loss.where) {
    case Where::kKernel:
    case Where::kOtherLaunches:
      return BidForOtherGpu(loss);
    case Where::kGaps:
      return BidForOtherHost(loss);
    case Where::kCodeLoading:
      if (const auto variable = ChangedVariable(loss, "CUDA_MODULE_LOADING")) {
        Bid bid = BidOfEnvironment("code is loaded in another way", *variable, loss.ns,
                                   Confidence::kMedium);
        bid.account.advice =
            "leave CUDA_MODULE_LOADING unset or LAZY, so that only the kernels that run are loaded";
        return bid;
      }
      return std::nullopt;
    case Where::kUnchangedKernels:
      return BidForUnchangedKernels(loss);
    default:
      return std::nullopt;
  }
}

std::optional<Observation> InspectThrottling(const ProcessView& view, SiteResolver&) {
  const std::string reasons = ThrottleReasons(view.activity.throttle_reasons);
  if (reasons.empty() || !view.activity.sm_clock_mhz || view.run->kernels.empty())
    return std::nullopt;
  const double peak_mhz = view.run->kernels[0].gpu.sm_clock_khz / 1e3;
  const double lost = peak_mhz > 0 ? std::max(0.0, 1 - *view.activity.sm_clock_mhz / peak_mhz) : 0;
  return Observation{
      {.title = "the GPU was throttled by " + reasons,
       .evidence = {absl::StrFormat("its sampled SM clock was %s MHz",
                                    FormatCount(*view.activity.sm_clock_mhz))},
       .advice = "times will vary with its temperature and load: compare with repeats"},
      view.ShareOfRun(lost * view.PartNs(Part::kGpuWork))};
}

}  // namespace

extern const SideCause kEnvironment = {"environment", BidForEnvironment, InspectThrottling};

}  // namespace fpprobe::analyzer
