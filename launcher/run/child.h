// Runs a command so that neither it nor its caller can tell that the launcher stands between them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "inject/trace/host_packets.h"

namespace fpprobe::launcher {

struct Child {
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;  // On top of the launcher's own. "" unsets one.
  // With a path, standard output goes there and standard input is empty. Otherwise all three
  // streams are the launcher's.
  std::string output_path;
  std::string error_path;  // The same as `output_path`, if empty.
  unsigned limit_s = 0;    // It is killed after so long. 0 for never.
  // The launcher is to end as this does, so a signal that comes later is for neither.
  bool is_last = false;
};

struct Ending {
  pid_t process_id = 0;
  int start_error = 0;   // The errno, if the command could not be started.
  int wait_status = 0;   // As waitpid gives it.
  int stop_request = 0;  // A signal such as SIGINT, if the launcher got one meanwhile.
  bool timed_out = false;
  uint64_t start_ns = 0;
  inject::HostReading host;  // With the children that it waited for.

  bool Succeeded() const { return wait_status == 0; }
  // "exited with status 3"
  std::string Describe() const;
};

// Throws std::system_error if there can be no new process.
Ending RunChild(const Child& child);

// Ends the launcher by that signal, so that its caller sees what it would have seen of the command.
[[noreturn]] void DieOfSignal(int number);

}  // namespace fpprobe::launcher
