// A wrapper or a test runner can fail although each of its processes succeeded, and only the
// launcher sees that. So it adds the command's status to the traces.
#pragma once

#include <filesystem>

#include "inject/trace/message.h"
#include "launcher/run/child.h"

namespace fpprobe::launcher {

inject::Message<field::CommandExit> CommandExitOf(const Ending& ending);

// Leaves alone a trace that is still being written, or that ends within a packet.
void AppendCommandExit(const Ending& ending, const std::filesystem::path& trace);

}  // namespace fpprobe::launcher
