#include "analyzer/load/untraced_launches.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/slices.h"

namespace fpprobe::analyzer {
namespace {

// The mean of a configuration's latest traced launches. A median would not do, since one kernel and
// shape often serve for work of several sizes, and it is their total that counts.
class RecentTime {
 public:
  void Add(int64_t ns) {
    fresh_ns_ += static_cast<double>(ns);
    ++fresh_;
  }

  // 0 if there was none. It goes by those since the last call, and fills them up with older ones.
  double Take() {
    constexpr double kEnoughLaunches = 16;
    if (fresh_ == 0) return mean_ns_;
    const double older = std::clamp(kEnoughLaunches - fresh_, 0.0, launches_);
    launches_ = older + std::exchange(fresh_, 0);
    return mean_ns_ = (older * mean_ns_ + std::exchange(fresh_ns_, 0)) / launches_;
  }

 private:
  double mean_ns_ = 0;
  double launches_ = 0;
  double fresh_ns_ = 0;
  double fresh_ = 0;
};

class LaunchPlacer {
 public:
  explicit LaunchPlacer(Recording& recording)
      : recording_(recording), configs_(recording.configs.size()) {
    for (const Interval& range : recording.ranges) AppendMerged(range, ranges_);
  }

  // Both in order of time.
  void AddUntraced(const Event& call) { streams_[call.lane].waiting.push_back(call); }
  void AddRecorded(const Event& event) {
    if (event.kind == Event::Kind::kCall) return NoteRange(event);
    if (!event.OnGpu() || event.time.duration_ns == 0 || event.correlation == 0) return;
    Stream& stream = streams_[event.lane];
    const auto later = std::ranges::find_if(stream.waiting, [&](const Event& call) {
      return static_cast<int32_t>(call.correlation - event.correlation) > 0;
    });
    Place(stream, later - stream.waiting.begin(), event.time.start_ns);
    stream.free_ns = std::max(stream.free_ns, event.time.end_ns());
    // The first finds the caches cold.
    if (event.kind == Event::Kind::kLaunch && std::exchange(configs_[event.subject].ran, true)) {
      configs_[event.subject].recent[IsInRange(event)].Add(event.time.duration_ns);
    }
  }

  // Serialised packets of launches.
  std::vector<std::string> Finish() {
    for (auto& [lane, stream] : streams_) Place(stream, stream.waiting.size(), recording_.end_ns);
    EndBatch();
    return std::move(packets_);
  }

 private:
  struct Stream {
    std::deque<Event> waiting;  // For the next recorded work, which bounds them.
    int64_t free_ns = 0;
  };

  struct Config {
    // Outside the NVTX range that was asked for, and inside it.
    std::array<RecentTime, 2> recent;
    uint32_t estimated_id = 0;
    bool ran = false;
  };

  void NoteRange(const Event& call) {
    if (ranges_.empty()) return;
    const auto next =
        std::ranges::upper_bound(ranges_, call.time.start_ns, {}, &Interval::start_ns);
    const bool inside = next != ranges_.begin() && call.time.start_ns < next[-1].end_ns();
    if (inside != (range_edges_.size() % 2 == 1) &&
        (range_edges_.empty() || call.correlation > range_edges_.back())) {
      range_edges_.push_back(call.correlation);
    }
  }

  size_t IsInRange(const Event& launch) const {
    return (std::ranges::upper_bound(range_edges_, launch.correlation) - range_edges_.begin()) % 2;
  }

  int64_t EstimateNs(const Event& call) {
    std::array<RecentTime, 2>& recent = configs_[call.subject].recent;
    const size_t in_range = IsInRange(call);
    const double ns = recent[in_range].Take();
    return std::llround(ns > 0 ? ns : recent[1 - in_range].Take());
  }

  // Each runs as soon as its call and its stream allow. Where they would not be done by `until_ns`,
  // as they are known to have been, they move back and give up an equal share of their time.
  void Place(Stream& stream, size_t count, int64_t until_ns) {
    if (count == 0) return;
    const auto launches = std::ranges::subrange(
        stream.waiting.begin(), stream.waiting.begin() + static_cast<ptrdiff_t>(count));
    const int64_t from_ns = std::max(stream.free_ns, launches[0].time.start_ns);
    double total_ns = 0;
    for (Event& launch : launches) {
      launch.time.duration_ns = EstimateNs(launch);
      total_ns += static_cast<double>(launch.time.duration_ns);
    }
    const auto room_ns = static_cast<double>(until_ns - from_ns);
    const double share = room_ns > 0 && total_ns > room_ns ? room_ns / total_ns : 1;
    int64_t edge_ns = from_ns;
    for (Event& launch : launches) {
      auto& [start_ns, duration_ns] = launch.time;
      duration_ns = std::llround(std::ceil(share * static_cast<double>(duration_ns)));
      start_ns = std::clamp(start_ns, edge_ns, std::max(edge_ns, recording_.end_ns));
      edge_ns = std::min(start_ns + duration_ns, recording_.end_ns);
    }
    stream.free_ns = std::max(from_ns, std::min(edge_ns, until_ns));
    edge_ns = until_ns;
    for (Event& launch : launches | std::views::reverse) {
      Interval& time = launch.time;
      edge_ns = time.start_ns =
          std::max(from_ns, std::min(time.start_ns, edge_ns - time.duration_ns));
    }
    for (const Event& launch : launches) Write(launch);
    stream.waiting.erase(launches.begin(), launches.end());
  }

  uint32_t EstimatedId(uint32_t subject) {
    uint32_t& id = configs_[subject].estimated_id;
    if (id != 0) return id;
    Numbering& ids = recording_.events.subjects().configs;
    while (ids.Find(++last_id_) != Numbering::kAbsent) {
    }
    ids.Add(last_id_);
    RecordedConfig config = recording_.configs[subject];
    config.untraced = true;
    config.probed = false;
    recording_.configs.push_back(config);
    return id = last_id_;
  }

  void Write(const Event& launch) {
    constexpr int kLaunchesInABatch = 4096;
    Launches& batch = *packet_.mutable_launches();
    batch.add_config_id(EstimatedId(launch.subject));
    batch.add_start_delta_ns(launch.time.start_ns - last_.time.start_ns);
    batch.add_duration_ns(launch.time.duration_ns);
    batch.add_stream(launch.lane);
    batch.add_correlation_delta(int64_t{launch.correlation} - last_.correlation);
    if (!recording_.origins.empty()) {
      batch.add_origin_id(launch.origin() == 0 ? 0 : recording_.origins[launch.origin() - 1].id);
    }
    last_ = launch;
    if (batch.config_id_size() == kLaunchesInABatch) EndBatch();
  }

  void EndBatch() {
    if (packet_.has_launches()) packets_.push_back(packet_.SerializeAsString());
    packet_.Clear();
    last_ = {};
  }

  Recording& recording_;
  std::vector<Config> configs_;
  std::map<uint32_t, Stream> streams_;
  std::vector<Interval> ranges_;
  std::vector<uint32_t>
      range_edges_;  // The correlation ids with which they begin and end, in turn.
  uint32_t last_id_ = 0;
  Packet packet_;
  Event last_;
  std::vector<std::string> packets_;
};

}  // namespace

void UntracedLog::Add(const UntracedLaunches& packet, Recording& recording) {
  RequireEqualColumns(packet.config_id(), packet.call_end_delta_ns(), packet.stream(),
                      packet.correlation_delta());
  Packet as_launches;
  Launches& launches = *as_launches.mutable_launches();
  *launches.mutable_config_id() = packet.config_id();
  *launches.mutable_start_delta_ns() = packet.call_end_delta_ns();
  launches.mutable_duration_ns()->Resize(packet.config_id_size(), 1);
  *launches.mutable_stream() = packet.stream();
  *launches.mutable_correlation_delta() = packet.correlation_delta();
  *launches.mutable_origin_id() = packet.origin_id();
  const std::string bytes = as_launches.SerializeAsString();
  const BatchSurvey survey = SurveyBatch(bytes, recording.events.subjects());
  recording.end_ns = std::max(recording.end_ns, survey.last_end_ns);
  calls_.Add(bytes, survey, std::nullopt);
  empty_ = false;
}

void UntracedLog::AddEstimatesTo(Recording& recording) {
  if (empty_) return;
  calls_.subjects() = recording.events.subjects();
  calls_.Seal();
  LaunchPlacer placer(recording);
  EventLog::Cursor cursor(calls_, EventLog::kLaunches);
  std::span<const Event> calls = cursor.NextStretch();
  const auto add_calls_before = [&](int64_t time_ns) {
    while (calls[0].time.start_ns < time_ns) {
      placer.AddUntraced(calls[0]);
      calls = calls.size() > 1 ? calls.subspan(1) : cursor.NextStretch();
    }
  };
  recording.events.Replay([&](const Event& event) {
    add_calls_before(event.time.start_ns);
    placer.AddRecorded(event);
  });
  add_calls_before(BatchSurvey::kNever);
  for (const std::string& packet : placer.Finish()) {
    recording.events.Add(packet, SurveyBatch(packet, recording.events.subjects()), std::nullopt);
  }
  recording.events.Seal();
}

}  // namespace fpprobe::analyzer
