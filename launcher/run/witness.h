// A process can't tell whether a signal was sent to it alone, to its process group, or to every
// process of a job in turn. A witness is an idle child that reports the signals that it gets too.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fpprobe::launcher {

// It is a shell and not a copy of the launcher, so that `pkill fpprobe` and `pidof fpprobe` pass it
// by, as they do the command. It has the command's words, so that `pkill -f` finds both or neither.
// One that can't be started, or was killed, has seen nothing.
class Witness {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Group : uint8_t { kLaunchers, kItsOwn };

  Witness(const std::vector<std::string>& command, Group group);
  ~Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  // Readable when there is something to Listen to. -1 once the witness is gone.
  int descriptor() const { return socket_; }
  void Listen();
  // Waits until it has reported all that it has got so far.
  void CatchUp();
  void Forget() { last_seen_.clear(); }

  bool Saw(int number, Clock::time_point since) const;

 private:
  pid_t process_ = -1;
  int socket_ = -1;
  std::string line_;
  int open_questions_ = 0;
  std::map<int, Clock::time_point> last_seen_;
};

}  // namespace fpprobe::launcher
