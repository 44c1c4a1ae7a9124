#include "analyzer/report/perfetto/trace_events.h"

#include <absl/strings/str_cat.h>

namespace fpprobe::analyzer {
namespace {

// The format's unit is the microsecond. Written from integers, so that no nanosecond is lost.
std::string AsMicroseconds(int64_t ns) {
  return absl::StrCat(ns / 1000, ".", absl::Dec(ns % 1000, absl::kZeroPad3));
}

std::string MembersOf(const Json& object) {
  const std::string text = Serialised(object);
  return text.substr(1, text.size() - 2);
}

}  // namespace

SliceLabel::SliceLabel(const char* category, const std::string& name, const Json& arguments)
    : members_(MembersOf({{"cat", category}, {"name", name}})), arguments_(MembersOf(arguments)) {}

TraceEventWriter::TraceEventWriter(std::ostream& out) : out_(out) { out_ << R"({"traceEvents":[)"; }

void TraceEventWriter::BeginProcess(const std::string& name) {
  process_ = ++last_id_;
  Describe("process", process_, name, process_);
}

int TraceEventWriter::AddTrack(const std::string& name, int order) {
  Describe("thread", ++last_id_, name, order);
  return last_id_;
}

void TraceEventWriter::Describe(const char* what, int track, const std::string& name, int order) {
  for (const auto& [field, value] : {std::pair("name", Json(name)), {"sort_index", order}}) {
    out_ << std::exchange(separator_, ",\n")
         << Serialised({{"ph", "M"},
                        {"pid", process_},
                        {"tid", track},
                        {"name", absl::StrCat(what, "_", field)},
                        {"args", {{field, value}}}});
  }
}

void TraceEventWriter::AddSlice(int track, Interval time, const SliceLabel& label,
                                std::string_view more_arguments) {
  const bool has_both = !label.arguments_.empty() && !more_arguments.empty();
  out_ << absl::StrCat(std::exchange(separator_, ",\n"), R"({"ph":"X","pid":)", process_,
                       R"(,"tid":)", track, R"(,"ts":)", AsMicroseconds(time.start_ns),
                       R"(,"dur":)", AsMicroseconds(time.duration_ns), ",", label.members_,
                       R"(,"args":{)", label.arguments_, has_both ? "," : "")
       << more_arguments << "}}";
}

void TraceEventWriter::Finish() { out_ << "\n],\"displayTimeUnit\":\"ns\"}\n"; }

Lane::Lane(TraceEventWriter& writer, std::string name, int order, bool nests)
    : writer_(writer),
      name_(std::move(name)),
      order_(order),
      nests_(nests),
      track_(writer.AddTrack(name_, order)) {}

int Lane::TrackFor(Interval time) {
  // Viewers limit the depth of a track.
  constexpr size_t kMostNested = 200;
  while (!open_ends_ns_.empty() && open_ends_ns_.back() <= time.start_ns) open_ends_ns_.pop_back();
  if (open_ends_ns_.empty() ||
      (nests_ && time.end_ns() <= open_ends_ns_.back() && open_ends_ns_.size() < kMostNested)) {
    open_ends_ns_.push_back(time.end_ns());
    return track_;
  }
  const bool one_is_free = !further_tracks_.empty() && further_tracks_.top().first <= time.start_ns;
  const int track = one_is_free ? further_tracks_.top().second
                                : writer_.AddTrack(name_ + " (overlapping)", order_);
  if (one_is_free) further_tracks_.pop();
  further_tracks_.emplace(time.end_ns(), track);
  return track;
}

}  // namespace fpprobe::analyzer
