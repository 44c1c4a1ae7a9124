#include "launcher/probe_planner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "inject/host/settings.h"
#include "sass/probes/twin.h"

namespace fpprobe::launcher {
namespace {

// One from each of some equal stretches of the run, at places that no period falls in step with.
std::set<uint64_t> SpreadOver(const analyzer::LaunchTimes& times) {
  // Probes make a launch tens of times longer.
  constexpr double kProbedNs = 8e6;
  constexpr double kFewest = 3;
  constexpr double kMost = 8;
  constexpr double kGoldenRatio = 0.618034;
  const double wanted = std::clamp(kProbedNs / std::max(times.MeanNs(), 1.0), kFewest, kMost);
  const int stretches = static_cast<int>(std::min(wanted, times.launches));
  std::set<uint64_t> numbers;
  for (int i = 0; i < stretches; ++i) {
    const double place = i + std::fmod(0.5 + i * kGoldenRatio, 1);
    numbers.insert(static_cast<uint64_t>(place * times.launches / stretches) + 1);
  }
  return numbers;
}

}  // namespace

bool ForcesPtxProbes() { return inject::ReadSettings().counter == inject::Counter::kPtx; }

void PlanProbes(const analyzer::Result& result, size_t side, inject::ReplayPlan& plan) {
  constexpr size_t kMostKernels = 32;
  const bool forced = ForcesPtxProbes();
  // All processes get one plan, so each kernel goes by the test in which it took longest.
  std::map<std::string, analyzer::LaunchTimes> by_name;
  for (const analyzer::TestResult& test : result.suite.tests) {
    for (const analyzer::KernelEntry& kernel : test.analysis.kernels) {
      if (!kernel.sides[side]) continue;
      const analyzer::KernelRun& run = kernel.sides[side]->run;
      if (run.launched_directly && run.kernel->code &&
          (forced || !sass::CanMakeTwins(run.kernel->code->architecture))) {
        analyzer::LaunchTimes& longest = by_name[run.kernel->name.mangled];
        if (run.times.total_ns >= longest.total_ns) longest = run.times;
      }
    }
  }
  std::vector<std::pair<std::string, analyzer::LaunchTimes>> ranked(by_name.begin(), by_name.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& x) { return x.second.total_ns; });
  ranked.resize(std::min(ranked.size(), kMostKernels));
  for (const auto& [name, times] : ranked) plan[name].probed_launches = SpreadOver(times);
}

}  // namespace fpprobe::launcher
