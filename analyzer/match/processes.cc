#include "analyzer/match/processes.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analyzer/load/commands.h"

namespace fpprobe::analyzer {
namespace {

std::string NameWithoutRank(const Run& run) {
  std::string name = run.label.empty() ? run.short_command : run.label;
  if (!name.empty()) return name;
  return run.test.empty() ? "unnamed process" : run.test;
}

// Ranks may differ in their arguments, as under torchrun.
std::string JobOf(const Run& run) {
  static const RE2 kNumbers(R"(\d+)");
  if (!run.rank) return "";
  std::string command = CommandFrom(run, 0);
  RE2::GlobalReplace(&command, kNumbers, "#");
  return absl::StrCat(run.label, "\n", run.test, "\n", command);
}

// The first of several runs fills the caches of files and of compiled code.
void SetColdRunApart(Process& process, std::vector<std::string>& warnings) {
  constexpr size_t kLeastRuns = 3;
  constexpr double kMuchLonger = 1.25;
  constexpr double kLeastExcessNs = 50e6;
  std::vector<const Run*>& runs = process.timed;
  const auto start = [](const Run* run) { return run->lifetime.value_or(Interval{}).start_ns; };
  if (runs.size() < 2) return;
  const Run* first = *std::ranges::min_element(runs, {}, start);
  const auto host_ns = [](const Run* run) {
    double ns = 0;
    for (const Part part : {Part::kHost, Part::kWarmUp, Part::kCodeLoading}) {
      ns += run->PartNs(part);
    }
    return ns;
  };
  const bool cold = std::ranges::all_of(runs, [&](const Run* run) {
    if (run == first) return true;
    if (first->jit.compilations > run->jit.compilations && run->jit.cache_loads > 0) return true;
    return runs.size() >= kLeastRuns && start(run) > start(first) &&
           host_ns(first) > kMuchLonger * host_ns(run) + kLeastExcessNs;
  });
  if (!cold) return;
  process.cold = first;
  std::erase(runs, first);
  warnings.push_back(
      first->path +
      ": set apart as a warm-up run, since it started far more slowly than its repeats");
}

void CheckRepeats(Process& process, std::vector<std::string>& warnings) {
  if (std::ranges::any_of(process.timed, &Run::complete)) {
    std::erase_if(process.timed, [&](const Run* run) {
      if (!run->complete) warnings.push_back(run->path + ": left out, as other repeats are whole");
      return !run->complete;
    });
  }
  SetColdRunApart(process, warnings);
  for (const std::vector<const Run*>* runs : {&process.timed, &process.counted}) {
    for (const Run* run : *runs) {
      if (run->build_id == process.first().build_id) continue;
      warnings.push_back(absl::StrFormat("%s and %s are on one side but ran different builds",
                                         process.first().path, run->path));
      return;
    }
  }
}

}  // namespace

std::string ProcessName(const Run& run) { return NameWithoutRank(run) + RankSuffix(run); }

std::string RankSuffix(const Run& run) {
  return run.rank ? absl::StrFormat(" (rank %d)", *run.rank) : "";
}

std::string CommandFrom(const Run& run, size_t first_word) {
  const std::vector<std::string> words = CommandWords(run.command);
  const auto skipped = static_cast<ptrdiff_t>(std::min(first_word, words.size()));
  return absl::StrJoin(words.begin() + skipped, words.end(), " ");
}

std::string WholeTestName(const Run& run) {
  return run.test_command.empty() ? run.test : absl::StrJoin(run.test_command, " ");
}

std::vector<Process> GroupRuns(const Side& side, std::vector<std::string>& warnings) {
  std::map<std::string, Process> by_key;
  for (const Run& run : side.runs) {
    Process& process =
        by_key[absl::StrCat(ProcessName(run), "\n", CommandFrom(run, 0), "\n", run.test)];
    process.job = JobOf(run);
    process.name = ProcessName(run);
    (run.timed ? process.timed : process.counted).push_back(&run);
  }
  // A count run under another label still belongs to the run of the same command.
  const auto command_of = [](const Process& p) {
    return std::tie(p.first().command, p.first().rank);
  };
  std::map<decltype(command_of({})), Process*> timing;
  for (auto& [key, process] : by_key) {
    if (!process.timed.empty()) timing.try_emplace(command_of(process), &process);
  }
  for (auto& [key, process] : by_key) {
    const auto timed = process.timed.empty() ? timing.find(command_of(process)) : timing.end();
    if (timed == timing.end()) continue;
    std::ranges::copy(std::exchange(process.counted, {}),
                      std::back_inserter(timed->second->counted));
  }
  std::vector<Process> processes;
  for (auto& [key, process] : by_key) {
    if (process.timed.empty() && process.counted.empty()) continue;
    CheckRepeats(process, warnings);
    processes.push_back(std::move(process));
  }
  return processes;
}

}  // namespace fpprobe::analyzer
