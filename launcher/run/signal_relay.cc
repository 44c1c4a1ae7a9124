#include "launcher/run/signal_relay.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

namespace fpprobe::launcher {
namespace {

// How long a sender may take to get from one process of a job to another.
constexpr std::chrono::milliseconds kSweep(250);
constexpr std::array kJobControlStops = {SIGTSTP, SIGTTIN, SIGTTOU};

bool AsksToStop(int number) {
  struct sigaction inherited {};
  sigaction(number, nullptr, &inherited);
  return inherited.sa_handler != SIG_IGN &&
         (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT);
}

sigset_t AllSignals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

bool IsPending(int number) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

}  // namespace

// An ignored SIGCHLD would leave no exit status to wait for.
SignalRelay::HeldSignals::HeldSignals() : on_child(signal(SIGCHLD, SIG_DFL)) {
  const sigset_t all = AllSignals();
  sigprocmask(SIG_BLOCK, &all, &mask);
}

SignalRelay::HeldSignals::~HeldSignals() {
  if (!for_good) Restore();
}

void SignalRelay::HeldSignals::Restore() const {
  signal(SIGCHLD, on_child);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
}

SignalRelay::SignalRelay(const std::vector<std::string>& command)
    : in_group_(command, Witness::Group::kLaunchers), apart_(command, Witness::Group::kItsOwn) {
  const sigset_t all = AllSignals();
  descriptor_ = signalfd(-1, &all, SFD_CLOEXEC);
  if (descriptor_ < 0)
    throw std::system_error(errno, std::generic_category(), "can't take signals");
}

SignalRelay::~SignalRelay() { close(descriptor_); }

void SignalRelay::Begin(pid_t command) {
  command_ = command;
  // The command wasn't there for what they have seen so far.
  for (Witness* witness : {&in_group_, &apart_}) {
    witness->CatchUp();
    witness->Forget();
  }
}

void SignalRelay::Wait(std::optional<Clock::time_point> deadline) {
  if (!arrivals_.empty()) {
    deadline =
        std::min(deadline.value_or(Clock::time_point::max()), arrivals_.front().time + kSweep);
  }
  std::array<pollfd, 3> sources = {
      {{descriptor_, POLLIN}, {in_group_.descriptor(), POLLIN}, {apart_.descriptor(), POLLIN}}};
  const auto ms_until = [](Clock::time_point time) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now());
    return std::max(0, static_cast<int>(left.count()));
  };
  poll(sources.data(), sources.size(), deadline ? ms_until(*deadline) : -1);
  in_group_.Listen();
  apart_.Listen();
  TakeArrivals();
  while (!arrivals_.empty() && arrivals_.front().time + kSweep <= Clock::now()) {
    if (!ReachedCommand(arrivals_.front())) kill(command_, arrivals_.front().number);
    arrivals_.pop_front();
  }
  StopWithCommand();
}

int SignalRelay::End() {
  TakeArrivals();
  return stop_request_;
}

void SignalRelay::TakeArrivals() {
  sigset_t taken = AllSignals();
  for (const int number : kJobControlStops) sigdelset(&taken, number);
  const timespec no_wait{};
  for (siginfo_t signal{}; sigtimedwait(&taken, &signal, &no_wait) > 0;) {
    if (AsksToStop(signal.si_signo)) stop_request_ = signal.si_signo;
    const bool from_command = signal.si_code <= SI_USER && signal.si_pid == command_;
    if (signal.si_signo == SIGCHLD || from_command) continue;
    arrivals_.push_back({signal.si_signo, Clock::now()});
  }
}

bool SignalRelay::ReachedCommand(const Arrival& arrival) {
  const auto saw = [&](Witness& witness) {
    witness.CatchUp();
    return witness.Saw(arrival.number, arrival.time - kSweep);
  };
  // A command such as `timeout` leaves the group.
  return (getpgid(command_) == getpgrp() && saw(in_group_)) || saw(apart_);
}

// The shell waits for the launcher to stop. The signal stays pending until then, so that the kernel
// drops it if SIGCONT overtakes it.
void SignalRelay::StopWithCommand() {
  for (const int number : kJobControlStops) {
    if (!IsPending(number)) continue;
    const Arrival arrival = {number, Clock::now()};
    if (!ReachedCommand(arrival)) {
      std::this_thread::sleep_for(kSweep);
      if (!ReachedCommand(arrival) && IsPending(number)) kill(command_, number);
    }
    std::erase_if(arrivals_, [](const Arrival& earlier) { return earlier.number == SIGCONT; });
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
  }
}

}  // namespace fpprobe::launcher
