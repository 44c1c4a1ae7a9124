// Passes a signal on to the command only if the command didn't get it too. A second SIGINT would
// break into the very handler that saves a job's work.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "launcher/run/witness.h"

namespace fpprobe::launcher {

// Holds all of the launcher's signals while it lives. Make it before the command's process.
class SignalRelay {
 public:
  using Clock = Witness::Clock;

  // Throws std::system_error.
  explicit SignalRelay(const std::vector<std::string>& command);
  ~SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

  // For the command's process, before exec.
  void RestoreSignals() const { held_.Restore(); }
  void Begin(pid_t command);
  // Returns when something has happened, such as the command's end, and by `deadline` at the
  // latest.
  void Wait(std::optional<Clock::time_point> deadline);
  // Once the command has ended. Returns a signal such as SIGINT if the launcher got one, or else 0.
  int End();
  // The signals stay held when the relay is gone.
  void HoldForGood() { held_.for_good = true; }

 private:
  struct HeldSignals {
    HeldSignals();
    ~HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    void Restore() const;

    sigset_t mask{};
    sighandler_t on_child = SIG_DFL;
    bool for_good = false;
  };
  struct Arrival {
    int number = 0;
    Clock::time_point time;
  };

  void TakeArrivals();
  bool ReachedCommand(const Arrival& arrival);
  void StopWithCommand();

  HeldSignals held_;
  int descriptor_ = -1;
  Witness in_group_;
  Witness apart_;  // Only a sender that goes through all of a job's processes finds it.
  pid_t command_ = 0;
  std::deque<Arrival> arrivals_;
  int stop_request_ = 0;
};

}  // namespace fpprobe::launcher
