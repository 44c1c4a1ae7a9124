#include "inject/host/spilled_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdint>

#include "inject/host/quiet_io.h"
#include "inject/host/settings.h"

namespace fpprobe::inject {
namespace {

constexpr size_t kLeastBytesToSpill = 256 << 10;
// The host's own files must not be the ones to find the disk full.
constexpr uint64_t kDiskBytesLeftFree = uint64_t{4} << 30;

// Empty on any failure.
std::string_view MapThroughFile(std::string_view bytes) {
  if (bytes.size() < kLeastBytesToSpill) return {};
  const std::string folder = GetVariable("TMPDIR");
  const int file =
      open(folder.empty() ? "/var/tmp" : folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (file < 0) return {};
  struct statvfs disk {};
  void* mapping = MAP_FAILED;
  if (fstatvfs(file, &disk) == 0 &&
      uint64_t{disk.f_bavail} * disk.f_frsize >= kDiskBytesLeftFree + bytes.size() &&
      WriteFully(file, bytes) == 0) {
    mapping = mmap(nullptr, bytes.size(), PROT_READ, MAP_SHARED, file, 0);
  }
  close(file);
  if (mapping == MAP_FAILED) return {};
  return {static_cast<const char*>(mapping), bytes.size()};
}

}  // namespace

SpilledBytes::SpilledBytes(std::string_view bytes)
    : mapping_(MapThroughFile(bytes)), in_memory_(spilled() ? std::string_view() : bytes) {}

SpilledBytes::~SpilledBytes() {
  if (spilled()) munmap(const_cast<char*>(mapping_.data()), mapping_.size());
}

void SpilledBytes::Evict() const {
  if (spilled()) madvise(const_cast<char*>(mapping_.data()), mapping_.size(), MADV_DONTNEED);
}

}  // namespace fpprobe::inject
