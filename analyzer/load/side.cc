#include "analyzer/load/side.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "analyzer/load/invalid_trace.h"
#include "analyzer/load/packet_reader.h"
#include "analyzer/load/stream_reader.h"
#include "proto/framing.h"

namespace fpprobe::analyzer {
namespace {

// A trace that was cut within its magic packet may stand before a whole one.
bool BeginsAsTrace(PacketReader& reader) {
  const std::string_view start = reader.Peek(2 * framing::kMagicPacket.size());
  const size_t magic = start.find(framing::kMagicPacket);
  return !start.empty() && framing::kMagicPacket.starts_with(start.substr(0, magic));
}

class SideLoader {
 public:
  explicit SideLoader(const KernelFilter& filter) : filter_(filter) {}

  absl::Status LoadFile(const std::string& path, bool in_folder) {
    path_ = Printable(path);
    std::ifstream file(path, std::ios::binary);
    if (!file) return Refuse(std::generic_category().message(errno));
    PacketReader reader(file);
    if (!BeginsAsTrace(reader)) {
      const char* cause = reader.Peek(1).empty() ? "the file is empty" : "not an fpprobe trace";
      if (!in_folder) return Refuse(cause);
      if (path.ends_with(".pb")) Warn(absl::StrFormat("%s, and was left out", cause));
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
    if (file.bad()) return Refuse("reading failed");
    FinishStream(/*broken=*/false);
    if (streams_ > 0) return absl::OkStatus();
    if (!in_folder) return Refuse("the trace is cut short before the end of its header");
    Warn("the trace is cut short before the end of its header, and was left out");
    return absl::OkStatus();
  }

  Side Take() { return std::move(side_); }

 private:
  absl::Status Refuse(const std::string& cause) const {
    return absl::InvalidArgumentError(path_ + ": " + cause);
  }
  void Warn(const std::string& text) { side_.warnings.push_back(path_ + ": " + text); }

  void Consume(const Frame& frame, PacketReader& reader) {
    if (frame.kind == Frame::Kind::kMagic) {
      FinishStream(/*broken=*/false);
      stream_.emplace(pool_);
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
      AddRun(Reduce(stream_->Take(), filter_), broken);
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
    side_.runs.push_back(std::move(run));
  }

  const KernelFilter& filter_;
  KernelPool pool_;
  Side side_;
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
  Side side = loader.Take();
  side.path = Printable(path);
  if (side.runs.empty()) {
    return absl::InvalidArgumentError(side.path + ": the folder holds no fpprobe trace");
  }
  return side;
}

}  // namespace fpprobe::analyzer
