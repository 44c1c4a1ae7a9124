#include "base/progress.h"

#include <absl/strings/str_format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

namespace fpprobe {
namespace {

// A job in the background would write over the shell's prompt.
bool IsInBackground(int terminal) {
  const pid_t foreground = tcgetpgrp(terminal);
  return foreground > 0 && foreground != getpgrp();
}

// It writes over what is there with spaces, since not every terminal knows how to erase a line.
void Repaint(int terminal, std::string line, size_t& painted) {
  // A line that wrapped could not be taken back.
  if (winsize size{}; ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line.resize(std::min<size_t>(line.size(), size.ws_col - 1));
  }
  const size_t size = line.size();
  line.resize(std::max(size, painted), ' ');
  if (line.empty() || IsInBackground(terminal)) return;
  line = "\r" + line + (size == 0 ? "\r" : "");
  if (write(terminal, line.data(), line.size()) > 0) painted = size;
}

}  // namespace

Progress::Progress(int descriptor, std::chrono::milliseconds delay) {
  if (isatty(descriptor) == 0) return;
  try {
    painter_ = std::thread(&Progress::Show, this, descriptor, delay);
  } catch (const std::system_error&) {
    return;  // The analysis can do without.
  }
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  ending_.notify_one();
  painter_.join();
}

void Progress::Begin(const char* stage, uint64_t total, std::function<std::string()> item) {
  const std::lock_guard lock(mutex_);
  stage_ = stage;
  total_ = total;
  item_ = std::move(item);
  done_ = 0;
}

void Progress::Show(int descriptor, std::chrono::milliseconds delay) {
  constexpr std::chrono::milliseconds kPeriod(100);
  const auto start = std::chrono::steady_clock::now();
  size_t painted = 0;
  std::unique_lock lock(mutex_);
  for (auto wait = delay; !ending_.wait_for(lock, wait, [this] { return ended_; });
       wait = kPeriod) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    const std::string share =
        total_ == 0 ? "" : absl::StrFormat(" %d%%", std::min<uint64_t>(100 * done_ / total_, 99));
    const std::string item = item_ ? item_() : "";
    Repaint(descriptor,
            absl::StrFormat("%s%s (%.0f s)%s%s", stage_, share, spent.count(),
                            item.empty() ? "" : ": ", item),
            painted);
  }
  Repaint(descriptor, "", painted);
}

}  // namespace fpprobe
