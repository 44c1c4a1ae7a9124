#include "launcher/run/witness.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

namespace fpprobe::launcher {
namespace {

// It prints the number of each signal, and answers an empty line with an empty line.
std::string WitnessScript() {
  std::string numbers;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    const bool is_glibcs = number > SIGSYS && number < SIGRTMIN;
    if (is_glibcs || number == SIGKILL || number == SIGSTOP || number == SIGCHLD) continue;
    absl::StrAppend(&numbers, " ", number);
  }
  return absl::StrCat("for n in", numbers,
                      "; do trap \"echo $n\" $n; done; while :; do read n && echo; done");
}

[[noreturn]] void BecomeWitness(char* const* words, Witness::Group group, int socket,
                                pid_t launcher) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launcher) _exit(1);
  if (group == Witness::Group::kItsOwn) setpgid(0, 0);
  // A copy, since the socket may have the number of a stream and would then close on exec.
  const int copy = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(copy, STDIN_FILENO);
  dup2(copy, STDOUT_FILENO);
  close(STDERR_FILENO);
  // A shell can't trap what it inherits as ignored.
  for (int number = 1; number <= SIGRTMAX; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const std::array<char*, 1> no_variables = {};
  execve("/bin/sh", words, no_variables.data());
  _exit(1);
}

}  // namespace

Witness::Witness(const std::vector<std::string>& command, Group group) {
  std::vector<std::string> texts = {"sh", "-c", WitnessScript(), "signal-witness"};
  texts.insert(texts.end(), command.begin(), command.end());
  std::vector<char*> words(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) words[i] = texts[i].data();
  std::array<int, 2> link{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link.data()) != 0) return;
  const pid_t launcher = getpid();
  process_ = fork();
  if (process_ == 0) BecomeWitness(words.data(), group, link[1], launcher);
  close(link[1]);
  socket_ = link[0];
  CatchUp();
}

Witness::~Witness() {
  if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  if (socket_ >= 0) close(socket_);
}

void Witness::Listen() {
  while (socket_ >= 0) {
    char byte = 0;
    const ssize_t size = recv(socket_, &byte, 1, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) {
      close(std::exchange(socket_, -1));
    } else if (byte != '\n') {
      line_ += byte;
    } else if (int number = 0; absl::SimpleAtoi(std::exchange(line_, ""), &number)) {
      last_seen_[number] = Clock::now();
    } else {
      --open_questions_;
    }
  }
}

void Witness::CatchUp() {
  // Only a witness that was stopped takes this long.
  constexpr int kPatienceMs = 2000;
  if (send(socket_, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1) ++open_questions_;
  pollfd answer = {socket_, POLLIN};
  while (socket_ >= 0 && open_questions_ > 0 && poll(&answer, 1, kPatienceMs) > 0) Listen();
}

bool Witness::Saw(int number, Clock::time_point since) const {
  const auto seen = last_seen_.find(number);
  return seen != last_seen_.end() && seen->second >= since;
}

}  // namespace fpprobe::launcher
