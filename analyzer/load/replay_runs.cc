#include "analyzer/load/replay_runs.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <string_view>
#include <tuple>

#include "analyzer/model/ptx_run.h"
#include "analyzer/model/replay.h"

namespace fpprobe::analyzer {
namespace {

// A module that is compiled as the program runs may have another hash each time.
bool IsSameBuild(const KernelRun& x, const KernelRun& y) {
  if (x.kernel->code && y.kernel->code) return x.kernel->code_hash == y.kernel->code_hash;
  return x.module_hash == y.module_hash;
}

bool IsSameGpu(const Gpu& x, const Gpu& y) {
  return x.name.empty() || y.name.empty() || x.name == y.name;
}

// Counts hold on any GPU that runs the code. `best` ranks those that `kernel` has.
void TakeProbes(const KernelRun& from, bool is_own, std::pair<bool, double>& best,
                KernelRun& kernel) {
  kernel.not_probed.insert(from.not_probed.begin(), from.not_probed.end());
  if (!from.ptx || std::pair(is_own, from.ptx->counts.launches) <= best) return;
  best = {is_own, from.ptx->counts.launches};
  kernel.ptx = from.ptx;
}

bool IsSameProcess(const Run& x, const Run& y) {
  return std::tie(x.command, x.rank) == std::tie(y.command, y.rank);
}

class ReplayPool {
 public:
  explicit ReplayPool(const std::vector<Run>& replay_runs) {
    for (const Run& run : replay_runs) {
      for (const KernelRun& kernel : run.kernels) {
        by_name_.emplace(kernel.kernel->name.mangled, Entry{&run, &kernel});
        const KernelReplays& replays = *kernel.replays;
        has_edits_ |= !replays.launches.empty() || !replays.refusals.empty() || replays.lacks_ptx;
        has_probes_ |= kernel.ptx || !kernel.not_probed.empty();
      }
    }
  }

  // `part` is the process, or one of its tests.
  void GiveTo(const Run& process, Run& part) {
    for (KernelRun& kernel : part.kernels) {
      // Another process has other data, but its command may differ only by a temporary name.
      KernelReplays own;
      KernelReplays others;
      bool has_own = false;
      std::pair<bool, double> best_probes;
      for (auto [at, end] = by_name_.equal_range(kernel.kernel->name.mangled); at != end; ++at) {
        Entry& entry = at->second;
        if (!IsSameBuild(*entry.kernel, kernel)) continue;
        const bool is_own = IsSameProcess(*entry.run, process);
        TakeProbes(*entry.kernel, is_own, best_probes, kernel);
        if (!IsSameGpu(entry.kernel->gpu, kernel.gpu)) continue;
        has_own |= is_own;
        (is_own ? own : others).Add(*entry.kernel->replays);
        entry.given = true;
      }
      kernel.replays = nullptr;
      if (has_probes_ && !has_edits_) continue;
      kernel.replays = std::make_shared<KernelReplays>(std::move(has_own ? own : others));
    }
  }

  void WarnOfLeftovers(std::vector<std::string>& warnings) const {
    for (const auto& [name, entry] : by_name_) {
      if (entry.given || entry.kernel->replays->launches.empty()) continue;
      return warnings.push_back(
          absl::StrFormat("%s: replays of %s were left out, as no other run launched that build of "
                          "it on such a GPU",
                          entry.run->path, entry.kernel->kernel->name.qualified));
    }
  }

 private:
  struct Entry {
    const Run* run = nullptr;
    const KernelRun* kernel = nullptr;
    bool given = false;
  };

  std::multimap<std::string_view, Entry> by_name_;
  bool has_edits_ = false;
  bool has_probes_ = false;
};

// The recorder's own exit after a variant's fault is not the program's, and is told with the
// variant.
void ForgetRecordersExit(Run& run) {
  for (const KernelRun& kernel : run.kernels) {
    if (std::ranges::none_of(kernel.replays->launches, &ReplayedLaunch::IsFatal)) continue;
    run.exit.reset();
    run.command_exit.reset();
  }
}

}  // namespace

void JoinReplayRuns(Side& side) {
  const auto replaying = std::ranges::stable_partition(side.runs, std::not_fn(&Run::replaying));
  if (replaying.empty()) return;
  std::vector<Run> replay_runs(std::make_move_iterator(replaying.begin()),
                               std::make_move_iterator(replaying.end()));
  side.runs.erase(replaying.begin(), replaying.end());
  for (Run& run : replay_runs) {
    ForgetRecordersExit(run);
    run.tests.clear();
    run.test.clear();
    if (side.runs.empty() || !run.exit || !run.exit->Failed()) continue;
    side.warnings.push_back(run.path + ": while replayed, the program ended with " +
                            run.exit->Describe());
  }
  if (side.runs.empty()) side.runs = replay_runs;
  ReplayPool pool(replay_runs);
  for (Run& run : side.runs) {
    pool.GiveTo(run, run);
    for (Run& test : run.tests) pool.GiveTo(run, test);
  }
  pool.WarnOfLeftovers(side.warnings);
}

}  // namespace fpprobe::analyzer
