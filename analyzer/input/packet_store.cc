#include "analyzer/input/packet_store.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "analyzer/input/invalid_trace.h"

namespace fpprobe::analyzer {
namespace {

// Unlike std::tmpfile, it honours TMPDIR.
std::FILE* OpenNamelessFile() {
  std::error_code no_folder;
  std::string path = std::filesystem::temp_directory_path(no_folder) / "fpprobe-XXXXXX";
  // Writing past a limit on file size would raise a signal.
  rlimit limit{};
  if (no_folder || getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) {
    return nullptr;
  }
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  return fdopen(descriptor, "r+");
}

bool ReadAt(std::FILE* file, uint64_t offset, char* bytes, size_t size) {
  return pread(fileno(file), bytes, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

PacketStore::Place PacketStore::Put(std::string_view bytes, std::optional<uint64_t> offset) {
  if (held_bytes_ + bytes.size() > kMemoryBytes) {
    if (offset && TraceHolds(bytes, *offset)) return {trace_->get(), *offset, bytes.size()};
    if (Spill(bytes)) return {spill_->get(), spilled_bytes_ - bytes.size(), bytes.size()};
  }
  held_bytes_ += bytes.size();
  held_.emplace_back(bytes);
  return {nullptr, held_.size() - 1, bytes.size()};
}

std::string_view PacketStore::Get(const Place& place, std::string& buffer) const {
  if (place.file == nullptr) return held_[place.offset];
  if (buffer.size() < place.size) buffer.resize(place.size);
  Require(ReadAt(place.file, place.offset, buffer.data(), place.size), kFileChanged);
  return {buffer.data(), place.size};
}

bool PacketStore::TraceHolds(std::string_view bytes, uint64_t offset) {
  if (!trace_) {
    std::error_code missing;
    trace_.emplace(std::filesystem::is_regular_file(trace_path_, missing)
                       ? std::fopen(trace_path_.c_str(), "rb")
                       : nullptr);
  }
  // A compressed file, or another that has taken the name, has other bytes there.
  std::array<char, 256> start;
  const size_t size = std::min(start.size(), bytes.size());
  return *trace_ && ReadAt(trace_->get(), offset, start.data(), size) &&
         bytes.starts_with({start.data(), size});
}

bool PacketStore::Spill(std::string_view bytes) {
  if (!spill_) spill_.emplace(OpenNamelessFile());
  if (!*spill_ || pwrite(fileno(spill_->get()), bytes.data(), bytes.size(),
                         static_cast<off_t>(spilled_bytes_)) != std::ssize(bytes)) {
    return false;
  }
  spilled_bytes_ += bytes.size();
  return true;
}

}  // namespace fpprobe::analyzer
