// Reads files such as those in /proc, which have no size until they are read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::inject {

// Stops soon after `most` bytes. Empty if the file can't be read.
std::string ReadStartOf(const char* path, size_t most);

// A separator at the very end opens no further part.
std::vector<std::string> SplitAt(std::string_view text, char separator);

// Absent unless all of the text is a number.
std::optional<uint64_t> ParseWhole(std::string_view text);

// /proc/PID/stat. All is unknown if it can't be read.
class ProcessStat {
 public:
  // Numbered as in proc(5).
  enum Field : uint8_t { kParent = 4, kFlags = 9, kThreads = 20, kStartTicks = 22 };

  // `process` is a process id, or "self".
  explicit ProcessStat(const std::string& process);

  const std::string& name() const { return name_; }
  std::optional<uint64_t> Number(Field field) const;

 private:
  std::string name_;
  std::vector<std::string> after_name_;
};

}  // namespace fpprobe::inject
