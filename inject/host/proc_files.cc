#include "inject/host/proc_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace fpprobe::inject {

std::string ReadStartOf(const char* path, size_t most) {
  std::string text;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return text;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0;
       text.size() < most && (size = read(descriptor, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), size);
  }
  close(descriptor);
  return text;
}

std::vector<std::string> SplitAt(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::optional<uint64_t> ParseWhole(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

ProcessStat::ProcessStat(const std::string& process) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string stat = ReadStartOf(("/proc/" + process + "/stat").c_str(), 4096);
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos || name_end < name_start) return;
  name_ = stat.substr(name_start, name_end - name_start);
  after_name_ = SplitAt(std::string_view{stat}.substr(name_end + 2), ' ');
}

std::optional<uint64_t> ProcessStat::Number(Field field) const {
  constexpr size_t kFirstAfterName = 3;
  const size_t index = field - kFirstAfterName;
  return index < after_name_.size() ? ParseWhole(after_name_[index]) : std::nullopt;
}

}  // namespace fpprobe::inject
