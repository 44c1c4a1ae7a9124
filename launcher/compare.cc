#include "launcher/compare.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/figures.h"
#include "launcher/probe_planner.h"
#include "launcher/replay_planner.h"
#include "launcher/replay_run.h"
#include "launcher/reporting.h"
#include "launcher/run/logged_run.h"
#include "launcher/run/say.h"
#include "launcher/sampled_run.h"
#include "launcher/stopping_rule.h"

namespace fpprobe::launcher {
namespace {

using analyzer::kSideNames;

// A plain command runs without a shell, whose time and name would stand in a CPU-only trace.
std::vector<std::string> WordsToRun(const std::string& command) {
  static const RE2 kPlain(R"( *[\w./+-]*/[\w./+-]*( [ \w./+,:=@%-]*)?)");
  if (!RE2::FullMatch(command, kPlain)) return {"/bin/sh", "-c", command};
  return absl::StrSplit(command, ' ', absl::SkipEmpty());
}

class Comparison {
 public:
  Comparison(const CompareOptions& options, std::filesystem::path folder)
      : options_(options), folder_(std::move(folder)), request_(options.request) {
    request_.sides = {folder_ / kSideNames[0], folder_ / kSideNames[1]};
    for (const std::string& side : request_.sides) PrepareSide(side);
  }

  int Run() {
    const int runs = TimeUntilSettled();
    // Last, so that they don't warm the driver's cache and hide what a first run compiles.
    if (!options_.no_samples) TakeSamples();
    for (size_t side = 0; side < kSideNames.size(); ++side) {
      if (saw_kernel_[side] && !options_.no_counts && !ForcesPtxProbes()) Count(side);
    }
    analyzer::Result result = Analyze(request_);
    if (!options_.no_counts && ProbePtx(result)) result = Analyze(request_);
    if (!options_.no_experiments && TestCauses(result)) result = Analyze(request_);
    for (size_t side = 0; side < kSideNames.size(); ++side) {
      if (saw_kernel_[side]) continue;
      Say(absl::StrCat("no kernel was seen in ", kSideNames[side]));
    }
    Say(absl::StrCat(FormatCountOf(runs, "timed run", "timed runs"),
                     " a side; the traces and logs are in ", folder_.string()));
    return Report(result, request_);
  }

 private:
  int TimeUntilSettled() {
    const std::vector<int> looks = LooksUpTo(options_.most_runs);
    analyzer::Request interim = request_;
    interim.looks = looks.size();
    int run = 0;
    for (const int look : looks) {
      while (run < look) {
        ++run;
        // a b, b a, and so on: a machine that drifts then favours neither.
        for (const size_t side : {1 - run % 2, run % 2}) Time(side, run);
      }
      if (run < options_.most_runs && IsSettled(Analyze(interim))) break;
    }
    return run;
  }

  void Time(size_t side, int run) {
    const std::string log = folder_ / absl::StrCat(kSideNames[side], "-", run, ".log");
    const RecordedRun recorded =
        RecordSide(side, "timing", log,
                   absl::StrFormat("timing %s, run %d of at most %d", kSideNames[side], run,
                                   options_.most_runs));
    saw_kernel_[side] |= recorded.saw_kernel;
    last_timed_[side] = recorded.traces;
    const Ending& ending = recorded.ending;
    if (ending.Succeeded() || (options_.ignore_failure && ending.start_error == 0)) return;
    ShowEndOfLog(log);
    throw std::runtime_error(absl::StrFormat(
        "%s's command %s%s", kSideNames[side], ending.Describe(),
        ending.start_error != 0 ? "" : "; see " + log + ", or go on with --ignore-failure"));
  }

  // In runs of their own, since PC samples and the making of twins slow the program down.
  void TakeSamples() {
    if (std::ranges::count(saw_kernel_, true) == 0) return;
    const bool pc_samples = !IsSamplingRefused();
    if (!pc_samples && ForcesPtxProbes()) return;
    for (size_t side = 0; side < kSideNames.size(); ++side) {
      if (!saw_kernel_[side]) continue;
      const std::string log = folder_ / absl::StrCat(kSideNames[side], "-samples.log");
      const std::string stage = absl::StrCat("sampling the warps of ", kSideNames[side]);
      const RecordedRun run = RecordSide(side, "auto", log, stage, pc_samples);
      if (!run.ending.Succeeded() && !options_.ignore_failure) {
        Say(absl::StrFormat("while sampled, %s's command %s; see %s", kSideNames[side],
                            run.ending.Describe(), log));
      }
      // One side's samples can't be compared with anything.
      if (KeepOnlySamples(run.traces).empty()) return;
    }
  }

  // Probes are slow, and may take a test over its time limit. The timed runs still stand.
  void Count(size_t side) {
    const std::string log = folder_ / absl::StrCat(kSideNames[side], "-count.log");
    const std::string stage = absl::StrCat("counting the instructions of ", kSideNames[side]);
    const Ending ending = RecordSide(side, "count", log, stage).ending;
    if (ending.Succeeded() || options_.ignore_failure) return;
    Say(absl::StrFormat("while counted, %s's command %s; see %s", kSideNames[side],
                        ending.Describe(), log));
  }

  // Returns whether anything was replayed.
  bool TestCauses(const analyzer::Result& result) {
    std::array<std::vector<WantedKernel>, 2> wanted;
    for (const analyzer::TestResult& test : result.suite.tests) {
      for (const analyzer::Proposal& proposal : test.analysis.explanation.proposals) {
        const analyzer::KernelEntry& kernel = test.analysis.kernels[proposal.kernel];
        wanted[proposal.side].push_back({&kernel.sides[proposal.side]->run, proposal.edits});
      }
    }
    bool any = false;
    for (size_t side = 0; side < wanted.size(); ++side) {
      any |=
          Replay(side, PlanReplays(wanted[side], last_timed_[side], /*by_line=*/false), "-replay");
    }
    return any;
  }

  // Before the experiments, which go by what it finds. Returns whether anything was replayed.
  bool ProbePtx(const analyzer::Result& result) {
    bool any = false;
    for (size_t side = 0; side < kSideNames.size(); ++side) {
      inject::ReplayPlan plan;
      PlanProbes(result, side, plan);
      any |= Replay(side, plan, "-ptx");
    }
    return any;
  }

  bool Replay(size_t side, const inject::ReplayPlan& plan, const char* suffix) {
    const std::optional<std::string> failure = RecordReplays(
        plan, {{.command = WordsToRun(options_.commands[side])}, request_.sides[side]}, folder_,
        absl::StrCat(kSideNames[side], suffix));
    if (failure && !options_.ignore_failure) {
      Say(absl::StrFormat("while replayed, %s's command %s", kSideNames[side], *failure));
    }
    return !plan.empty();
  }

  RecordedRun RecordSide(size_t side, const std::string& mode, const std::string& log,
                         const std::string& stage, bool pc_samples = false) {
    const Child child{
        .command = WordsToRun(options_.commands[side]),
        .variables = {{"FPPROBE_MODE", mode}, {"FPPROBE_SAMPLING", pc_samples ? "1" : ""}},
        .output_path = log};
    return RecordLogged({child, request_.sides[side], stage}, folder_);
  }

  const CompareOptions& options_;
  std::filesystem::path folder_;
  analyzer::Request request_;
  std::array<bool, 2> saw_kernel_ = {};
  std::array<Paths, 2> last_timed_;
};

}  // namespace

int Compare(const CompareOptions& options) {
  for (const std::string& command : options.commands) {
    if (absl::StripAsciiWhitespace(command).empty()) throw std::runtime_error("a command is empty");
  }
  CheckBeforeRuns(options.request, kSideNames.size());
  Comparison comparison(options, HomeOfTraces(options.folder, "compare"));
  CheckReportPath(options.request.output);
  return comparison.Run();
}

}  // namespace fpprobe::launcher
