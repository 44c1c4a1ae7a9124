// A copy of bytes that are seldom read again, kept out of the host's memory where that is possible.
#pragma once

#include <string>
#include <string_view>

namespace fpprobe::inject {

// A large copy goes into a file that has no name, in TMPDIR or else /var/tmp, and is mapped from
// there. So only the pages that are read take memory, and nothing is left behind by a crash. Where
// there is no such file to be had, or the disk is short of room, it stays in memory. Thread-safe.
class SpilledBytes {
 public:
  explicit SpilledBytes(std::string_view bytes);
  ~SpilledBytes();
  SpilledBytes(const SpilledBytes&) = delete;
  SpilledBytes& operator=(const SpilledBytes&) = delete;

  std::string_view view() const { return spilled() ? mapping_ : in_memory_; }
  bool spilled() const { return !mapping_.empty(); }

  // Gives back the memory of the pages that were read. The view stays valid.
  void Evict() const;

 private:
  const std::string_view mapping_;
  const std::string in_memory_;
};

}  // namespace fpprobe::inject
