#include "analyzer/match/processes.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "analyzer/match/pairing.h"

namespace fpprobe::analyzer {
namespace {

std::string RankSuffix(const Run& run) {
  return run.rank ? absl::StrFormat(" (rank %d)", *run.rank) : "";
}

// Two builds live in different folders, so paths count only by their last part.
std::string CommandFrom(const Run& run, size_t first_word) {
  std::vector<std::string> words;
  for (size_t i = first_word; i < run.command.size(); ++i) {
    words.push_back(run.command[i].substr(run.command[i].rfind('/') + 1));
  }
  return absl::StrJoin(words, " ");
}

std::string ProcessName(const Run& run) {
  const std::string name = run.label.empty() ? CommandFrom(run, 0) : run.label;
  return (name.empty() ? "unnamed process" : name) + RankSuffix(run);
}

void CheckRepeats(Process& process, std::vector<std::string>& warnings) {
  if (std::ranges::any_of(process.timed, &Run::complete)) {
    std::erase_if(process.timed, [&](const Run* run) {
      if (!run->complete) warnings.push_back(run->path + ": left out, as other repeats are whole");
      return !run->complete;
    });
  }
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

std::vector<Process> GroupRuns(const Side& side, std::vector<std::string>& warnings) {
  std::map<std::string, Process> by_key;
  for (const Run& run : side.runs) {
    Process& process = by_key[absl::StrCat(ProcessName(run), "\n", CommandFrom(run, 0))];
    process.name = ProcessName(run);
    (run.timed ? process.timed : process.counted).push_back(&run);
  }
  // A count run under another label still belongs to the run of the same command.
  for (auto& [key, counting] : by_key) {
    for (auto& [other_key, timing] : by_key) {
      if (!counting.timed.empty() || counting.counted.empty()) break;
      if (timing.timed.empty() || timing.first().command != counting.first().command ||
          timing.first().rank != counting.first().rank) {
        continue;
      }
      std::ranges::copy(counting.counted, std::back_inserter(timing.counted));
      counting.counted.clear();
    }
  }
  std::vector<Process> processes;
  for (auto& [key, process] : by_key) {
    if (process.timed.empty() && process.counted.empty()) continue;
    CheckRepeats(process, warnings);
    processes.push_back(std::move(process));
  }
  return processes;
}

std::vector<Sides<Process>> MatchProcesses(const Sides<std::vector<Process>>& processes,
                                           std::vector<std::string>& warnings) {
  Pairing<Process> pairing(processes);
  std::vector<Sides<Process>> matched;
  const auto pair_by = [&](auto key) {
    for (const auto& [a, b] : pairing.By(key, Pairing<Process>::Ties::kLeave)) {
      matched.push_back({*a, *b});
    }
  };
  pair_by([](const Process& p) { return absl::StrCat(p.name, "\n", CommandFrom(p.first(), 0)); });
  pair_by([](const Process& p) { return p.name; });
  pair_by([](const Process& p) { return CommandFrom(p.first(), 0) + RankSuffix(p.first()); });
  // With nothing alike by name, the two sides are one program under two names.
  if (matched.empty()) {
    pair_by([](const Process& p) { return CommandFrom(p.first(), 1) + RankSuffix(p.first()); });
    pair_by([](const Process& p) { return "rank" + RankSuffix(p.first()); });
  }
  for (size_t side = 0; side < processes.size(); ++side) {
    for (const Process* process : pairing.unpaired(side)) {
      warnings.push_back(absl::StrFormat("'%s' ran only in %s, and was left out", process->name,
                                         kSideNames[side]));
    }
  }
  return matched;
}

}  // namespace fpprobe::analyzer
