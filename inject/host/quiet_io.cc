#include "inject/host/quiet_io.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <string>

namespace fpprobe::inject {

SignalBlock::SignalBlock() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous_);
}

SignalBlock::~SignalBlock() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

int MoveOutOfTheWay(int descriptor) {
  constexpr int kFirstHighDescriptor = 700;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, kFirstHighDescriptor);
  if (moved < 0) return descriptor;
  close(descriptor);
  return moved;
}

int WriteFully(int descriptor, std::string_view bytes) {
  const SignalBlock block;
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(written);
      continue;
    }
    const int error = written == 0 ? EIO : errno;
    if (error == EINTR) continue;
    if (error == EPIPE || error == EFBIG) {
      sigset_t raised;
      sigemptyset(&raised);
      sigaddset(&raised, error == EPIPE ? SIGPIPE : SIGXFSZ);
      const timespec now{};
      sigtimedwait(&raised, nullptr, &now);
    }
    return error;
  }
  return 0;
}

void PrintLine(std::string_view text) {
  std::string line = "fpprobe: " + std::string(text);
  // A terminal would act on control characters. In UTF-8 the second set has two bytes each.
  for (size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    if (byte == 0xc2 && (line[i + 1] & 0xe0) == 0x80) line[i] = line[i + 1] = ' ';
    if (byte < ' ' || byte == 0x7f) line[i] = ' ';
  }
  WriteFully(STDERR_FILENO, line + "\n");
}

}  // namespace fpprobe::inject
