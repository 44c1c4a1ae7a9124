#include "analyzer/load/side.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <iterator>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "analyzer/load/commands.h"
#include "analyzer/load/file_loader.h"
#include "analyzer/load/kernel_packets.h"
#include "analyzer/load/parallel.h"
#include "analyzer/load/replay_runs.h"
#include "analyzer/load/siblings.h"
#include "base/printable.h"
#include "base/progress.h"

namespace fpprobe::analyzer {
namespace {

struct SideFile {
  size_t side = 0;
  std::string path;
  bool in_folder = false;
  std::optional<uint64_t> size;  // A pipe has none.
  LoadedFile loaded;
};

absl::Status ListFiles(const std::string& path, size_t side, std::vector<SideFile>& files) {
  std::error_code error;
  const auto add = [&](const std::string& file, bool in_folder) {
    const uint64_t size = std::filesystem::file_size(file, error);
    files.push_back({side, file, in_folder, error ? std::nullopt : std::optional(size)});
  };
  // If it is missing, opening it says so.
  if (!std::filesystem::is_directory(path, error)) {
    add(path, false);
    return absl::OkStatus();
  }
  std::set<std::string> names;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code dangling_link;
    if (entry->is_regular_file(dangling_link)) names.insert(entry->path());
  }
  if (error) return absl::InvalidArgumentError(Printable(path) + ": " + error.message());
  for (const std::string& name : names) add(name, true);
  return absl::OkStatus();
}

size_t ThreadsFor(const std::vector<SideFile>& files) {
  constexpr uint64_t kBytesWorthAThread = 256 << 10;
  // A file takes up to its size in memory while it is loaded, and mostly a third of that.
  constexpr uint64_t kMostBytesAtOnce = 512 << 20;
  uint64_t total = 0;
  uint64_t largest = 1;
  for (const SideFile& file : files) {
    // Only the first of two pipes can be waited for: both may be one, or the second may never end.
    if (!file.size) return 1;
    total += *file.size;
    largest = std::max(largest, *file.size);
  }
  return std::min(1 + total / kBytesWorthAThread,
                  std::max<uint64_t>(2, kMostBytesAtOnce / largest));
}

// Loads them all, or else all up to the first that is refused.
void LoadFiles(std::vector<SideFile>& files, const KernelFilter& filter, Progress& progress) {
  // All of a trace is read twice, and its launches a third time.
  const auto work_of = [](const SideFile& file) { return file.size.value_or(0) * 5 / 2; };
  uint64_t work = 0;
  for (const SideFile& file : files) work += work_of(file);
  const bool sized =
      std::ranges::all_of(files, [](const SideFile& file) { return file.size.has_value(); });
  progress.Begin("Reading traces", sized ? work : 0);

  struct Abandoned {};
  KernelPool pool;
  std::atomic<size_t> refused = files.size();
  ForEachInParallel(files.size(), ThreadsFor(files), [&](size_t index) {
    if (refused < index) return;
    SideFile& file = files[index];
    uint64_t left = work_of(file);
    const auto watch = [&](uint64_t bytes) {
      if (refused < index) throw Abandoned();
      progress.Advance(std::min(bytes, left));
      left -= std::min(bytes, left);
    };
    try {
      file.loaded = LoadFile({file.path, file.in_folder, watch}, filter, pool);
    } catch (const Abandoned&) {
      return;
    }
    progress.Advance(left);
    // Whichever index stays here, the files before it are loaded in full.
    if (!file.loaded.status.ok() && index < refused) refused = index;
  });
}

// Puts a side's files together in order of their names, whichever was loaded first.
class SideBuilder {
 public:
  SideBuilder(const std::string& path, const KernelFilter& filter)
      : filter_(filter), side_{.path = Printable(path)} {}

  void Add(SideFile& file) {
    for (LoadedProcess& process : file.loaded.processes) AddProcess(process);
    std::ranges::move(file.loaded.printouts, std::back_inserter(printouts_));
    std::ranges::move(file.loaded.warnings, std::back_inserter(side_.warnings));
    if (near_miss_.empty() && !file.loaded.near_miss.empty())
      near_miss_ = "; " + file.loaded.near_miss;
    if (!file.in_folder) WarnOfSiblings(file.path);
    file.loaded = {};
  }

  absl::StatusOr<Side> Take() {
    // Beside traces, a printout is a log that happens to lie in the folder.
    if (side_.runs.empty()) side_.runs = std::move(printouts_);
    if (side_.runs.empty()) return Refuse("the folder holds no fpprobe trace" + near_miss_);
    if (!filter_.range.empty() && !found_range_) return Refuse(WhyNoRange());
    JoinReplayRuns(side_);
    ShortenCommands(side_.runs);
    return std::move(side_);
  }

 private:
  absl::Status Refuse(const std::string& cause) const {
    return absl::InvalidArgumentError(side_.path + ": " + cause);
  }

  void AddProcess(LoadedProcess& process) {
    std::ranges::move(process.warnings, std::back_inserter(side_.warnings));
    found_range_ |= process.found_range;
    nvtx_from_start_ |= process.nvtx_from_start;
    if (range_names_.empty()) range_names_ = process.range_names;
    // A copy would pass for a repeat without any noise.
    if (process.run.run_id && !run_ids_.insert(*process.run.run_id).second) {
      side_.warnings.push_back(process.run.path +
                               ": holds a copy of a run that was already read, which was left out");
      return;
    }
    side_.runs.push_back(std::move(process.run));
  }

  // A program that runs others with one FPPROBE_OUTPUT leaves the last one's trace in that file.
  void WarnOfSiblings(const std::string& path) {
    if (side_.runs.empty()) return;
    const std::string& executable = side_.runs.front().activity->platform->executable;
    for (const std::string& sibling : SiblingsOf(path)) {
      const std::string other = RecordedExecutable(sibling);
      if (other.empty() || other == executable) continue;
      return side_.warnings.push_back(
          absl::StrFormat("%s: is the trace of %s, and %s beside it is of %s. To analyse all the "
                          "programs of a job, set FPPROBE_OUTPUT to a folder",
                          side_.path, executable, Printable(sibling), other));
    }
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

  const KernelFilter& filter_;
  Side side_;
  std::vector<Run> printouts_;
  std::string near_miss_;  // The first in a folder, as the end of an error message.
  bool found_range_ = false;
  bool nvtx_from_start_ = false;
  std::set<std::string> range_names_;
  std::set<uint64_t> run_ids_;
};

}  // namespace

absl::StatusOr<std::vector<Side>> LoadSides(const std::vector<std::string>& paths,
                                            const KernelFilter& filter, Progress& progress) {
  std::vector<SideFile> files;
  for (size_t side = 0; side < paths.size(); ++side) {
    if (absl::Status status = ListFiles(paths[side], side, files); !status.ok()) return status;
  }
  LoadFiles(files, filter, progress);
  std::vector<Side> sides;
  auto file = files.begin();
  for (const std::string& path : paths) {
    SideBuilder builder(path, filter);
    for (; file != files.end() && file->side == sides.size(); ++file) {
      if (!file->loaded.status.ok()) return file->loaded.status;
      builder.Add(*file);
    }
    absl::StatusOr<Side> side = builder.Take();
    if (!side.ok()) return side.status();
    sides.push_back(*std::move(side));
  }
  return sides;
}

absl::StatusOr<Side> LoadSide(const std::string& path, const KernelFilter& filter) {
  Progress unseen;
  absl::StatusOr<std::vector<Side>> sides = LoadSides({path}, filter, unseen);
  if (!sides.ok()) return sides.status();
  return std::move(sides->front());
}

}  // namespace fpprobe::analyzer
