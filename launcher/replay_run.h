// The run in which planned launches are replayed, and its repeats after an experiment has crashed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "inject/host/replay_plan.h"
#include "launcher/run/logged_run.h"

namespace fpprobe::launcher {

// `run` lacks its mode, its log and its stage. The plans and logs are NAME.plan and NAME.log in
// `home`, and then NAME-2.plan and so on. Returns what to say if the command itself failed.
std::optional<std::string> RecordReplays(inject::ReplayPlan plan, LoggedRun run,
                                         const std::filesystem::path& home,
                                         const std::string& name);

}  // namespace fpprobe::launcher
