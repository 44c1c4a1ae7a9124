// Writes the JSON Trace Event Format, which Perfetto imports, event by event.
#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <queue>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

// What many slices have in common, escaped once.
class SliceLabel {
 public:
  SliceLabel(const char* category, const std::string& name, const Json& arguments = Json::object());

 private:
  friend class TraceEventWriter;

  std::string members_;
  std::string arguments_;  // Without their braces.
};

class TraceEventWriter {
 public:
  explicit TraceEventWriter(std::ostream& out);

  // The tracks that are added next belong to it.
  void BeginProcess(const std::string& name);
  // A row of the timeline. Lower `order`s are drawn higher.
  int AddTrack(const std::string& name, int order);
  // `more_arguments` is members of a JSON object, or nothing.
  void AddSlice(int track, Interval time, const SliceLabel& label,
                std::string_view more_arguments = "");
  void Finish();

 private:
  void Describe(const char* what, int track, const std::string& name, int order);

  std::ostream& out_;
  const char* separator_ = "\n";
  // Processes and tracks share their numbers, as a track with its process's is taken for its main
  // thread.
  int last_id_ = 0;
  int process_ = 0;
};

// A viewer drops a slice that overlaps another of its track without lying within it. This gives
// such slices further tracks of the same name.
class Lane {
 public:
  // Unless it `nests`, not even a slice within another shares its track.
  Lane(TraceEventWriter& writer, std::string name, int order, bool nests);

  // Slices must come in order of start, and the longer of two that start together first.
  int TrackFor(Interval time);

 private:
  using EndAndTrack = std::pair<int64_t, int>;

  TraceEventWriter& writer_;
  std::string name_;
  int order_;
  bool nests_;
  int track_;
  std::vector<int64_t> open_ends_ns_;
  std::priority_queue<EndAndTrack, std::vector<EndAndTrack>, std::greater<>> further_tracks_;
};

}  // namespace fpprobe::analyzer
