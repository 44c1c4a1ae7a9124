#include "analyzer/report/perfetto/process_tracks.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "analyzer/load/recording.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

// From the top down.
enum class LaneKind : uint8_t { kProcess, kTests, kStream, kMigrations, kRanges, kCalls, kSpans };

constexpr std::array<const char*, kRouteCount> kRouteTitles = {
    "copy to device", "copy to host",   "read back", "copy between GPUs or on the host",
    "migration",      "copy on device", "memset"};

// By the schema's SpanKind.
constexpr std::array kSpanTitles = {"",
                                    "driver start-up",
                                    "JIT compilation",
                                    "JIT cache load",
                                    "JIT cache store",
                                    "code loading",
                                    "fpprobe itself"};

class ProcessTracks {
 public:
  ProcessTracks(const Run& run, int64_t shift_ns, TraceEventWriter& writer)
      : run_(run), lifetime_(LifetimeOf(run)), shift_ns_(shift_ns), writer_(writer) {}

  void Write(const ShortKernelNames& names) {
    if (run_.recording) {
      WriteTests(*run_.recording);
      WriteRanges(*run_.recording);
      WriteEvents(*run_.recording, names);
    }
    Json facts = {{"trace", run_.path},
                  {"command", TextOrNull(run_.short_command)},
                  {"host", TextOrNull(run_.host)},
                  {"complete", run_.complete},
                  {"launches_without_a_time", untimed_launches_}};
    for (const CounterKind& kind : CounterKinds()) {
      if (const auto count = run_.activity->usage.whole[kind.counter]) {
        facts[kind.id] = Number(*count);
      }
    }
    Add(LaneKind::kProcess, 0, lifetime_, SliceLabel("process", "process", facts));
  }

 private:
  static std::string LaneName(LaneKind kind, uint32_t number, const std::string& domain) {
    switch (kind) {
      case LaneKind::kProcess:
        return "Process";
      case LaneKind::kTests:
        return "Tests";
      case LaneKind::kStream:
        return absl::StrCat("GPU (stream ", number, ")");
      case LaneKind::kMigrations:
        return "Managed memory";
      case LaneKind::kRanges:
        return absl::StrCat("NVTX", domain.empty() ? "" : " ", domain, " (thread ", number, ")");
      case LaneKind::kCalls:
        return absl::StrCat("CUDA API (thread ", number, ")");
      default:
        return "Driver and fpprobe";
    }
  }

  // Returns whether it was drawn. What reaches out of the lifetime is cut to it.
  bool Add(LaneKind kind, uint32_t number, Interval time, const SliceLabel& label,
           const std::string& more_arguments = "", const std::string& domain = "") {
    const int64_t start_ns = std::max(time.start_ns, lifetime_.start_ns);
    const int64_t end_ns = std::min(time.end_ns(), lifetime_.end_ns());
    if (end_ns <= start_ns) return false;
    time = {start_ns + shift_ns_, end_ns - start_ns};
    auto lane = lanes_.find(std::tie(kind, number, domain));
    if (lane == lanes_.end()) {
      constexpr uint32_t kOrdersOfKind = 1 << 20;
      const auto order = static_cast<int>(static_cast<uint32_t>(kind) * kOrdersOfKind +
                                          std::min(number, kOrdersOfKind - 1));
      lane = lanes_
                 .try_emplace({kind, number, domain}, writer_, LaneName(kind, number, domain),
                              order, /*nests=*/kind >= LaneKind::kRanges)
                 .first;
    }
    writer_.AddSlice(lane->second.TrackFor(time), time, label, more_arguments);
    return true;
  }

  void WriteTests(const Recording& recording) {
    const std::map<int64_t, std::string>& marks = recording.test_marks;
    for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
      if (mark->second.empty()) continue;
      const auto next = std::next(mark);
      const int64_t end_ns = next == marks.end() ? recording.end_ns : next->first;
      Add(LaneKind::kTests, 0, {mark->first, end_ns - mark->first},
          SliceLabel("test", mark->second));
    }
  }

  void WriteRanges(const Recording& recording) {
    std::map<uint32_t, SliceLabel> labels;
    for (const auto& [id, name] : recording.range_labels) labels.try_emplace(id, "nvtx", name);
    std::vector<RecordedRange> ranges = recording.all_ranges;
    std::ranges::stable_sort(ranges, {}, [](const RecordedRange& range) {
      return std::pair(range.time.start_ns, -range.time.duration_ns);
    });
    for (const RecordedRange& range : ranges) {
      Add(LaneKind::kRanges, range.thread, range.time, labels.at(range.name_id), "",
          range.domain_name_id == 0 ? "" : recording.range_labels.at(range.domain_name_id));
    }
  }

  // For each launch configuration. Absent if its kernel was left out.
  std::vector<std::optional<SliceLabel>> LaunchLabels(const Recording& recording,
                                                      const ShortKernelNames& names) const {
    std::set<std::string> kept;
    for (const KernelRun& kernel : run_.kernels) kept.insert(kernel.kernel->name.mangled);
    std::vector<std::optional<SliceLabel>> labels;
    for (const RecordedConfig& config : recording.configs) {
      const KernelName& name = recording.kernels[config.kernel].kernel->name;
      std::optional<SliceLabel>& label = labels.emplace_back();
      if (!kept.contains(name.mangled)) continue;
      const auto told = names.find(name.mangled);
      Json facts = {{"shape", FormatShape(config.shape)}, {"gpu", config.device}};
      if (config.shape.shared_bytes > 0) facts["shared_bytes"] = config.shape.shared_bytes;
      if (config.in_graph) facts["in_graph"] = true;
      if (config.probed) facts["note"] = "This is the probe's time, and not the program's.";
      if (config.untraced) facts["note"] = "It was not traced: its start and time are estimates.";
      const std::string mark = config.untraced ? "estimated" : config.probed ? "probed" : "";
      label.emplace(mark.empty() ? "kernel" : mark.c_str(),
                    absl::StrCat(mark.empty() ? "" : "[" + mark + "] ",
                                 told == names.end() ? name.bare : told->second),
                    facts);
    }
    return labels;
  }

  void WriteEvents(const Recording& recording, const ShortKernelNames& names) {
    const std::vector<std::optional<SliceLabel>> launches = LaunchLabels(recording, names);
    std::vector<SliceLabel> calls;
    calls.reserve(recording.call_names.size());
    for (const RecordedCall& call : recording.call_names) calls.emplace_back("api", call.name);
    const auto labels_of = [](const char* category, const auto& titles) {
      std::vector<SliceLabel> labels;
      labels.reserve(titles.size());
      for (const char* title : titles) labels.emplace_back(category, title);
      return labels;
    };
    const std::vector<SliceLabel> transfers = labels_of("transfer", kRouteTitles);
    const std::vector<SliceLabel> spans = labels_of("overhead", kSpanTitles);

    recording.events.Replay([&](const Event& event) {
      const std::string correlation = absl::StrCat(R"("correlation":)", event.correlation);
      if (event.kind == Event::Kind::kLaunch) {
        const std::optional<SliceLabel>& label = launches[event.subject];
        if (label) AddLaunch(event, recording, *label, correlation);
      } else if (event.kind == Event::Kind::kTransfer) {
        const bool migrates = static_cast<Route>(event.subject) == Route::kMigration;
        Add(migrates ? LaneKind::kMigrations : LaneKind::kStream, event.lane, event.time,
            transfers[event.subject],
            absl::StrCat(R"("bytes":)", event.bytes(),
                         event.pageable ? R"(,"pageable":true,)" : ",", correlation));
      } else if (event.kind == Event::Kind::kCall) {
        Add(LaneKind::kCalls, event.lane, event.time, calls[event.subject], correlation);
      } else if (event.subject < spans.size()) {
        Add(LaneKind::kSpans, 0, event.time, spans[event.subject]);
      }
    });
  }

  void AddLaunch(const Event& event, const Recording& recording, const SliceLabel& label,
                 std::string arguments) {
    if (event.time.duration_ns == 0) ++untimed_launches_;
    // A full name may be kilobytes long, so only a kernel's first launch carries it.
    const size_t kernel = recording.configs[event.subject].kernel;
    if (!named_kernels_.contains(kernel)) {
      absl::StrAppend(&arguments, R"(,"full_name":)",
                      Serialised(recording.kernels[kernel].kernel->name.full));
    }
    if (Add(LaneKind::kStream, event.lane, event.time, label, arguments)) {
      named_kernels_.insert(kernel);
    }
  }

  const Run& run_;
  Interval lifetime_;
  int64_t shift_ns_;
  TraceEventWriter& writer_;
  std::map<std::tuple<LaneKind, uint32_t, std::string>, Lane, std::less<>> lanes_;
  std::set<size_t> named_kernels_;
  uint64_t untimed_launches_ = 0;
};

}  // namespace

Interval LifetimeOf(const Run& run) {
  // Far beyond any real process, and low enough that sums of times can't overflow.
  constexpr double kLongestLifeNs = 1e18;
  const double all_ns = std::reduce(run.part_ns.begin(), run.part_ns.end());
  return run.lifetime.value_or(Interval{0, std::llround(std::clamp(all_ns, 0.0, kLongestLifeNs))});
}

void WriteProcessTracks(const Run& run, int64_t shift_ns, const ShortKernelNames& names,
                        TraceEventWriter& writer) {
  ProcessTracks(run, shift_ns, writer).Write(names);
}

}  // namespace fpprobe::analyzer
