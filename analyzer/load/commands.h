// Reports get posted in public, so they name a process by as little of its command as will do.
#pragma once

#include <string>
#include <vector>

#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// Split at every space. Two builds live in different folders, so paths keep only their last part.
std::vector<std::string> CommandWords(const std::vector<std::string>& command);

// Gives each of a side's runs its `short_command`, and shortens a test's name that is a command.
void ShortenCommands(std::vector<Run>& runs);

}  // namespace fpprobe::analyzer
