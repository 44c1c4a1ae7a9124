#include "launcher/replay_planner.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>

#include "analyzer/load/recording.h"
#include "analyzer/load/side.h"
#include "analyzer/profile/experiments.h"

namespace fpprobe::launcher {
namespace {

struct NumberedLaunch {
  uint64_t number = 0;
  double ns = 0;
  const analyzer::Shape* shape = nullptr;  // Its kernel's own copy, so that pointers compare.
};
using NumberedLaunches = std::vector<NumberedLaunch>;

double TotalNs(std::span<const NumberedLaunch> launches) {
  double ns = 0;
  for (const NumberedLaunch& launch : launches) ns += launch.ns;
  return ns;
}

// Half of their time is in launches that are no longer. There must be one.
NumberedLaunch TypicalOf(std::span<const NumberedLaunch> some) {
  NumberedLaunches launches(some.begin(), some.end());
  std::ranges::stable_sort(launches, {}, &NumberedLaunch::ns);
  double left_ns = TotalNs(launches) / 2;
  for (const NumberedLaunch& launch : launches) {
    left_ns -= launch.ns;
    if (left_ns <= 0) return launch;
  }
  return launches.back();
}

// By count and not by time, or a few that have already slowed down would stand for the start.
NumberedLaunch EarlyCounterpartOf(const NumberedLaunch& late,
                                  std::span<const NumberedLaunch> early) {
  NumberedLaunches alike(early.begin(), early.end());
  std::erase_if(alike, [&](const NumberedLaunch& launch) { return launch.shape != late.shape; });
  if (alike.empty()) return TypicalOf(early);
  std::ranges::stable_sort(alike, {}, &NumberedLaunch::ns);
  return alike[(alike.size() - 1) / 2];
}

// An early one and a late one, since values decay. Then others, while much of the time is in
// launches of another length, such as those of another shape.
std::set<uint64_t> ChooseAmong(std::span<const NumberedLaunch> launches) {
  constexpr size_t kMostLaunches = 4;
  constexpr double kMostUncovered = 0.15;
  if (launches.empty()) return {};
  // The first finds the caches cold, and its data may still be all zeros.
  if (launches.size() > kMostLaunches) launches = launches.subspan(1);
  std::set<uint64_t> numbers;
  NumberedLaunches uncovered(launches.begin(), launches.end());
  const auto choose = [&](NumberedLaunch chosen) {
    numbers.insert(chosen.number);
    std::erase_if(uncovered, [&](const NumberedLaunch& launch) {
      return analyzer::IsAlike(launch.ns, chosen.ns);
    });
  };
  const size_t quarter = (launches.size() + 3) / 4;
  const NumberedLaunch late = TypicalOf(launches.last(quarter));
  choose(late);
  choose(EarlyCounterpartOf(late, launches.first(quarter)));
  while (numbers.size() < kMostLaunches &&
         TotalNs(uncovered) > kMostUncovered * TotalNs(launches)) {
    choose(TypicalOf(uncovered));
  }
  return numbers;
}

// For each wanted kernel, its launches in one process.
std::vector<NumberedLaunches> LaunchesOf(const std::vector<WantedKernel>& kernels,
                                         const analyzer::Recording& recording) {
  struct Config {
    uint64_t* count = nullptr;  // Of its name. Null in a graph.
    std::map<size_t, const analyzer::Shape*> wanted_by;
  };
  std::map<std::string_view, uint64_t> counts;
  std::vector<Config> configs;
  for (const analyzer::RecordedConfig& recorded : recording.configs) {
    Config& config = configs.emplace_back();
    if (recorded.in_graph) continue;
    const analyzer::Kernel& kernel = *recording.kernels[recorded.kernel].kernel;
    config.count = &counts[kernel.name.mangled];
    for (size_t i = 0; i < kernels.size(); ++i) {
      const analyzer::KernelRun& wanted = *kernels[i].run;
      if (wanted.kernel->name.mangled == kernel.name.mangled &&
          wanted.kernel->code_hash == kernel.code_hash && wanted.shapes.contains(recorded.shape)) {
        config.wanted_by[i] = &wanted.shapes.find(recorded.shape)->first;
      }
    }
  }
  std::vector<NumberedLaunches> launches(kernels.size());
  recording.events.Replay(analyzer::EventLog::kLaunches, [&](const analyzer::Event& launch) {
    const Config& config = configs[launch.subject];
    // Those without a time come first here, but are mostly the last: they still ran at the exit.
    if (config.count == nullptr || launch.time.duration_ns == 0) return;
    ++*config.count;
    for (const auto& [i, shape] : config.wanted_by) {
      launches[i].push_back({*config.count, static_cast<double>(launch.time.duration_ns), shape});
    }
  });
  return launches;
}

void AddAmounts(const analyzer::KernelEdits& edits, inject::PlannedKernel& planned) {
  for (const analyzer::KernelEdit& edit : edits) {
    if (!edit.amount) continue;
    const bool is_cap = edit.kind == analyzer::KernelEdit::Kind::kRegisterCap;
    (is_cap ? planned.register_caps : planned.carveouts_percent).insert(*edit.amount);
  }
}

}  // namespace

inject::ReplayPlan PlanReplays(const std::vector<WantedKernel>& kernels, const Paths& traces,
                               bool by_line) {
  // All processes get one plan, so each kernel goes by the one in which it took longest.
  std::vector<NumberedLaunches> longest(kernels.size());
  for (const std::filesystem::path& trace : kernels.empty() ? Paths() : traces) {
    // The report says what is wrong with a trace.
    const absl::StatusOr<analyzer::Side> side = analyzer::LoadSide(trace, {.keeps_timeline = true});
    if (!side.ok()) continue;
    for (const analyzer::Run& run : side->runs) {
      std::vector<NumberedLaunches> own = LaunchesOf(kernels, *run.recording);
      for (size_t i = 0; i < kernels.size(); ++i) {
        if (TotalNs(own[i]) > TotalNs(longest[i])) longest[i] = std::move(own[i]);
      }
    }
  }
  inject::ReplayPlan plan;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (longest[i].empty()) continue;
    inject::PlannedKernel& planned = plan[kernels[i].run->kernel->name.mangled];
    planned.launches.merge(ChooseAmong(longest[i]));
    planned.by_line = by_line;
    AddAmounts(kernels[i].edits, planned);
  }
  return plan;
}

}  // namespace fpprobe::launcher
