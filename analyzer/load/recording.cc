#include "analyzer/load/recording.h"

#include <algorithm>
#include <span>
#include <utility>

#include "analyzer/load/count_packets.h"
#include "analyzer/load/launch_times.h"
#include "analyzer/load/slices.h"
#include "analyzer/load/tally.h"
#include "analyzer/model/ptx_run.h"

namespace fpprobe::analyzer {
namespace {

// `items` is in order of `time_ns`.
template <typename Item>
std::span<const Item> ItemsWithin(const std::vector<Item>& items, const Interval& time) {
  return {std::ranges::lower_bound(items, time.start_ns, {}, &Item::time_ns),
          std::ranges::lower_bound(items, time.end_ns(), {}, &Item::time_ns)};
}

// The counts must be those of the run's own probed launches.
void NoteSampledTime(KernelRun& run) {
  const LaunchTimes& times = run.times;
  const double sampled = times.launches - times.timed_launches - times.untraced_launches;
  if (!run.counts || !run.counts->sampling || sampled < 1) return;
  Counts counts = *run.counts;
  counts.sampling->launch_ns = times.estimated_ns / sampled;
  run.counts = std::make_shared<Counts>(std::move(counts));
}

// A test that had no launch of a kernel sampled goes by the process's counts, and so by their time.
void ShareSampledCounts(Run& process) {
  std::map<const Kernel*, std::shared_ptr<const Counts>> counts;
  for (const KernelRun& run : process.kernels) counts[run.kernel.get()] = run.counts;
  for (Run& test : process.tests) {
    for (KernelRun& run : test.kernels) {
      if (!run.counts || !run.counts->sampling || run.counts->sampling->launch_ns > 0) continue;
      if (const auto& shared = counts[run.kernel.get()]) run.counts = shared;
    }
  }
}

// A twin's PC samples are not recorded, so they are those of the timed launches.
void CountSampledLaunches(KernelRun& run) {
  if (!run.samples || run.times.timed_launches == 0) return;
  Samples samples = *run.samples;
  samples.launches = run.times.timed_launches;
  run.samples = std::make_shared<Samples>(std::move(samples));
}

class Reducer {
 public:
  Reducer(const Recording& recording, const KernelFilter& filter)
      : recording_(recording), filter_(filter), terms_{recording, {}, filter.kernels_only} {
    for (const KernelRun& run : recording.kernels) {
      terms_.kept.push_back(filter.keeps(run.kernel->name));
    }
    start_ns_ = recording.start_ns.value_or(recording.end_ns);
    if (recording.start_ns) return;
    recording.events.Replay([&](const Event& event) {
      if (event.time.duration_ns > 0) start_ns_ = std::min(start_ns_, event.time.start_ns);
    });
  }

  Run Process() const {
    if (!filter_.range.empty() && !recording_.run.replaying)
      return std::move(RunsOfSlices({{start_ns_, 0}}, 1).front());
    LaunchLedger ledger(recording_);
    ledger.AddAll();
    ledger.Close();
    const Interval life = {start_ns_, recording_.end_ns - start_ns_};
    return Summarise(ledger, TallyProcess(terms_, life, ledger), {{life}, {life}}, /*whole=*/true);
  }

  std::vector<Run> Tests() const {
    if (recording_.test_marks.empty()) return {};
    std::vector<std::string> names = {""};
    std::map<std::string, size_t> slices_by_name = {{"", 0}};
    std::vector<Segment> segments = {
        {std::min(start_ns_, recording_.test_marks.begin()->first), 0}};
    for (const auto& [time_ns, name] : recording_.test_marks) {
      const auto [entry, is_new] = slices_by_name.emplace(name, names.size());
      if (is_new) names.push_back(name);
      segments.push_back({time_ns, entry->second});
    }
    std::vector<Run> tests = RunsOfSlices(segments, names.size());
    for (size_t slice = 0; slice < tests.size(); ++slice) {
      Run& test = tests[slice];
      test.test = names[slice];
      test.command.clear();
      test.complete |= slice != segments.back().slice && !test.test.empty();
    }
    return tests;
  }

 private:
  std::vector<Run> RunsOfSlices(const std::vector<Segment>& segments, size_t count) const {
    std::vector<LaunchLedger> ledgers(count, LaunchLedger(recording_));
    const Slicer slicer(recording_.events, filter_.range.empty() ? segments : InRange(segments),
                        recording_.end_ns, count,
                        [&](size_t slice, const Event& launch) { ledgers[slice].Add(launch); });
    for (LaunchLedger& ledger : ledgers) ledger.Close();
    std::vector<Tally> tallies = TallySlices(terms_, slicer, ledgers);
    std::vector<Run> runs;
    runs.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      runs.push_back(
          Summarise(ledgers[i], std::move(tallies[i]), slicer.slices()[i], /*whole=*/false));
    }
    return runs;
  }

  // Takes what lies outside the wanted ranges from its slices.
  std::vector<Segment> InRange(const std::vector<Segment>& segments) const {
    std::vector<Interval> ranges;
    for (const Interval& range : recording_.ranges) AppendMerged(range, ranges);
    std::vector<Segment> result = {{0, std::nullopt}};
    for (const Interval& range : ranges) {
      auto next = std::ranges::upper_bound(segments, range.start_ns, {}, &Segment::start_ns);
      result.push_back({range.start_ns, (next == segments.begin() ? next : next - 1)->slice});
      for (; next != segments.end() && next->start_ns < range.end_ns(); ++next) {
        result.push_back(*next);
      }
      result.push_back({range.end_ns(), std::nullopt});
    }
    return result;
  }

  Run Summarise(LaunchLedger& ledger, Tally tally, const Slice& slice, bool whole) const {
    const auto& [launching, windows] = slice;
    Run run = recording_.run;
    if (run.timed) run.part_ns = tally.part_ns;
    run.loop = std::move(tally.loop);
    run.jit = tally.jit;
    if (!windows.empty()) {
      const int64_t first_ns = windows.front().start_ns;
      run.lifetime = {first_ns, windows.back().end_ns() - first_ns};
    }
    for (const uint32_t device : tally.devices) {
      const auto uuid = recording_.gpu_uuids.find(device);
      if (uuid != recording_.gpu_uuids.end() && !uuid->second.empty()) {
        run.gpu_uuids.insert(uuid->second);
      }
    }
    run.has_unreported_work |= std::ranges::any_of(ledger.launched(), [&](size_t index) {
      return recording_.kernels[index].kernel->launches_from_device;
    });
    run.outlasted_estimates = tally.outlasted_estimates;
    run.has_unreported_work |= run.outlasted_estimates;
    run.kernels =
        KernelsOf(ledger, whole ? std::map<size_t, Counts>() : CountsWithin(launching), whole);

    Activity& activity = tally.activity;
    activity.platform = recording_.platform;
    if (whole) activity.usage = recording_.host_readings.Phases(!tally.gpu_busy.empty());
    AddSites(launching, tally);
    AddClocks(tally);
    run.activity = std::make_shared<Activity>(std::move(activity));
    run.gpu_busy = std::move(tally.gpu_busy);
    return run;
  }

  std::map<size_t, Counts> CountsWithin(const std::vector<Interval>& launching) const {
    std::map<size_t, Counts> counts;
    Packet packet;
    for (const Interval& time : launching) {
      for (const RecordedProbe& probe : ItemsWithin(recording_.probes, time)) {
        // In count mode one packet may sum up the launches of many slices.
        if (!packet.ParseFromString(probe.packet) || CountsIn(packet).launches() > 1) continue;
        AddCounts(packet, *recording_.kernels[probe.kernel].kernel->code, counts[probe.kernel]);
      }
    }
    return counts;
  }

  // A kernel without `own_counts` keeps the whole process's.
  std::vector<KernelRun> KernelsOf(LaunchLedger& ledger, std::map<size_t, Counts> own_counts,
                                   bool whole) const {
    std::vector<KernelRun> kernels;
    const auto add = [&](size_t index, KernelRun run) {
      if (!terms_.kept[index] || (recording_.run.replaying && !run.replays)) return;
      if (const auto own = own_counts.find(index); own != own_counts.end()) {
        run.counts = std::make_shared<Counts>(std::move(own->second));
      }
      if (whole || own_counts.contains(index)) NoteSampledTime(run);
      if (whole && recording_.run.complete && !recording_.lost_pc_samples)
        CountSampledLaunches(run);
      if (whole && run.counts) {
        run.times.launches = std::max(run.times.launches, run.counts->launches);
      }
      if (whole && run.ptx && !recording_.run.replaying) {
        run.times.launches = std::max(run.times.launches, run.ptx->counts.launches);
      }
      kernels.push_back(std::move(run));
    };
    for (const size_t index : ledger.launched()) add(index, std::move(ledger.RunOf(index)));
    if (!whole) return kernels;
    // CUPTI's own counting leaves no records of the launches, and nor do replays.
    const std::set<size_t> launched(ledger.launched().begin(), ledger.launched().end());
    for (size_t index = 0; index < recording_.kernels.size(); ++index) {
      const KernelRun& run = recording_.kernels[index];
      const bool is_refused = launched.empty() && !recording_.run.timed && !run.not_probed.empty();
      if ((run.counts || run.ptx || run.replays || is_refused) && !launched.contains(index)) {
        add(index, run);
      }
    }
    return kernels;
  }

  void AddSites(const std::vector<Interval>& launching, Tally& tally) const {
    std::map<size_t, SampledSite> sites;
    for (const Interval& time : launching) {
      for (const SiteSample& sample : ItemsWithin(recording_.site_samples, time)) {
        SampledSite& site =
            sites.try_emplace(sample.site, recording_.sites[sample.site]).first->second;
        const bool early = tally.gpu_busy.empty() || sample.time_ns < tally.gpu_busy[0].start_ns;
        (early ? site.early_ns : site.later_ns) += sample.weight_ns;
      }
    }
    for (auto& [index, site] : sites) tally.activity.sites.push_back(std::move(site));
  }

  void AddClocks(Tally& tally) const {
    constexpr uint64_t kGpuIsIdle = 0x1;  // nvmlClocksEventReasonGpuIdle
    double sum_mhz = 0;
    double samples = 0;
    for (const Interval& busy : tally.gpu_busy) {
      for (const ClockReading& clock : ItemsWithin(recording_.clocks, busy)) {
        if (clock.sm_mhz == 0 || (clock.reasons & kGpuIsIdle) != 0 ||
            !tally.devices.contains(clock.device)) {
          continue;
        }
        sum_mhz += clock.sm_mhz;
        ++samples;
        tally.activity.throttle_reasons |= clock.reasons;
      }
    }
    if (samples > 0) tally.activity.sm_clock_mhz = sum_mhz / samples;
  }

  const Recording& recording_;
  const KernelFilter& filter_;
  TallyTerms terms_;
  int64_t start_ns_ = 0;
};

}  // namespace

Run Reduce(const Recording& recording, const KernelFilter& filter) {
  const Reducer reducer(recording, filter);
  Run run = reducer.Process();
  run.tests = reducer.Tests();
  ShareSampledCounts(run);
  return run;
}

}  // namespace fpprobe::analyzer
