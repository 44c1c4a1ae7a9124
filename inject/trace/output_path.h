// Where a process's trace goes. No file that is there already is overwritten or added to.
#pragma once

#include <string>

#include "inject/host/process.h"

namespace fpprobe::inject {

// FPPROBE_OUTPUT with %p, %h, %q{VAR} and %% filled in, as an absolute path. A folder, or
// nothing, gives fpprobe-NAME-PID.pb. Throws std::runtime_error.
std::string ExpandOutputPath(const std::string& pattern, const ProcessInfo& process);

struct ClaimedFile {
  int descriptor = -1;
  std::string path;
};

// Opens `path` for this process alone, making its folder if need be. An older file moves to
// NAME.1.pb, NAME.2.pb and so on. If another process is writing there, this one gets NAME-PID.pb.
// Throws std::system_error.
ClaimedFile ClaimOutputFile(const std::string& path, uint32_t process_id);

// Takes the lock that tells other recorders that the file is in use.
bool LockForWriting(int descriptor);

}  // namespace fpprobe::inject
