#include "analyzer/load/side.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "analyzer/load/input_file.h"
#include "analyzer/load/invalid_trace.h"
#include "analyzer/load/near_miss.h"
#include "analyzer/load/perf_stat.h"
#include "analyzer/load/siblings.h"
#include "analyzer/load/stream_reader.h"

namespace fpprobe::analyzer {
namespace {

class SideLoader {
 public:
  explicit SideLoader(const KernelFilter& filter) : filter_(filter) {}

  absl::Status LoadFile(const std::string& path, bool in_folder) {
    path_ = Printable(path);
    InputFile reader(path);
    if (!reader.BeginsAsTrace()) {
      absl::Status status = LoadPrintouts(reader);
      if (status.ok() || (!in_folder && !absl::IsNotFound(status))) return status;
      if (!absl::IsNotFound(status)) side_.warnings.push_back(absl::StrCat(status.message()));
      const std::string cause = reader.WhyNoTrace();
      if (!in_folder) return Refuse(cause);
      if (near_miss_.empty() && reader.IsNearMiss()) near_miss_ = "; " + path_ + ": " + cause;
      if (!reader.is_open() || IsNamedAsTrace(path)) {
        Warn(absl::StrFormat("%s, and was left out", cause));
      }
      return absl::OkStatus();
    }
    streams_ = 0;
    try {
      for (Frame frame = reader.Next(); frame.kind != Frame::Kind::kEnd; frame = reader.Next()) {
        offset_ = frame.offset;
        Consume(frame, reader);
      }
    } catch (const InvalidTrace& error) {
      return Refuse(absl::StrFormat("can't use the packet at byte %d: %s", offset_, error.what()));
    }
    if (!reader.failure().empty()) return Refuse(reader.failure());
    FinishStream(/*broken=*/false);
    if (streams_ > 0) return absl::OkStatus();
    if (!in_folder) return Refuse("the trace is cut short before the end of its header");
    Warn("the trace is cut short before the end of its header, and was left out");
    return absl::OkStatus();
  }

  // A program that runs others with one FPPROBE_OUTPUT leaves the last one's trace in that file.
  void WarnOfSiblings(const std::string& path) {
    if (side_.runs.empty()) return;
    const std::string& executable = side_.runs.front().activity->platform->executable;
    for (const std::string& sibling : SiblingsOf(path)) {
      const std::string other = RecordedExecutable(sibling);
      if (other.empty() || other == executable) continue;
      return Warn(absl::StrFormat(
          "is the trace of %s, and %s beside it is of %s. To analyse all the programs of a job, "
          "set FPPROBE_OUTPUT to a folder",
          executable, Printable(sibling), other));
    }
  }

  absl::StatusOr<Side> Take(const std::string& path) {
    side_.path = path_ = Printable(path);
    // Beside traces, a printout is a log that happens to lie in the folder.
    if (side_.runs.empty()) side_.runs = std::move(printouts_);
    if (side_.runs.empty()) return Refuse("the folder holds no fpprobe trace" + near_miss_);
    if (!filter_.range.empty() && !found_range_) return Refuse(WhyNoRange());
    return std::move(side_);
  }

 private:
  absl::Status Refuse(const std::string& cause) const {
    return absl::InvalidArgumentError(path_ + ": " + cause);
  }
  void Warn(const std::string& text) { side_.warnings.push_back(path_ + ": " + text); }

  absl::Status LoadPrintouts(InputFile& reader) {
    constexpr size_t kLargestPrintoutBytes = 1 << 22;
    const std::string_view text = reader.Peek(kLargestPrintoutBytes);
    if (text.find('\0') != std::string_view::npos) return absl::NotFoundError("");
    absl::StatusOr<std::vector<Run>> runs = ReadPerfStat(text);
    if (!runs.ok()) return Refuse(absl::StrCat(runs.status().message()));
    for (Run& run : *runs) {
      if (run.activity->usage.whole[Counter::kCpuNs] ==
          run.part_ns[static_cast<size_t>(Part::kHost)]) {
        Warn("states no elapsed time, so the task clock stands in for it (add -e duration_time)");
      }
      run.path = path_;
      printouts_.push_back(std::move(run));
    }
    return runs->empty() ? absl::NotFoundError("") : absl::OkStatus();
  }

  std::string WhyNoRange() const {
    std::string cause = absl::StrFormat("has no NVTX range named '%s'", filter_.range);
    if (!range_names_.empty()) {
      return absl::StrCat(cause, "; among its ranges are '", absl::StrJoin(range_names_, "', '"),
                          "'");
    }
    if (nvtx_from_start_) return cause + ", nor any other";
    return cause +
           ", nor any other. NVTX may have started before the recorder: use fpprobe record, or set "
           "NVTX_INJECTION64_PATH to libfpprobe.so too";
  }

  void Consume(const Frame& frame, InputFile& reader) {
    if (frame.kind == Frame::Kind::kMagic) {
      FinishStream(/*broken=*/false);
      stream_.emplace(pool_, filter_.range, filter_.keeps_timeline);
    } else if (frame.kind == Frame::Kind::kPacket && stream_ &&
               packet_.ParseFromArray(frame.bytes.data(), static_cast<int>(frame.bytes.size()))) {
      stream_->Add(packet_);
    } else {
      FinishStream(/*broken=*/true);
      reader.Resynchronise();
    }
  }

  void FinishStream(bool broken) {
    if (stream_ && stream_->has_header()) {
      ++streams_;
      for (const std::string& complaint : stream_->Complaints()) Warn(complaint);
      Recording recording = stream_->Take();
      found_range_ |= !recording.ranges.empty();
      nvtx_from_start_ |= recording.nvtx_from_start;
      if (range_names_.empty()) range_names_ = recording.range_names;
      Run run = Reduce(recording, filter_);
      if (filter_.keeps_timeline) run.recording = std::make_shared<Recording>(std::move(recording));
      AddRun(std::move(run), broken);
    }
    stream_.reset();
  }

  void AddRun(Run run, bool broken) {
    if (broken) {
      Warn(absl::StrFormat("the trace is cut short or damaged at byte %d, and was read up to there",
                           offset_));
    } else if (!run.complete) {
      Warn("the trace is incomplete: it was cut short, or the process was killed or still runs");
    }
    // A copy would pass for a repeat without any noise.
    if (run.run_id && !run_ids_.insert(*run.run_id).second) {
      Warn("holds a copy of a run that was already read, which was left out");
      return;
    }
    run.path = path_;
    for (Run& test : run.tests) test.path = path_;
    side_.runs.push_back(std::move(run));
  }

  const KernelFilter& filter_;
  KernelPool pool_;
  Side side_;
  std::vector<Run> printouts_;
  std::string near_miss_;  // The first in a folder, as the end of an error message.
  bool found_range_ = false;
  bool nvtx_from_start_ = false;
  std::set<std::string> range_names_;
  std::set<uint64_t> run_ids_;
  std::string path_;
  uint64_t offset_ = 0;
  int streams_ = 0;
  Packet packet_;
  std::optional<StreamReader> stream_;
};

absl::StatusOr<std::vector<std::string>> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code dangling_link;
    if (entry->is_regular_file(dangling_link)) files.push_back(entry->path());
  }
  if (error) return absl::InvalidArgumentError(Printable(folder) + ": " + error.message());
  std::ranges::sort(files);
  return files;
}

}  // namespace

absl::StatusOr<Side> LoadSide(const std::string& path, const KernelFilter& filter) {
  std::error_code missing;  // Opening the file reports it.
  const bool is_folder = std::filesystem::is_directory(path, missing);
  const absl::StatusOr<std::vector<std::string>> files =
      is_folder ? FilesIn(path) : std::vector{path};
  if (!files.ok()) return files.status();
  SideLoader loader(filter);
  for (const std::string& file : *files) {
    if (absl::Status status = loader.LoadFile(file, is_folder); !status.ok()) return status;
  }
  if (!is_folder) loader.WarnOfSiblings(path);
  return loader.Take(path);
}

}  // namespace fpprobe::analyzer
