#include "launcher/stopping_rule.h"

#include <algorithm>
#include <cmath>

#include "analyzer/compare/resolution.h"

namespace fpprobe::launcher {
namespace {

// A change that is half way to its noise floor may yet rise above it.
bool MayEmerge(const analyzer::Parts& parts) {
  constexpr double kLeastShareSought = 0.01;
  return std::ranges::any_of(analyzer::PartKinds(), [&](const analyzer::PartKind& kind) {
    const analyzer::PartTimes& part = parts[kind.part];
    const analyzer::Scope scope = kind.part == analyzer::Part::kGpuWork ? analyzer::Scope::kGpuWork
                                  : part.steady ? analyzer::Scope::kSteadyParts
                                                : analyzer::Scope::kWholeRun;
    return part.judged && !part.Changed() &&
           std::abs(part.difference.delta_ns()) >
               std::max(part.difference.noise_ns() / 2,
                        kLeastShareSought * analyzer::ReachOf(parts, scope).ns[0]);
  });
}

}  // namespace

std::vector<int> LooksUpTo(int most_runs) {
  // Fewer give no spread to judge by, and let one cold run set the median.
  constexpr int kFirstLook = 3;
  constexpr double kGrowth = 1.4;
  std::vector<int> looks;
  for (int runs = kFirstLook; runs < most_runs;) {
    looks.push_back(runs);
    runs = static_cast<int>(std::min<double>(most_runs, std::ceil(kGrowth * runs)));
  }
  looks.push_back(most_runs);
  return looks;
}

bool IsSettled(const analyzer::Result& result) {
  for (const analyzer::TestResult& test : result.suite.tests) {
    const analyzer::Analysis& analysis = test.analysis;
    const bool is_noisy = std::ranges::any_of(analyzer::PartKinds(), [&](const auto& kind) {
      return analysis.parts[kind.part].Judge() == analyzer::Outcome::kUnsettled;
    });
    if (is_noisy || (test.Is(analyzer::Verdict::kSame) && MayEmerge(analysis.parts))) return false;
  }
  return std::ranges::none_of(result.gates, [](const analyzer::Gate& gate) {
    return std::ranges::any_of(gate.Decisive(), &analyzer::Objection::more_runs_may_help);
  });
}

}  // namespace fpprobe::launcher
