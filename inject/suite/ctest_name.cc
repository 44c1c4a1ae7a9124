#include "inject/suite/ctest_name.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <tuple>
#include <vector>

#include "base/command_title.h"
#include "base/secrets.h"
#include "inject/host/proc_files.h"
#include "inject/host/settings.h"

namespace fpprobe::inject {
namespace {

constexpr size_t kMostListBytes = 256 << 20;

struct CtestCommand {
  std::string name;
  std::vector<std::string> words;
  std::string directory;
  std::vector<std::string> environment;
};

std::string ProcFile(pid_t process, const char* name) {
  return "/proc/" + std::to_string(process) + "/" + name;
}

std::vector<std::string> ZeroEndedFields(const std::string& path) {
  return SplitAt(ReadStartOf(path.c_str(), kMostListBytes), '\0');
}

// A ctest above the launcher runs the launcher as its test, and is none of this recording's.
std::optional<pid_t> AncestorThatCtestStarted() {
  pid_t child = getpid();
  for (pid_t parent = getppid(); parent > 0;) {
    const ProcessStat stat(std::to_string(parent));
    if (stat.name() == "fpprobe") break;
    if (stat.name() == "ctest" || stat.name() == "ctest3") return child;
    child = parent;
    parent = static_cast<pid_t>(stat.Number(ProcessStat::kParent).value_or(0));
  }
  return std::nullopt;
}

std::vector<CtestCommand> ReadCtestList() {
  std::vector<CtestCommand> tests;
  for (const std::string& field : ZeroEndedFields(GetVariable("FPPROBE_CTEST_LIST"))) {
    if (field.starts_with('N')) tests.push_back({.name = field.substr(1)});
    if (tests.empty()) continue;
    if (field.starts_with('W')) tests.back().words.push_back(field.substr(1));
    if (field.starts_with('D')) tests.back().directory = field.substr(1);
    if (field.starts_with('E')) tests.back().environment.push_back(field.substr(1));
  }
  return tests;
}

// Each word follows a space, so that a match begins where a word does.
std::string WithoutFolders(const std::vector<std::string>& words) {
  return words.empty() ? "" : " " + TitleOfCommand(words);
}

// How well a listed test fits a running process. More is better.
using CtestFit = std::tuple<bool, bool, size_t>;

// `env` and `sh -c` replace themselves with the end of their command, and a script's interpreter
// goes before it.
std::optional<CtestFit> FitOf(const CtestCommand& test, const CtestCommand& running) {
  const std::string listed = WithoutFolders(test.words);
  const std::string seen = WithoutFolders(running.words);
  if (listed.empty() || seen.empty() || !(listed.ends_with(seen) || seen.ends_with(listed))) {
    return std::nullopt;
  }
  const auto is_set = [&](const std::string& assignment) {
    return std::ranges::find(running.environment, assignment) != running.environment.end();
  };
  if (!std::ranges::all_of(test.environment, is_set)) return std::nullopt;
  const size_t assignments = test.environment.size() + std::ranges::count_if(test.words, is_set);
  std::error_code gone;
  return CtestFit{std::filesystem::equivalent(test.directory, running.directory, gone),
                  test.words == running.words || assignments > test.environment.size(),
                  assignments};
}

}  // namespace

CtestName FindCtestName() {
  const std::optional<pid_t> process = AncestorThatCtestStarted();
  if (!process) return {};
  const CtestCommand running{
      .words = HideSecrets(ZeroEndedFields(ProcFile(*process, "cmdline"))),
      .directory = ProcFile(*process, "cwd"),
      .environment = HideSecrets(ZeroEndedFields(ProcFile(*process, "environ")))};
  std::optional<CtestFit> best;
  std::string name = TitleOfCommand(running.words);
  for (const CtestCommand& test : ReadCtestList()) {
    const std::optional<CtestFit> fit = FitOf(test, running);
    if (!fit || (best && *fit < *best)) continue;
    name = best && *fit == *best ? name.append(" or ").append(test.name) : test.name;
    best = fit;
  }
  return {name, /*is_command=*/!best};
}

}  // namespace fpprobe::inject
