#include "launcher/run/command_exit.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "analyzer/input/input_file.h"
#include "inject/host/quiet_io.h"
#include "inject/trace/output_path.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

bool EndsBetweenPackets(const std::filesystem::path& trace) {
  using Kind = analyzer::Frame::Kind;
  analyzer::InputFile file(trace);
  Kind kind = Kind::kPacket;
  while (kind == Kind::kPacket || kind == Kind::kMagic) kind = file.Next().kind;
  return kind == Kind::kEnd && file.failure().empty();
}

}  // namespace

inject::Message<field::CommandExit> CommandExitOf(const Ending& ending) {
  using F = field::CommandExit;
  inject::Message<F> packet;
  if (WIFSIGNALED(ending.wait_status)) {
    packet.Number(F::signal, WTERMSIG(ending.wait_status));
  } else {
    packet.Number(F::exit_status, WEXITSTATUS(ending.wait_status));
  }
  return packet;
}

void AppendCommandExit(const Ending& ending, const std::filesystem::path& trace) {
  inject::Message<field::Trace> frame;
  frame.Nested(field::Trace::packet, inject::Message<field::Packet>().Nested(
                                         field::Packet::command_exit, CommandExitOf(ending)));
  const int file = open(trace.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  int error = file < 0 ? errno : 0;
  if (file >= 0) {
    if (inject::LockForWriting(file) && EndsBetweenPackets(trace)) {
      error = inject::WriteFully(file, frame.bytes());
    }
    close(file);
  }
  if (error == 0) return;
  Say("can't add the exit status to " + trace.string() + ": " +
      std::generic_category().message(error));
}

}  // namespace fpprobe::launcher
