// The life of a recording: from the driver's call, through forks, to the process's exit.
#pragma once

namespace fpprobe::inject {

// Does nothing the second time. On a failure it prints one line and leaves the host alone.
void StartRecorder();

}  // namespace fpprobe::inject
