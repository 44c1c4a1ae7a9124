#include "inject/host/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/spelling.h"
#include "inject/host/name_filter.h"
#include "inject/host/replay_plan.h"

namespace fpprobe::inject {
namespace {

// A keyword or a number, less the blanks and capitals that a script may have given it.
std::string GetKeyword(const char* name) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::string word = GetVariable(name);
  word.erase(0, word.find_first_not_of(kBlanks));
  word.erase(word.find_last_not_of(kBlanks) + 1);
  std::ranges::transform(word, word.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
  return word;
}

void Complain(Settings& settings, const char* name, std::string_view problem) {
  settings.complaints.push_back(std::string(name) + "=" + GetVariable(name) + " " +
                                std::string(problem));
}

// The index of the variable's value among `choices`; 0 if it is unset or none of them.
size_t Choose(Settings& settings, const char* name, const std::vector<std::string_view>& choices) {
  const std::string word = GetKeyword(name);
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  if (word.empty()) return 0;
  std::string list;
  for (const std::string_view choice : choices)
    list.append(list.empty() ? "" : ", ").append(choice);
  Complain(settings, name, "is not one of " + list + "; using " + std::string(choices[0]));
  return 0;
}

void ReadBudget(Settings& settings) {
  constexpr const char* kName = "FPPROBE_PROBE_BUDGET";
  std::string word = GetKeyword(kName);
  if (word.empty()) return;
  if (word.ends_with('%')) word.pop_back();
  double percent = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), percent);
  if (error == std::errc() && end == word.data() + word.size() && percent >= 0 && percent <= 100) {
    settings.probe_budget_percent = percent;
  } else {
    Complain(settings, kName, "is not a percentage from 0 to 100, such as 2.5; using the default");
  }
}

bool IsOn(Settings& settings, const char* name) {
  return Choose(settings, name, {"0", "1", "false", "true", "no", "yes", "off", "on"}) % 2 == 1;
}

bool IsLeftOn(Settings& settings, const char* name) {
  return Choose(settings, name, {"1", "0", "true", "false", "yes", "no", "on", "off"}) % 2 == 0;
}

// Ranks and runs of ranks, with commas or blanks between them: "0,4-7".
void ReadRanks(Settings& settings) {
  constexpr const char* kName = "FPPROBE_RANKS";
  const std::string list = GetKeyword(kName);
  if (list.empty() || list == "all") return;
  const char* next = list.c_str();
  const auto read_rank = [&](uint32_t& rank) {
    next += std::strspn(next, " \t");
    const auto [end, error] = std::from_chars(next, list.c_str() + list.size(), rank);
    next = end + std::strspn(end, " \t");
    return error == std::errc();
  };
  while (*next != '\0') {
    uint32_t first = 0;
    bool valid = read_rank(first);
    uint32_t last = first;
    if (valid && *next == '-') {
      ++next;
      valid = read_rank(last) && last >= first;
    }
    if (!valid) {
      settings.ranks.clear();
      return Complain(settings, kName, "is not a list of ranks, such as 0,4-7; recording all");
    }
    settings.ranks.emplace_back(first, last);
    if (*next == ',') ++next;
  }
}

// Whether it is a regular expression. If not, the complaint ends in `consequence`.
bool CheckPattern(Settings& settings, const char* name, const std::string& consequence) {
  const NameFilter filter(GetVariable(name));
  if (filter.error().empty()) return true;
  Complain(settings, name, "is not a regular expression (" + filter.error() + "); " + consequence);
  return false;
}

// Only near misses: scripts and tests have FPPROBE_ variables of their own.
void ComplainOfMistypedNames(Settings& settings) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"FPPROBE_OUTPUT", "FPPROBE_LABEL", "FPPROBE_CUPTI", "FPPROBE_MODE", "FPPROBE_QUIET",
       "FPPROBE_COUNTER", "FPPROBE_PROBE_BUDGET", "FPPROBE_KERNELS", "FPPROBE_SAMPLING",
       "FPPROBE_SKIP", "FPPROBE_RANKS", "FPPROBE_TRACING", "FPPROBE_CALLERS"});
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    for (const std::string_view known : kNames) {
      if (name.size() > known.size() + 1 || SlipsBetween(name, known) != 1) continue;
      settings.complaints.push_back(std::string(name) + " is not a setting; did you mean " +
                                    std::string(known) + "?");
    }
  }
}

}  // namespace

std::string GetVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Settings ReadSettings() {
  Settings settings;
  settings.output = GetVariable("FPPROBE_OUTPUT");
  settings.label = GetVariable("FPPROBE_LABEL");
  settings.cupti_path = GetVariable("FPPROBE_CUPTI");
  settings.mode =
      static_cast<Mode>(Choose(settings, "FPPROBE_MODE", {"auto", "timing", "count", "replay"}));
  settings.replay_plan = GetVariable(kReplayPlanVariable);
  settings.quiet = IsOn(settings, "FPPROBE_QUIET");
  settings.pc_sampling = IsOn(settings, "FPPROBE_SAMPLING");
  settings.counter =
      static_cast<Counter>(Choose(settings, "FPPROBE_COUNTER", {"auto", "sass-metrics", "ptx"}));
  settings.traces_all = Choose(settings, "FPPROBE_TRACING", {"auto", "all"}) == 1;
  settings.records_callers = IsLeftOn(settings, "FPPROBE_CALLERS");
  settings.stress_twins = IsOn(settings, "FPPROBE_TEST_STRESS");
  ReadBudget(settings);
  ComplainOfMistypedNames(settings);
  settings.kernels = GetVariable("FPPROBE_KERNELS");
  CheckPattern(settings, "FPPROBE_KERNELS", "no kernel will be probed");
  if (CheckPattern(settings, "FPPROBE_SKIP", "no process is skipped")) {
    settings.skip = GetVariable("FPPROBE_SKIP");
  }
  ReadRanks(settings);
  return settings;
}

bool Settings::Records(const ProcessInfo& process) const {
  std::string command;
  for (const std::string& word : process.command_line) {
    command.append(command.empty() ? "" : " ").append(word);
  }
  if (!skip.empty() && NameFilter(skip).Matches(command)) return false;
  return ranks.empty() || !process.rank || std::ranges::any_of(ranks, [&](const auto& run) {
           return *process.rank >= run.first && *process.rank <= run.second;
         });
}

}  // namespace fpprobe::inject
