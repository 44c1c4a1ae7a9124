#include "launcher/run/child.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <system_error>

#include "inject/host/hardware_counters.h"
#include "inject/host/process.h"
#include "launcher/run/signal_relay.h"

namespace fpprobe::launcher {
namespace {

// As a shell has them.
constexpr int kExitNotExecutable = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitSignalBase = 128;

bool Redirect(int stream, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags, 0666);
  return file == stream || (file >= 0 && dup2(file, stream) == stream && close(file) == 0);
}

bool RedirectStreams(const Child& child) {
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  if (child.output_path.empty()) return true;
  return Redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
         Redirect(STDOUT_FILENO, child.output_path, kWrite) &&
         (child.error_path.empty() ? dup2(STDOUT_FILENO, STDERR_FILENO) >= 0
                                   : Redirect(STDERR_FILENO, child.error_path, kWrite));
}

// Waits for a byte on `launcher`, so that counters can be opened first, and answers with the errno
// if the command can't be started.
[[noreturn]] void BecomeCommand(const Child& child, const SignalRelay& signals, int launcher) {
  // SIGKILL can't be caught and passed on, so the kernel is asked to do it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (char go = 0; read(launcher, &go, 1) != 1) _exit(kExitNotExecutable);
  for (const auto& [name, value] : child.variables) {
    unsetenv(name.c_str());
    if (!value.empty()) setenv(name.c_str(), value.c_str(), 1);
  }
  std::vector<char*> words(child.command.size() + 1);
  for (size_t i = 0; i < child.command.size(); ++i) {
    words[i] = const_cast<char*>(child.command[i].c_str());
  }
  signals.RestoreSignals();
  if (RedirectStreams(child)) execvp(words[0], words.data());
  const int error = errno;
  send(launcher, &error, sizeof(error), MSG_NOSIGNAL);
  _exit(error == ENOENT ? kExitNotFound : kExitNotExecutable);
}

void AwaitEnd(const Child& child, SignalRelay& signals, Ending& ending) {
  std::optional<SignalRelay::Clock::time_point> deadline;
  if (child.limit_s > 0) deadline = SignalRelay::Clock::now() + std::chrono::seconds(child.limit_s);
  while (wait4(ending.process_id, &ending.wait_status, WNOHANG, &ending.host.usage) == 0) {
    if (deadline && SignalRelay::Clock::now() >= *deadline) {
      ending.timed_out = true;
      kill(ending.process_id, SIGKILL);
      deadline.reset();
    }
    signals.Wait(deadline);
  }
}

}  // namespace

std::string Ending::Describe() const {
  if (start_error != 0) return "can't be run: " + std::generic_category().message(start_error);
  if (timed_out) return "hung, and was killed";
  if (!WIFSIGNALED(wait_status))
    return absl::StrCat("exited with status ", WEXITSTATUS(wait_status));
  return absl::StrCat("died of signal ", WTERMSIG(wait_status), " (",
                      strsignal(WTERMSIG(wait_status)), ")");
}

Ending RunChild(const Child& child) {
  SignalRelay signals(child.command);
  std::array<int, 2> link{};
  Ending ending;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link.data()) != 0 ||
      (ending.process_id = fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "can't start a process");
  }
  close(link[ending.process_id == 0 ? 0 : 1]);
  if (ending.process_id == 0) BecomeCommand(child, signals, link[1]);

  signals.Begin(ending.process_id);
  const inject::HardwareCounters counters(ending.process_id);
  ending.start_ns = inject::NowNs();
  send(link[0], "", 1, MSG_NOSIGNAL);
  recv(link[0], &ending.start_error, sizeof(ending.start_error), MSG_WAITALL);
  close(link[0]);
  AwaitEnd(child, signals, ending);
  ending.host.time_ns = inject::NowNs();
  ending.host.hardware = counters.Read();
  ending.stop_request = signals.End();
  if (child.is_last) signals.HoldForGood();
  return ending;
}

void DieOfSignal(int number) {
  // The launcher's core must not take the place of the command's.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  _exit(kExitSignalBase + number);
}

}  // namespace fpprobe::launcher
