#include "analyzer/load/tally.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/estimate_check.h"
#include "analyzer/load/loop_meter.h"
#include "analyzer/load/numbering.h"
#include "analyzer/load/origin_ledger.h"
#include "analyzer/load/time_split.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostBusyIntervals = 256;
// Allocators ask about a few events in a row. A thread that asks this often is waiting.
constexpr int kPollsInAWait = 16;

// Halves their number by closing the smaller gaps, and returns the size up to which it did.
[[gnu::noinline]] int64_t CloseSmallGaps(std::vector<Interval>& busy) {
  std::vector<int64_t> gaps;
  for (size_t i = 1; i < busy.size(); ++i) gaps.push_back(busy[i].start_ns - busy[i - 1].end_ns());
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, middle);
  std::vector<Interval> fewer;
  for (const Interval& interval : busy) AppendMerged(interval, fewer, *middle);
  busy = std::move(fewer);
  return *middle;
}

class Tallier {
 public:
  Tallier(const TallyTerms& terms, std::vector<Interval> windows, LaunchLedger& ledger)
      : terms_(terms), ledger_(ledger), split_(std::move(windows)), meter_(ledger.steps()) {}

  void Add(const Event& event) {
    if (event.kind == Event::Kind::kCall) return AddCall(event);
    if (event.kind == Event::Kind::kSpan) return AddSpan(event);
    if (event.foreign) return split_.Cover(Part::kFilteredOut, event.time);
    if (event.kind == Event::Kind::kLaunch) return AddLaunch(event);
    AddTransfer(event);
  }

  [[gnu::noinline]] Tally Finish() {
    split_.Finish();
    if (check_.untraced()) TurnCheck();
    if (const std::vector<Interval>& busy = tally_.gpu_busy; !busy.empty()) {
      tally_.outlasted_estimates =
          check_.Fails(static_cast<double>(busy.back().end_ns() - busy.front().start_ns));
    }
    tally_.loop = meter_.Finish(split_, terms_.recording.pace);
    if (tally_.loop) NoteLaunchesOutsideLoop();
    NoteSites();
    tally_.part_ns = split_.PartNs();
    Activity& activity = tally_.activity;
    activity.code = split_.CodeTime();
    activity.streams = static_cast<double>(streams_.size());
    for (size_t slot = 0; slot < activity.functions.size(); ++slot) {
      activity.functions[slot].totals.time = split_.CallTime(slot);
    }
    for (const Config& config : configs_) {
      activity.launches += static_cast<double>(config.launches);
      if (config.untraced) activity.untraced_launches += static_cast<double>(config.launches);
      if (config.in_graph) activity.graph_launches += static_cast<double>(config.launches);
    }
    for (const KernelSpan& span : spans_) {
      if (span.time.duration_ns == 0) continue;
      activity.kernel_span_ns[span.kernel] = static_cast<double>(span.time.duration_ns);
    }
    return std::move(tally_);
  }

 private:
  struct Thread {
    int64_t in_call_until_ns = 0;
    int polls = 0;
    bool gives_work = false;
  };

  // What a launch needs to know of its configuration.
  struct Config {
    uint64_t launches = 0;
    uint64_t launches_outside = 0;
    int64_t outside_ns = 0;
    const Shape* shape = nullptr;
    uint32_t kernel = 0;
    uint32_t span = 0;
    Part part = Part::kGpuWork;
    bool probed = false;
    bool in_graph = false;
    bool untraced = false;
  };

  struct KernelSpan {
    const Kernel* kernel = nullptr;
    Interval time;
  };

  [[gnu::noinline]] void AddConfig(const RecordedConfig& config) {
    Require(ledger_.Has(config.kernel), kFileChanged);
    tally_.devices.insert(config.device);
    const uint32_t span = kernel_numbers_.Add(config.kernel);
    if (span == spans_.size())
      spans_.push_back({terms_.recording.kernels[config.kernel].kernel.get()});
    configs_.push_back({.shape = &config.shape,
                        .kernel = static_cast<uint32_t>(config.kernel),
                        .span = span,
                        .part = terms_.kept[config.kernel] ? Part::kGpuWork : Part::kFilteredOut,
                        .probed = config.probed,
                        .in_graph = config.in_graph,
                        .untraced = config.untraced});
  }

  void AddLaunch(const Event& event) {
    const uint32_t number = config_numbers_.Add(event.subject);
    if (number == configs_.size()) AddConfig(terms_.recording.configs[event.subject]);
    Config& config = configs_[number];
    ++config.launches;
    if (event.time.duration_ns == 0) [[unlikely]] {
      if (event.origin() != 0) AddUntimedToOrigin(event, config);
      return;
    }
    streams_.Add(event.lane);
    Interval& span = spans_[config.span].time;
    if (span.duration_ns == 0) span.start_ns = event.time.start_ns;
    span.duration_ns = event.time.end_ns() - span.start_ns;
    NoteBusy(event.time);

    // Capturing and instantiating a graph is warm-up too, although its kernels have run before.
    split_.BeginGpuWork(event.time.start_ns,
                        kRouteCount + 2 * config.span + (config.in_graph ? 1 : 0), true);
    if (meter_.IsDue(event.time.start_ns)) [[unlikely]]
      ReadMeter();
    if (config.untraced != check_.untraced()) [[unlikely]]
      TurnCheck();
    check_.CountLaunch();
    int64_t own_ns = event.time.duration_ns;
    if (config.probed) {
      // What a twin took beyond the kernel's own time falls to the tool.
      split_.Cover(Part::kTool, event.time);
      own_ns = ledger_.TakeEstimateNs(event.subject);
      tally_.activity.twin_ns += static_cast<double>(event.time.duration_ns - own_ns);
    }
    if (!in_loop_) {
      ++config.launches_outside;
      config.outside_ns += own_ns;
    }
    if (event.origin() != 0) CountInOrigin(event, config).AddTime(own_ns, in_loop_);
    running_ = {event.time.start_ns, own_ns};
    running_kernel_ = config.kernel;
    split_.Cover(config.part, running_);
  }

  OriginLedger::Sums& CountInOrigin(const Event& launch, const Config& config) {
    OriginLedger::Sums& sums = launch_origins_.Of(launch.origin(), config.kernel);
    ++sums.count;
    sums.in_graphs += config.in_graph ? 1 : 0;
    return sums;
  }

  [[gnu::noinline]] void AddUntimedToOrigin(const Event& launch, const Config& config) {
    ++CountInOrigin(launch, config).untimed;
  }

  [[gnu::noinline]] void ReadMeter() {
    meter_.Read(split_, tally_.activity.HostCopies().bytes);
    in_loop_ = meter_.IsInLoop();
  }

  [[gnu::noinline]] void TurnCheck() {
    EstimateCheck::Waiting waiting;
    for (const size_t slot : held_up_slots_) {
      const HostTime time = split_.CallTime(slot);
      waiting.in_loop_ns += time.In(Part::kGpuIdle);
      waiting.all_ns +=
          time.In(Part::kGpuIdle) + time.In(Part::kWarmUp) + time.In(Part::kHostAfter);
    }
    check_.Turn(waiting);
  }

  // The meter reads from the start of a step to the start of another, so that the last step at
  // least lies outside what it measured. The launches of such steps are the loop's all the same.
  void NoteLaunchesOutsideLoop() {
    std::map<size_t, std::map<Shape, LaunchTimes>> kernels;
    for (const Config& config : configs_) {
      kernels[config.kernel][*config.shape].Add(
          {.launches = static_cast<double>(config.launches),
           .outside_launches = static_cast<double>(config.launches_outside),
           .outside_ns = static_cast<double>(config.outside_ns)});
    }
    for (const auto& [kernel, shapes] : kernels) {
      KernelRun& run = ledger_.RunOf(kernel);
      LaunchTimes all;
      for (const auto& [shape, times] : shapes) all.Add(times);
      const double outside = std::floor(
          all.launches - (all.launches - all.outside_launches) * meter_.StepsOverMeasured() + 0.5);
      if (outside <= 0 || all.outside_launches == 0) continue;
      for (const auto& [shape, times] : shapes) {
        LaunchTimes& noted = run.shapes[shape];
        noted.outside_launches = times.outside_launches * outside / all.outside_launches;
        noted.outside_ns = times.outside_ns * outside / all.outside_launches;
      }
      run.times.outside_launches = outside;
      run.times.outside_ns = all.outside_ns * outside / all.outside_launches;
    }
  }

  void NoteSites() {
    const auto mean_ns = [&](uint32_t kernel) { return ledger_.RunOf(kernel).times.MeanNs(); };
    for (auto& [kernel, sites] : launch_origins_.BySite(terms_.recording, mean_ns)) {
      ledger_.RunOf(kernel).sites = std::move(sites);
    }
    const auto no_time = [](uint32_t) { return 0.0; };
    for (auto& [route, sites] : transfer_origins_.BySite(terms_.recording, no_time)) {
      tally_.activity.transfer_sites[route] = std::move(sites);
    }
  }

  [[gnu::noinline]] void AddTransfer(const Event& event) {
    const auto route = static_cast<Route>(event.subject);
    const auto bytes = static_cast<double>(event.bytes());
    Part part = Part::kCopies;
    if (IsGpuWork(route)) part = terms_.kernels_only ? Part::kFilteredOut : Part::kGpuWork;
    if (part != Part::kFilteredOut) {
      tally_.activity.transfers[event.subject].Add(
          {1, bytes, event.pageable ? bytes : 0, static_cast<double>(event.time.duration_ns)});
      if (event.origin() != 0) {
        OriginLedger::Sums& of_origin = transfer_origins_.Of(event.origin(), event.subject);
        ++of_origin.count;
        of_origin.AddTime(event.time.duration_ns, in_loop_);
      }
    }
    if (in_loop_ && route < Route::kMigration) meter_.NoteCopy(event);
    if (route == Route::kMigration && event.time.start_ns < running_.end_ns()) {
      ledger_.RunOf(running_kernel_).migrating_ns +=
          static_cast<double>(std::exchange(running_, {}).duration_ns);
    }
    NoteBusy(event.time);
    split_.BeginGpuWork(event.time.start_ns, event.subject, false);
    split_.Cover(part, event.time);
  }

  void AddCall(const Event& event) {
    const uint32_t number = thread_numbers_.Add(event.lane);
    if (number == threads_.size()) threads_.emplace_back();
    Thread& thread = threads_[number];
    // The runtime's own calls to the driver are part of the program's call.
    if (event.time.start_ns < thread.in_call_until_ns) return;
    // The recorder makes calls of its own on the program's threads.
    if (event.time.end_ns() <= tool_until_ns_) return;
    thread.in_call_until_ns = event.time.end_ns();
    const RecordedCall& call = terms_.recording.call_names[event.subject];
    if (call.traits.loads_code) split_.Cover(Part::kCodeLoading, event.time);
    CallKind kind = call.traits.kind;
    if (kind == CallKind::kCopy &&
        std::ranges::binary_search(terms_.recording.read_backs, event.correlation)) {
      kind = CallKind::kReadBack;
    }
    thread.polls = kind == CallKind::kPoll ? thread.polls + 1 : 0;
    thread.gives_work |= kind < CallKind::kWait;
    // A thread that only watches the GPU holds nothing up.
    if (!thread.gives_work && threads_.size() > 1) return;

    std::vector<ApiFunction>& functions = tally_.activity.functions;
    const uint32_t slot = slots_.Add(2 * event.subject + (kind == CallKind::kReadBack ? 1 : 0));
    if (slot == functions.size()) AddFunction(call, kind);
    split_.Call(slot, event.time);
    if (event.foreign) return;
    CallTotals& totals = functions[slot].totals;
    ++totals.calls;
    unawaited_ |= kind == CallKind::kLaunch;
    if ((call.traits.blocks || kind == CallKind::kReadBack || thread.polls == kPollsInAWait) &&
        std::exchange(unawaited_, false)) {
      ++totals.stalls;
    }
  }

  [[gnu::noinline]] void AddFunction(const RecordedCall& call, CallKind kind) {
    if (kind != CallKind::kOther || call.traits.blocks) {
      held_up_slots_.push_back(tally_.activity.functions.size());
    }
    tally_.activity.functions.push_back({call.name, kind});
    split_.AddFunction(kind);
  }

  [[gnu::noinline]] void AddSpan(const Event& event) {
    Part part = Part::kCodeLoading;
    if (event.subject == SPAN_KIND_TOOL) part = Part::kTool;
    if (event.subject == SPAN_KIND_DRIVER_STARTUP) part = Part::kDriverStartup;
    if (part == Part::kTool) tool_until_ns_ = std::max(tool_until_ns_, event.time.end_ns());
    split_.Cover(part, event.time);
    if (event.foreign) return;
    JitTimes& jit = tally_.jit;
    if (event.subject == SPAN_KIND_JIT_COMPILE) {
      ++jit.compilations;
      jit.compile_ns += static_cast<double>(event.time.duration_ns);
    } else if (event.subject == SPAN_KIND_JIT_CACHE_LOAD) {
      ++jit.cache_loads;
      jit.cache_load_ns += static_cast<double>(event.time.duration_ns);
    }
  }

  void NoteBusy(const Interval& time) {
    std::vector<Interval>& busy = tally_.gpu_busy;
    AppendMerged(time, busy, small_gap_ns_);
    if (busy.size() > kMostBusyIntervals) small_gap_ns_ = CloseSmallGaps(busy);
  }

  const TallyTerms& terms_;
  LaunchLedger& ledger_;
  TimeSplit split_;
  LoopMeter meter_;
  bool in_loop_ = false;
  EstimateCheck check_;
  std::vector<size_t> held_up_slots_;  // Of the functions that the GPU can hold up.
  Tally tally_;
  Numbering thread_numbers_;
  std::vector<Thread> threads_;
  Numbering config_numbers_;
  std::vector<Config> configs_;
  Numbering kernel_numbers_;
  std::vector<KernelSpan> spans_;
  OriginLedger launch_origins_;
  OriginLedger transfer_origins_;
  Numbering slots_;
  Numbering streams_;
  int64_t small_gap_ns_ = 0;
  int64_t tool_until_ns_ = 0;
  bool unawaited_ = false;  // A kernel was launched since the last stall.
  // The latest launch, until a migration is found within it.
  size_t running_kernel_ = 0;
  Interval running_;
};

}  // namespace

[[gnu::flatten]] Tally TallyProcess(const TallyTerms& terms, Interval life, LaunchLedger& ledger) {
  Tallier tallier(terms, {life}, ledger);
  terms.recording.events.Replay([&](const Event& event) { tallier.Add(event); });
  return tallier.Finish();
}

std::vector<Tally> TallySlices(const TallyTerms& terms, const Slicer& slicer,
                               std::vector<LaunchLedger>& ledgers) {
  std::vector<Tallier> talliers;
  talliers.reserve(ledgers.size());
  for (size_t slice = 0; slice < ledgers.size(); ++slice) {
    talliers.emplace_back(terms, slicer.slices()[slice].windows, ledgers[slice]);
  }
  slicer.Deal([&](size_t slice, const Event& event) { talliers[slice].Add(event); });
  std::vector<Tally> tallies;
  tallies.reserve(talliers.size());
  for (Tallier& tallier : talliers) tallies.push_back(tallier.Finish());
  return tallies;
}

}  // namespace fpprobe::analyzer
