#include "analyzer/match/process_matching.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <string>

#include "analyzer/load/commands.h"
#include "analyzer/match/pairing.h"

namespace fpprobe::analyzer {
namespace {

// Less ports, process ids and the names of temporary files.
std::string LooseCommand(const Run& run) {
  static const RE2 kPassing(R"(\btmp[\w.]{6,}|\b[0-9a-f]{8,}\b|\d{4,})");
  std::string command = CommandFrom(run, 0);
  RE2::GlobalReplace(&command, kPassing, "#");
  return command;
}

// An interpreter runs any number of programs, so its script counts too.
std::string ProgramOf(const Run& run) {
  static const RE2 kInterpreter(
      R"((?:python|pypy|pytest|julia|java|node|perl|ruby|lua|luajit|Rscript|dotnet|\w{0,2}sh)[\d.]*)");
  const std::vector<std::string> words = CommandWords(run.command);
  if (words.empty()) return "";
  const auto script = std::find_if(words.begin() + 1, words.end(),
                                   [](const std::string& word) { return word[0] != '-'; });
  const bool has_script = script != words.end() && RE2::FullMatch(words[0], kInterpreter);
  return has_script ? words[0] + " " + *script : words[0];
}

std::set<std::string> KernelNames(const Run& run) {
  std::set<std::string> names;
  for (const KernelRun& kernel : run.kernels) names.insert(kernel.kernel->name.bare);
  return names;
}

// The share of the kernels of the process with fewer that the other has too. 1 if either has none.
double ShareOfKernelsInCommon(const Sides<const Process*>& pair) {
  const std::set<std::string> a = KernelNames(pair[0]->first());
  const std::set<std::string> b = KernelNames(pair[1]->first());
  if (a.empty() || b.empty()) return 1;
  const double shared =
      std::ranges::count_if(a, [&](const std::string& name) { return b.contains(name); });
  return shared / std::min(a.size(), b.size());
}

class ProcessMatcher {
 public:
  explicit ProcessMatcher(const Sides<std::vector<Process>>& processes)
      : processes_(processes), pairing_(processes) {}

  ProcessMatching Match(bool whole_sides) {
    PairByNames();
    const bool one_job_each = whole_sides && std::ranges::all_of(processes_, IsOneJob);
    if (!one_job_each) PairDespiteArguments();
    if (whole_sides && (one_job_each || matching_.pairs.empty())) PairWholeSides(one_job_each);
    for (size_t side = 0; side < processes_.size(); ++side) {
      std::ranges::copy(pairing_.unpaired(side), std::back_inserter(matching_.lone[side]));
    }
    return std::move(matching_);
  }

 private:
  static bool IsOneJob(const std::vector<Process>& side) {
    return side.size() == 1 || std::ranges::all_of(side, [&](const Process& process) {
             return !process.job.empty() && process.job == side[0].job;
           });
  }

  // A key is of a run, and needn't hold the rank. An empty one sits the round out.
  template <typename Key>
  std::vector<Sides<const Process*>> By(Key key) {
    const auto with_rank = [&](const Process& process) {
      const std::string text = key(process.first());
      return text.empty() ? text : text + RankSuffix(process.first());
    };
    return pairing_.By(with_rank, Pairing<Process>::Ties::kLeave);
  }

  template <typename Key>
  void PairBy(Key key) {
    for (const Sides<const Process*>& pair : By(key)) matching_.pairs.push_back({pair});
  }

  void PairByNames() {
    PairBy([](const Run& run) {
      return absl::StrCat(run.label, "\n", CommandFrom(run, 0), "\n", WholeTestName(run));
    });
    PairBy([](const Run& run) { return run.label.empty() ? CommandFrom(run, 0) : run.label; });
    PairBy([](const Run& run) { return CommandFrom(run, 0); });
    PairBy(LooseCommand);
    // A program may be renamed, as from solver-old to solver-new, and still run the same kernels.
    PairBy([](const Run& run) {
      if (run.kernels.empty() || !run.test.empty() || (!run.label.empty() && !run.rank))
        return std::string();
      return absl::StrCat(absl::StrJoin(KernelNames(run), "\n"), "\n", CommandFrom(run, 1));
    });
  }

  // A word that only one side has, such as --out=old, can't say which process is which.
  void PairDespiteArguments() {
    Sides<std::set<std::pair<std::string, std::string>>> used;
    for (size_t side = 0; side < used.size(); ++side) {
      for (const Process* process : pairing_.unpaired(side)) {
        const std::string program = ProgramOf(process->first());
        for (const std::string& word : CommandWords(process->first().command)) {
          used[side].emplace(program, word);
        }
      }
    }
    const auto shared_words = [&](const Run& run) {
      const std::string program = ProgramOf(run);
      if (program.empty()) return std::string();
      std::set<std::string> words;
      for (const std::string& word : CommandWords(run.command)) {
        if (used[0].contains({program, word}) && used[1].contains({program, word})) {
          words.insert(word);
        }
      }
      return absl::StrCat(run.label, "\n", program, "\n", absl::StrJoin(words, " "), "\n");
    };
    AdmitIfKernelsAgree(By(shared_words));
    AdmitIfKernelsAgree(By([&](const Run& run) {
      const std::string words = shared_words(run);
      return words.empty() ? words : words + absl::StrJoin(KernelNames(run), "\n");
    }));
  }

  // `bench gemm` and `bench fft` are one executable, and not the same work.
  void AdmitIfKernelsAgree(const std::vector<Sides<const Process*>>& pairs) {
    constexpr double kLeastShare = 0.5;
    for (const Sides<const Process*>& pair : pairs) {
      if (pair[0]->first().kernels.empty() == pair[1]->first().kernels.empty() &&
          ShareOfKernelsInCommon(pair) >= kLeastShare) {
        matching_.pairs.push_back({pair, Kinship::kOtherArguments});
        continue;
      }
      for (size_t side = 0; side < pair.size(); ++side) matching_.lone[side].push_back(pair[side]);
    }
  }

  void PairWholeSides(bool one_job_each) {
    const auto is_one_program = [](const std::vector<Process>& side) {
      return std::ranges::all_of(side, [&](const Process& process) {
        return ProgramOf(process.first()) == ProgramOf(side[0].first());
      });
    };
    if (!one_job_each && !std::ranges::all_of(processes_, is_one_program)) return;
    const auto arguments = [&](const Run& run) {
      // Less the program and its script.
      const size_t skipped = 1 + std::ranges::count(ProgramOf(run), ' ');
      return "\n" + (one_job_each ? "" : CommandFrom(run, skipped));
    };
    for (const Sides<const Process*>& pair : By(arguments)) {
      const Run& a = pair[0]->first();
      const bool alike = !a.test.empty() || ProgramOf(a) == ProgramOf(pair[1]->first()) ||
                         ShareOfKernelsInCommon(pair) > 0;
      matching_.pairs.push_back({pair, alike ? Kinship::kPlain : Kinship::kNone});
    }
  }

  const Sides<std::vector<Process>>& processes_;
  Pairing<Process> pairing_;
  ProcessMatching matching_;
};

}  // namespace

ProcessMatching MatchProcesses(const Sides<std::vector<Process>>& processes, bool whole_sides) {
  return ProcessMatcher(processes).Match(whole_sides);
}

}  // namespace fpprobe::analyzer
